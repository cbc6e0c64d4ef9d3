import json
import re
import shutil
from pathlib import Path

import pytest

from tests.data.samples import PLAYER, RACKET, save, tennis
from uniondet_d2.data import get_records, get_vocabulary, write_hoi_dataset
from uniondet_d2.data.catalog import read_dataset
from uniondet_d2.data.photo_labels import MAX_BOXES_PER_PHOTO
from uniondet_d2.data.reading import MAX_FILE_BYTES
from uniondet_d2.errors import UserError
from uniondet_d2.structures import Role, Vocabulary


def test_the_vocabulary_and_records_follow_from_the_labels(tmp_path):
    path = save(tmp_path / "set.json", tennis())
    roles = (Role("swing", None, ("Tennis Racket",)),)
    assert get_vocabulary(path) == Vocabulary(("person", "Tennis Racket"), ("swing", "walk"), roles)
    first, second = get_records(path)
    assert first["file_name"] == str(tmp_path / "photos/a.jpg")
    assert [box["bbox"] for box in first["annotations"]] == [PLAYER, RACKET]
    assert first["interactions"] == [{"person": 0, "object": 1, "action": 0, "role": 0}]
    assert second["interactions"] == [{"person": 0, "object": -1, "action": 1, "role": -1}]
    assert (first["width"], first["height"]) == (100, 80) and "width" not in second


def test_spellings_of_a_name_are_one_class(tmp_path):
    content = tennis()
    content["categories"].append({"id": 6, "name": "tennis_racket"})
    content["annotations"].append({"id": 22, "image_id": "2", "category_id": 6.0, "bbox": [0, 0, 9, 9]})
    content["interactions"].append({"person": "21", "action": " Swing", "object": 22})
    path = save(tmp_path / "set.json", content)
    assert get_vocabulary(path) == get_vocabulary(save(tmp_path / "clean.json", tennis()))
    assert get_records(path)[1]["annotations"][1]["category_id"] == 1


def test_classes_may_go_by_name_alone(tmp_path):
    content = tennis()
    del content["categories"], content["version"], content["image_root"]
    for box in content["annotations"]:
        box["category"] = {1: "Person", 5: "racket"}[box.pop("category_id")]
    path = save(tmp_path / "set.json", content)
    assert get_vocabulary(path).objects == ("person", "racket")
    assert get_records(path)[0]["file_name"] == str(tmp_path / "a.jpg")


def test_a_label_without_its_object_makes_the_role_optional(tmp_path):
    content = tennis()
    content["interactions"].append({"person": 21, "action": "swing", "object": None})
    assert get_vocabulary(save(tmp_path / "set.json", content)).roles[0].optional


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "Set.JSON"
    path.write_text(json.dumps(tennis() | {"image_root": ".\\photos"}, indent=1), encoding, newline="\r\n")
    assert get_records(path) == get_records(save(tmp_path / "clean.json", tennis()))


def test_everything_survives_writing_and_moving(tmp_path):
    roles = (Role("hit", "instr", ("bat",), True), Role("hit", "obj"), Role("hold", None, ("ball", "bat")))
    vocabulary = Vocabulary(("ball", "person", "bat"), ("run", "hit", "hold"), roles)
    boxes = [
        {"bbox": [0.1, 0.5, 30.25, 7.0], "bbox_mode": 0, "category_id": 1},
        {"bbox": [1.0, 2.0, 3.0, 4.0], "bbox_mode": 0, "category_id": 0, "iscrowd": 1},
        {"bbox": [5.0, 6.0, 7.0, 8.0], "bbox_mode": 0, "category_id": 1, "actions_labelled": False},
    ]
    rows = [
        {"person": 0, "object": target, "action": action, "role": role, "score": 0.25}
        for target, action, role in [
            (-1, 0, -1),
            (-1, 1, -1),
            (-1, 1, 0),
            (1, 1, 1),
            (-1, 2, -1),
            (-1, 2, 2),
            (1, 2, 2),
        ]
    ]

    def records(root):
        labels = {"annotations": boxes, "interactions": rows, "model_labelled": True, "ignore_exif": True}
        return [{"file_name": str(root / f"photos/é/{name}.jpg"), "image_id": name, **labels} for name in (7, "x")]

    old = tmp_path / "old"
    new = tmp_path / "new"
    write_hoi_dataset(old / "labels/set.json", vocabulary, records(old), image_root=old / "photos")
    shutil.move(old, new)
    assert get_records(new / "labels/set.json") == records(new)
    assert get_vocabulary(new / "labels/set.json") == vocabulary


@pytest.mark.parametrize(
    ("section", "change", "cause"),
    [
        ("interactions", {"object": 99}, "dangling index: a.jpg has no box 99"),
        ("interactions", {"object": 21}, "dangling index: a.jpg has no box 21"),
        ("interactions", {"person": 99}, "dangling index"),
        ("interactions", {"person": 12}, "must be a person"),
        ("interactions", {"action": "swign"}, "unknown action 'swign'"),
        ("interactions", {"role": "agent"}, "has an object but no role"),
        ("interactions", {"score": 80}, "from 0 to 1"),
        ("annotations", {"bbox": [40, 70, -30, 60]}, "inverted box"),
        ("annotations", {"bbox": [1, 2, 3]}, "four finite numbers"),
        ("annotations", {"category_id": 9}, "unknown name"),
        ("annotations", {"actions_labelled": "no"}, "true or false"),
    ],
)
def test_each_fault_is_reported_once_with_its_record(tmp_path, section, change, cause):
    content = tennis() | {"actions": ["swing", "walk"]}
    content[section][0].update(change)
    path = save(tmp_path / "set.json", content)
    (problem,) = read_dataset(path).problems
    assert problem.record == f"{section}[0]" and cause in problem.cause
    with pytest.raises(UserError, match=rf"set.json: {section}\[0\]"):
        get_records(path)


def test_a_mistyped_object_key_is_not_read_as_no_object(tmp_path):
    content = tennis()
    content["interactions"][0]["object_id"] = content["interactions"][0].pop("object")
    with pytest.raises(UserError, match='not "object_id"'):
        get_records(save(tmp_path / "set.json", content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tennis() | {"version": 2}, "format version 2"),
        (tennis() | {"interactions": None}, 'needs a list "interactions"'),
        (tennis() | {"categories": [{"id": 1, "name": "horse"}]}, 'must include "person"'),
        ([], "known format"),
        (7, "known format"),
    ],
)
def test_files_that_cannot_be_read_at_all(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        get_records(save(tmp_path / "set.json", content))


def test_limits(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="over the limit of 1 GiB"):
        get_records(tmp_path / "huge.json")
    content = tennis()
    player = content["annotations"][0]
    content["annotations"] += [player | {"id": 100 + index} for index in range(MAX_BOXES_PER_PHOTO)]
    with pytest.raises(UserError, match="more boxes than the limit of 2,000"):
        read_dataset(save(tmp_path / "crowd.json", content))


def test_the_examples_in_the_docs(tmp_path):
    page = (Path(__file__).parents[3] / "docs/data.md").read_text()
    whole, actions, _ = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    content = json.loads(whole)
    assert len(get_records(save(tmp_path / "plain.json", content))[0]["interactions"]) == 2
    assert get_vocabulary(save(tmp_path / "roles.json", content | json.loads(f"{{{actions}}}"))).roles == (
        Role("swing", None, ("tennis racket",)),
        Role("hold", None, (), optional=True),
        Role("hit", "instr", ("tennis racket",)),
        Role("hit", "obj"),
    )
