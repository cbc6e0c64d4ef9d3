import uuid

import numpy as np
import pytest
from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.structures import BoxMode

from tests.toy import write_dataset
from uniondet_d2 import Role, UserError, Vocabulary
from uniondet_d2.data import get_records, get_vocabulary, load_dataset

CLASSES = {"thing_classes": ["ball", "person"]}


def register(dicts, **metadata):
    name = uuid.uuid4().hex
    DatasetCatalog.register(name, lambda: dicts)
    MetadataCatalog.get(name).set(**metadata)
    return name


def photo(**interaction):
    ball = {"bbox": np.array([5, 6, 2, 2]), "bbox_mode": BoxMode.XYWH_ABS, "category_id": np.int64(0), "mass": 3}
    person = {"bbox": [1, 2, 4, 9], "bbox_mode": BoxMode.XYXY_ABS, "category_id": 1}
    row = {"person": 1, "action": "kick", "object": 0} | interaction
    return {"file_name": "/photos/a.jpg", "annotations": [ball, person], "interactions": [row], "weather": "rain"}


def test_boxes_become_xyxy_and_the_users_own_keys_stay():
    (record,) = get_records(register([photo()], **CLASSES))
    assert [box["bbox"] for box in record["annotations"]] == [[5, 6, 7, 8], [1, 2, 4, 9]]
    assert {box["bbox_mode"] for box in record["annotations"]} == {BoxMode.XYXY_ABS}
    assert record["interactions"] == [{"person": 1, "object": 0, "action": 0, "role": 0}]
    assert (record["file_name"], record["weather"], record["annotations"][0]["mass"]) == ("/photos/a.jpg", "rain", 3)


def test_an_action_may_be_an_index():
    name = register([photo(action=1)], action_classes=["throw", "kick"], **CLASSES)
    assert get_vocabulary(name).actions[get_records(name)[0]["interactions"][0]["action"]] == "kick"


@pytest.mark.parametrize("label", [{"action": "kick"}, {"action": 0, "role": 1}])
def test_roles_may_come_in_another_order_than_their_actions(label):
    vocabulary = Vocabulary(("ball", "person"), ("kick", "throw"), (Role("throw"), Role("kick")))
    name = register([photo(**label)], vocabulary=vocabulary)
    (row,) = get_records(name)[0]["interactions"]
    assert get_vocabulary(name).roles[row["role"]].action == "kick"


def test_the_records_of_a_file_come_back_unchanged(tmp_path):
    labels = write_dataset(tmp_path)
    dataset = load_dataset(register(get_records(labels), vocabulary=get_vocabulary(labels), protocol="vcoco"))
    assert dataset.records == get_records(labels)
    assert (dataset.vocabulary, dataset.protocol) == (get_vocabulary(labels), "vcoco")


@pytest.mark.parametrize(
    ("dicts", "metadata", "cause"),
    [
        ([photo()], {}, "needs thing_classes"),
        ([{"file_name": "a.jpg", "annotations": []}], CLASSES, 'none of its dicts has "interactions"'),
        ([photo(), photo(object=2)], CLASSES, r"dict 1, interactions\[0\]"),
        ([photo(object=-2)], CLASSES, r"dict 0, interactions\[0\]"),
        ([photo(person=0, object=1)], CLASSES, "person"),
        ([photo(action=0)], CLASSES, "action_classes"),
        ([photo() | {"annotations": [{"bbox": [0, 0, 1, 1], "category_id": 1}]}], CLASSES, "dict 0.*bbox_mode"),
    ],
)
def test_a_mistake_is_named(dicts, metadata, cause):
    with pytest.raises(UserError, match=cause):
        get_records(register(dicts, **metadata))
