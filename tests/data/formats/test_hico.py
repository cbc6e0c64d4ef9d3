from collections import Counter

import numpy as np
import pytest

from tests.data.samples import (
    FEED_HORSE,
    HOLD_BICYCLE,
    RIDE_BICYCLE,
    hico_name,
    save,
    save_anno_bbox,
    save_fredzzhang_hico,
)
from uniondet_d2.data import HICO_VOCABULARY, get_records, load_dataset
from uniondet_d2.data.vocabularies.hico import HICO_CLASSES, HICO_RARE
from uniondet_d2.errors import UserError

PAIRS = [
    (RIDE_BICYCLE, [11, 11, 40, 70], [1, 41, 60, 80]),
    (RIDE_BICYCLE, [61, 11, 90, 70], [51, 41, 100, 80]),
    (HOLD_BICYCLE, [13, 11, 42, 70], [3, 41, 62, 80]),
]
CONTINUOUS = Counter(
    [
        ("ride", "bicycle", 10, 10, 40, 70, 0, 40, 60, 80),
        ("ride", "bicycle", 60, 10, 90, 70, 50, 40, 100, 80),
        ("hold", "bicycle", 12, 10, 42, 70, 2, 40, 62, 80),
    ]
)


def pairs_of(record):
    boxes, names = record["annotations"], HICO_VOCABULARY
    return Counter(
        (names.actions[row["action"]], names.objects[target["category_id"]], *person["bbox"], *target["bbox"])
        for row in record["interactions"]
        for person, target in [(boxes[row["person"]], boxes[row["object"]])]
    )


def save_ppdm(path, name, shift):
    boxes = [{"bbox": [v + shift for v in p[side]], "category_id": side} for p in PAIRS for side in (1, 2)]
    rows = [{"subject_id": 2 * n, "object_id": 2 * n + 1, "category_id": verb} for n, verb in enumerate([77, 77, 37])]
    save(path, [{"file_name": name, "annotations": boxes, "hoi_annotation": rows}])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    return tmp_path / "hico_20160224_det"


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize("kind", ["mat", "fredzzhang", "ppdm"])
def test_every_format_gives_the_same_pairs(folder, kind, split):
    name = hico_name(1, split)
    if kind == "mat":
        save_anno_bbox(folder / "anno_bbox.mat", **{split: {name: PAIRS}})
    elif kind == "fredzzhang":
        save_fredzzhang_hico(folder / f"instances_{split}2015.json", {name: PAIRS})
    else:
        file, shift = ("test_hico.json", 0) if split == "test" else ("trainval_hico.json", -1)
        save_ppdm(folder / "annotations" / file, name, shift)
    (record,) = load_dataset(f"hico_det_{split}").records
    assert pairs_of(record) == CONTINUOUS
    assert record["file_name"] == str(folder / f"images/{split}2015" / name)
    assert record["ignore_exif"] and record["image_id"] == 1


def test_redrawn_boxes_are_merged_for_training_only(folder):
    train, test = {hico_name(1, "train"): PAIRS, hico_name(2, "train"): []}, {hico_name(1): PAIRS}
    save_anno_bbox(folder / "anno_bbox.mat", train=train, test=test)
    assert [len(record["annotations"]) for record in get_records("hico_det_train")] == [4, 0]
    assert len(load_dataset("hico_det_train").records[0]["annotations"]) == 6
    assert pairs_of(get_records("hico_det_test")[0]) == CONTINUOUS


def test_a_faulty_published_training_pair_is_left_out_with_a_warning(folder, monkeypatch):
    monkeypatch.setattr("logging.Logger.warning", lambda _, *words: warnings.append(words))
    warnings = []
    pairs = [*PAIRS, (FEED_HORSE, [50, 50, 10, 60], [1, 1, 9, 9])]
    save_anno_bbox(folder / "anno_bbox.mat", train={hico_name(1, "train"): pairs}, test={hico_name(1): pairs})
    assert pairs_of(load_dataset("hico_det_train").records[0]) == CONTINUOUS
    assert "inverted box" in str(warnings)
    with pytest.raises(UserError, match=r"00000001.jpg, hoi\(4\): inverted box"):
        load_dataset("hico_det_test")


def test_a_mat_file_needs_its_split_and_must_be_whole(tmp_path):
    save_anno_bbox(tmp_path / "anno_bbox.mat", test={hico_name(1): PAIRS})
    with pytest.raises(UserError, match='set "split"'):
        get_records(save(tmp_path / "a.json", {"annotation_file": "anno_bbox.mat"}))
    settings = save(tmp_path / "b.json", {"annotation_file": "anno_bbox.mat", "split": "test"})
    assert pairs_of(get_records(settings)[0]) == CONTINUOUS
    (tmp_path / "anno_bbox.mat").write_bytes((tmp_path / "anno_bbox.mat").read_bytes()[:300])
    with pytest.raises(UserError, match="not a readable MAT-file"):
        get_records(settings)


def test_the_real_test_files_agree(datasets):
    folder = datasets / "hico_20160224_det"
    files = [folder / "instances_test2015.json", folder / "annotations/test_hico.json"]
    if not all(file.is_file() for file in files):
        pytest.skip("needs the test labels in both JSON formats")
    first, second = ([(r["file_name"], pairs_of(r)) for r in get_records(file)] for file in files)
    assert first == second
    assert (len(first), sum(pairs.total() for _, pairs in first), sum(not pairs for _, pairs in first)) == (
        9658,
        33405,
        112,
    )


def test_the_shipped_classes_are_the_published_ones(datasets):
    table = datasets / "hico_20160224_det/annotations/corre_hico.npy"
    if not table.is_file():
        pytest.skip("needs corre_hico.npy")
    assert (HICO_VOCABULARY.allowed == np.load(table).T).all()
    assert (len(HICO_CLASSES), len(HICO_RARE), HICO_CLASSES[FEED_HORSE - 1]) == (600, 138, ("feed", "horse"))
