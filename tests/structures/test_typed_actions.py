import logging
import random

import pytest

from uniondet_d2 import UserError, get_config
from uniondet_d2.structures.coco import COCO_OBJECTS, coco_class
from uniondet_d2.structures.typed_actions import MAX_PHRASES, read_entries, typed_vocabulary, warn_of_typos


def read(actions):
    return typed_vocabulary(read_entries(actions))


@pytest.mark.parametrize(
    "typed",
    [
        ["ride: bicycle, horse", "hold: any", "wave"],
        ["ride:bicycle,horse,; hold : ANY;;wave;"],
        ["ride: bicycle", "Ride: horse, Bicycle", "hold: any\r\n\r\nwave\r\n", "hold: cup"],
    ],
)
def test_a_list_reads_the_same_however_it_is_given(typed, tmp_path):
    file = tmp_path / "actions.txt"
    file.write_text("\n".join(typed), encoding="utf-8-sig")
    for vocabulary in map(read, (typed, ";".join(typed), [str(file)], file)):
        assert vocabulary.actions == ("ride", "hold", "wave")
        assert [(role.action, role.objects) for role in vocabulary.roles] == [
            ("ride", ("bicycle", "horse")),
            ("hold", ()),
        ]
        assert vocabulary.objects == COCO_OBJECTS


def test_names_keep_their_spelling_and_coco_keeps_its_order():
    vocabulary = read(["Talk On: Cell_Phone", "play: Guitar, violin", "fix: bike"])
    assert vocabulary.actions[0] == "Talk On"
    assert vocabulary.objects[67] == "Cell_Phone"
    assert vocabulary.objects[80:] == ("Guitar", "violin", "bike")


def test_any_does_not_swallow_an_object_that_coco_lacks():
    (role,) = read("hold: any, guitar, bike").roles
    assert role.objects == (*COCO_OBJECTS, "guitar")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("ride: bicycle, fly: kite", "cannot read"),
        ("ride, bicycle", "cannot read"),
        ("ride:", "cannot read"),
        (": horse", "cannot read"),
        ("_", "cannot read"),
        ("ride: -", "cannot read"),
        (" ;\n", "empty"),
        ([], "empty"),
        ([3], "is text"),
        ("gone.txt", "No such file"),
        ("x" * 3000, "over the limit"),
        ([f"do {number}" for number in range(MAX_PHRASES + 1)], "exceed the limit"),
        ([f"do {number}: any" for number in range(26)], "2,080 actions"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_before_a_model_is_built(typed, message):
    with pytest.raises(UserError, match=message):
        get_config(actions=typed)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_file_in_another_encoding_is_named(encoding, tmp_path):
    (tmp_path / "actions.txt").write_text("sauté: onion" if encoding == "cp1252" else "wave", encoding=encoding)
    with pytest.raises(UserError, match="not UTF-8"):
        read(tmp_path / "actions.txt")


def test_other_names_find_their_coco_class():
    expected = {
        "bike": "bicycle",
        "Phone": "cell phone",
        "mobile phone": "cell phone",
        "sofa": "couch",
        "TV": "tv",
        "the buses": "bus",
        "knives": "knife",
        "hot-dogs": "hot dog",
        "teddy bear": "teddy bear",
        "dirt bike": "motorcycle",
        "wine bottle": "bottle",
        "baby elephant": "elephant",
    }
    assert {name: COCO_OBJECTS[coco_class(name)] for name in expected} == expected
    assert {coco_class(name) for name in ("guitar", "microphone", "cart", "glasses", "dog leash", "")} == {-1}


def test_each_coco_name_finds_itself_in_any_spelling():
    generator = random.Random(0)
    for index, name in enumerate(COCO_OBJECTS):
        spelled = "".join(generator.choice([letter, letter.upper()]) for letter in name)
        assert coco_class(spelled.replace(" ", generator.choice(" _-"))) == index


def test_a_likely_slip_is_pointed_out(caplog):
    with caplog.at_level(logging.WARNING):
        warn_of_typos(read("ride: bicycel; paint: house; wear: coat; play: guitar"))
    assert [record.args for record in caplog.records] == [("bicycel", "bicycle")]


@pytest.mark.parametrize(
    "text",
    [
        "# my actions\n1. ride: bicycle,\n  horse\n2. wave  # with one hand",
        "- ride: bicycle, horse\r\n* wave\r\n",
        "ride:\n  - bicycle\n  - horse\nwave",
        "  1) ride: bicycle, horse\n 10) wave",
    ],
)
def test_a_list_may_have_comments_marks_and_wrapped_lines(text):
    assert read_entries(text) == ("ride: bicycle, horse", "wave")


def test_a_line_that_could_be_an_object_or_an_action_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("ride: bicycle,\n\nhorse")
    with pytest.raises(UserError, match=r"a\.txt, line 3: is 'horse' an object"):
        read_entries(tmp_path / "a.txt")
