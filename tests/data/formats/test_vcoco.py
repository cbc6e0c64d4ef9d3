import pytest

from tests.data.samples import save, save_vcoco, vcoco_name
from uniondet_d2.data import VCOCO_VOCABULARY, get_records, load_dataset
from uniondet_d2.errors import UserError
from uniondet_d2.evaluation import build_evaluator

BOXES = {
    5: [(1, 1, [10, 10, 30, 60]), (2, 1, [0, 0, 1, 50]), (3, 37, [50, 5, 8, 8]), (4, 1, [60, 0, 30, 70])],
    3: [(6, 1, [0, 0, 20, 20]), (7, 18, [99.5, 0, 9, 9])],
}


def test_official_labels(tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    save_vcoco(tmp_path, "train", BOXES, {1: {"hit": [0, 3], "run": []}})
    save_vcoco(tmp_path, "val", BOXES, {6: {}})
    idle, busy = get_records("vcoco_trainval")
    assert busy["file_name"] == str(tmp_path / "coco/val2014" / vcoco_name(5))
    assert (len(idle["annotations"]), idle["interactions"]) == (1, [])  # The dog is outside the photo.
    boxes = [(box["bbox"], box["category_id"], box.get("actions_labelled")) for box in busy["annotations"]]
    assert boxes == [([10, 10, 40, 70], 0, True), ([50, 5, 58, 13], 32, None), ([60, 0, 90, 70], 0, False)]
    rows = [(row["action"], row["role"], row["object"]) for row in busy["interactions"]]
    assert rows == [(6, 4, -1), (6, 5, 1), (15, -1, -1)]


def test_any_split_that_is_found_has_a_name(tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    path = save_vcoco(tmp_path, "mine", BOXES, {6: {"smile": []}})
    assert get_records("vcoco_mine")[0]["interactions"] == get_records(path)[0]["interactions"] != []
    with pytest.raises(UserError, match=r"vcoco_test\.json is missing; set DETECTRON2_DATASETS"):
        get_records("vcoco_test")


def test_fredzzhang_files_train_but_do_not_score(tmp_path):
    pairs = {"boxes_h": [[1, 2, 3, 4]] * 2, "boxes_o": [[5, 6, 7, 8]] * 2, "actions": [0, 1], "objects": [33, 33]}
    content = {"annotations": [{"file_name": vcoco_name(9), **pairs}], "classes": ["hold obj", "kick obj"]}
    path = save(tmp_path / "instances_vcoco_test.json", content | {"action_to_object": []})
    dataset = load_dataset(path)
    assert dataset.vocabulary.actions == ("hold", "kick")
    names = [dataset.vocabulary.objects[box["category_id"]] for box in dataset.records[0]["annotations"]]
    assert names == ["person", "sports ball"]
    with pytest.raises(UserError, match="cannot give the official metric"):
        build_evaluator(path)


def test_the_official_and_fredzzhang_files_have_the_same_real_pairs(datasets):
    other = datasets / "other-formats/instances_vcoco_trainval.json"
    if not other.is_file():
        pytest.skip("needs fredzzhang's trainval file")

    def pairs(dataset):
        found = set()
        for record in dataset.records:
            for row in record["interactions"]:
                role = dataset.vocabulary.roles[row["role"]]
                if row["object"] >= 0 and role.action != "point":
                    x1, y1, _, _ = record["annotations"][row["object"]]["bbox"]
                    found.add((record["image_id"], role.action, role.name, round(x1, 1), round(y1, 1)))
        return found

    official = load_dataset("vcoco_trainval")
    assert len(official.records) == 5400 and official.vocabulary is VCOCO_VOCABULARY
    assert len(pairs(official)) > 10_000
    assert pairs(official) == pairs(load_dataset(other))
