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
    pairs = Counter()
    for row in record["interactions"]:
        person = record["annotations"][row["person"]]
        target = record["annotations"][row["object"]]
        action = HICO_VOCABULARY.actions[row["action"]]
        object_name = HICO_VOCABULARY.objects[target["category_id"]]
        pairs[action, object_name, *person["bbox"], *target["bbox"]] += 1
    return pairs


def save_ppdm(path, name, shift):
    """`PAIRS`, with `shift` added to every coordinate."""
    verb_ids = {RIDE_BICYCLE: 77, HOLD_BICYCLE: 37}
    boxes = []
    rows = []
    for class_id, person_box, bicycle_box in PAIRS:
        rows.append({"subject_id": len(boxes), "object_id": len(boxes) + 1, "category_id": verb_ids[class_id]})
        boxes.append({"bbox": [value + shift for value in person_box], "category_id": 1})
        boxes.append({"bbox": [value + shift for value in bicycle_box], "category_id": 2})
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
    elif split == "test":
        save_ppdm(folder / "annotations/test_hico.json", name, shift=0)
    else:
        save_ppdm(folder / "annotations/trainval_hico.json", name, shift=-1)
    (record,) = load_dataset(f"hico_det_{split}").records
    assert pairs_of(record) == CONTINUOUS
    assert record["file_name"] == str(folder / f"images/{split}2015" / name)
    assert record["ignore_exif"] and record["image_id"] == 1


def test_redrawn_boxes_are_merged_for_training_only(folder):
    train = {hico_name(1, "train"): PAIRS, hico_name(2, "train"): []}
    test = {hico_name(1): PAIRS}
    save_anno_bbox(folder / "anno_bbox.mat", train=train, test=test)
    assert [len(record["annotations"]) for record in get_records("hico_det_train")] == [4, 0]
    assert len(load_dataset("hico_det_train").records[0]["annotations"]) == 6
    assert pairs_of(get_records("hico_det_test")[0]) == CONTINUOUS


def test_a_faulty_published_training_pair_is_left_out_with_a_warning(folder, monkeypatch):
    warnings = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, *words: warnings.append(words))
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
    fredzzhang = [(record["file_name"], pairs_of(record)) for record in get_records(files[0])]
    ppdm = [(record["file_name"], pairs_of(record)) for record in get_records(files[1])]
    assert fredzzhang == ppdm
    pair_counts = [pairs.total() for _, pairs in ppdm]
    assert len(pair_counts) == 9658
    assert sum(pair_counts) == 33405
    assert pair_counts.count(0) == 112


def test_the_shipped_classes_are_the_published_ones(datasets):
    table = datasets / "hico_20160224_det/annotations/corre_hico.npy"
    if not table.is_file():
        pytest.skip("needs corre_hico.npy")
    assert (HICO_VOCABULARY.allowed == np.load(table).T).all()
    assert len(HICO_CLASSES) == 600
    assert len(HICO_RARE) == 138
    assert HICO_CLASSES[FEED_HORSE - 1] == ("feed", "horse")
