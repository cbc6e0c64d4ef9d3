"""Labelling tools' exports, and other projects' formats with a user's own classes."""

import json
from pathlib import Path

import pytest

from tests.data.samples import row, save, save_lines, save_photo, tennis
from uniondet_d2 import UserError
from uniondet_d2.data import load_dataset
from uniondet_d2.data.formats import Options, read_annotations
from uniondet_d2.evaluation import score_file
from uniondet_d2.evaluation.triplets import Triplets

PERSON = [10, 8, 40, 72]
THING = [50, 40, 90, 80]


def facts(dataset):
    rows = Triplets.from_records(dataset.records).with_names(dataset.vocabulary)
    return [(row["action"], row.get("object"), row["person_box"], row["object_box"]) for row in rows]


def rectangle(region, name, x, y, width, height, rotation=0):
    value = {"x": x, "y": y, "width": width, "height": height, "rotation": rotation, "rectanglelabels": [name]}
    return {"id": region, "type": "rectanglelabels", "original_width": 100, "original_height": 80, "value": value}


@pytest.mark.parametrize(
    "address",
    ["a b.jpg", "/data/upload/3/a%20b.jpg", "/data/local-files/?d=a%20b.jpg", "https://example.com/x/a%20b.jpg"],
)
def test_label_studio(tmp_path, address):
    photo = save_photo(tmp_path / "images/a b.jpg")
    worker = rectangle("p", "Worker", 10, 10, 30, 80)
    results = [
        {"type": "relation", "from_id": "o", "to_id": "p", "direction": "left", "labels": ["push"]},
        worker,
        rectangle("o", "cart", 90, 50, 40, 50, rotation=90),
        worker | {"type": "choices", "value": {"x": 10, "y": 10, "width": 30, "height": 80, "choices": ["wave"]}},
    ]
    tasks = [
        {"data": {"image": address}, "annotations": [{"result": []}, {"result": results}, {"was_cancelled": True}]},
        {"data": {"image": "nobody has looked.jpg"}, "annotations": []},
    ]
    dataset = load_dataset(save(tmp_path / "export.json", tasks))
    assert facts(dataset) == [("push", "cart", PERSON, pytest.approx(THING)), ("wave", None, PERSON, None)]
    assert [record["file_name"] for record in dataset.records] == [str(photo)]

    del results[0]["labels"]
    with pytest.raises(UserError, match="has no label"):
        load_dataset(save(tmp_path / "export.json", tasks))


def test_odgt(tmp_path):
    boxes = [{"tag": "cart", "box": [50, 40, 40, 40]}, {"tag": "person", "box": [10, 8, 30, 64]}]
    line = {"file_name": "a.jpg", "gtboxes": boxes, "hoi": [{"subject_id": 1, "object_id": 0, "interaction": "push"}]}
    text = "\r\n\r\n".join(json.dumps(line | {"file_name": name}) for name in ("a.jpg", "b.jpg"))
    (tmp_path / "a.ODGT").write_text(text, encoding="utf-8-sig")
    assert facts(load_dataset(tmp_path / "a.ODGT")) == [("push", "cart", PERSON, THING)] * 2


def test_cvat(tmp_path):
    photo = save_photo(tmp_path / "images/Train/a.jpg")
    content = tennis()
    del content["interactions"], content["image_root"]
    content["categories"][0]["name"] = "player"
    for box, action in zip(content["annotations"], ["wave, smile", "", "__undefined__"], strict=True):
        box["attributes"] = {"occluded": True, "Action": action}
    dataset = load_dataset(save(tmp_path / "annotations/instances_Train.json", content))
    assert [fact[:2] for fact in facts(dataset)] == [("wave", None), ("smile", None)]
    assert dataset.records[0]["file_name"] == str(photo)


def test_the_user_may_say_which_classes_are_people(tmp_path):
    content = tennis()
    content["categories"].append({"id": 7, "name": "Referee"})
    content["annotations"][2]["category_id"] = 7
    path = Path(save(tmp_path / "a.json", content))
    assert len(read_annotations(path, Options()).problems) == 1
    assert len(facts(read_annotations(path, Options(person="referee")))) == 2
    with pytest.raises(UserError, match="none of its classes"):
        read_annotations(path, Options(person="umpire"))


def test_a_section_that_occurs_twice_is_not_dropped(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(tennis())[:-1] + ', "interactions": []}')
    with pytest.raises(UserError, match='"interactions" occurs twice'):
        load_dataset(tmp_path / "a.json")


@pytest.mark.parametrize("keys", [{"verb": [0], "object": [1]}, {}])
def test_parallel_lists_are_read_by_their_own_names(tmp_path, keys):
    pairs = {"boxes_h": [[11, 9, 40, 72]], "boxes_o": [[51, 41, 90, 80]], "hoi": [0], **keys}
    names = {"objects": ["person", "barrel"], "verbs": ["roll"], "correspondence": [[0, 1, 0]]}
    dataset = load_dataset(
        save(tmp_path / "a.json", {"filenames": ["a.jpg"], "size": [[100, 80]], "annotation": [pairs], **names})
    )
    assert (facts(dataset), dataset.protocol) == ([("roll", "barrel", PERSON, THING)], "triplet")


def ppdm_photo(name, verb, category, actor=1):
    boxes = [{"bbox": PERSON, "category_id": actor}, {"bbox": THING, "category_id": category}]
    return {
        "file_name": name,
        "annotations": boxes,
        "hoi_annotation": [{"subject_id": 0, "object_id": 1, "category_id": verb}],
    }


def test_hicos_ids_on_own_photos_lose_no_label(tmp_path):
    # HICO-DET has "hold cup", but no "hold couch".
    save(tmp_path / "mine.json", [ppdm_photo("a.jpg", 37, 47), ppdm_photo("b.jpg", 37, 63)])
    settings = save(tmp_path / "a.json", {"annotation_file": "mine.json", "verb_order": "hico", "pixel_base": 1})
    found = save_lines(tmp_path / "found.jsonl", {"a.jpg": [row("hold", 0.9, PERSON, THING, "cup")], "b.jpg": []})
    assert score_file(found, load_dataset(settings)).summary == {"mAP": 50}


def test_hoia_as_it_is_distributed_scores_cocos_names(tmp_path, caplog):
    photo = save_photo(tmp_path / "images/test/a.jpg")
    labels = [
        ppdm_photo("a.jpg", 6, 7),
        ppdm_photo("b.jpg", 2, 2),
        ppdm_photo("c.jpg", 4, 5),
        ppdm_photo("d.jpg", 6, 7, 8),
    ]
    dataset = load_dataset(save(tmp_path / "annotations/test_2019.json", labels))
    assert dataset.records[0]["file_name"] == str(photo) and "1 faulty labels are left out" in caplog.text
    names = {"a.jpg": ("ride", "motorcycle"), "b.jpg": ("talk_on_phone", "cell phone"), "c.jpg": ("eat", "pizza")}
    rows = {photo: [row(action, 0.9, PERSON, THING, name)] for photo, (action, name) in names.items()}
    results = score_file(save_lines(tmp_path / "found.jsonl", rows), dataset)
    assert results.per_class["triplet"] == {"call mobile_phone": 100, "eat food": 100, "ride motorbike": 100}
    assert "motorcycle as motorbike" in results.format_summary()
