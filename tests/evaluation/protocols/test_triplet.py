import pytest

from tests.data.samples import PLAYER, RACKET, WALKER, row, save, save_lines, tennis, tennis_detections


@pytest.fixture
def score(tmp_path, evaluate):
    return lambda labels, rows: evaluate(
        save_lines(tmp_path / "found.jsonl", rows), save(tmp_path / "set.json", labels)
    )


def test_a_wrong_object_box_or_class_is_no_match(score):
    rows = tennis_detections()
    rows["a.jpg"].append(row("swing", 0.95, PLAYER, WALKER, "tennis racket"))
    assert score(tennis(), rows)["triplet"] == {"swing Tennis Racket": 50, "walk": 100}
    rows["a.jpg"] = [row("swing", 0.9, PLAYER, RACKET, "person")]
    assert score(tennis(), rows)["summary"] == {"mAP": 50}


@pytest.mark.parametrize(
    ("flags", "labels", "expected"),
    [
        ({}, [], 50),
        ({"actions_labelled": False}, [], 100),
        ({"iscrowd": 1}, [], 100),
        ({}, [{"person": 21, "action": "swing", "role": "agent"}], 100),
        ({}, [{"person": 21, "action": "swing", "role": "agent", "score": 0.2}], 50),
    ],
)
def test_a_detection_that_the_labels_do_not_cover_does_not_count(score, flags, labels, expected):
    content = tennis()
    rows = tennis_detections()
    content["annotations"][2].update(flags)
    content["interactions"][1:] = labels
    rows["b.jpg"] = [row("swing", 0.99, WALKER, RACKET, "tennis racket")]
    assert score(content, rows)["summary"] == {"mAP": expected}
