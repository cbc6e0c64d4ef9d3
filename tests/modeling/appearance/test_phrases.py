from pathlib import Path

import pytest

from benchmarks.stanford40 import TYPED_CLASSES
from uniondet_d2.modeling.appearance import phrases
from uniondet_d2.modeling.appearance.phrases import Phrase, gerund


def test_gerunds():
    actions = "ride, sit on, talk_on_phone, tie, ski, throw, swing, feeding, see, eat, squat, canoe, Open"
    assert ", ".join(map(gerund, actions.split(", "))) == (
        "riding, sitting on, talking on phone, tying, skiing, throwing, swinging, feeding, seeing, eating, squatting, "
        "canoeing, opening"
    )


@pytest.mark.parametrize(
    ("phrase", "ending"),
    [
        (Phrase("smoke"), "smoking"),
        (Phrase("Hold", "Umbrella"), "holding an umbrella"),
        (Phrase("wash", "dishes"), "washing dishes"),
        (Phrase("board", "bus"), "boarding a bus"),
        (Phrase("sip", "wine_glass"), "sipping a wine glass"),
        (Phrase("play", "the guitar"), "playing the guitar"),
        (Phrase("no_interaction", "horse"), "near a horse"),
    ],
)
def test_sentences(phrase, ending):
    assert phrase.sentence == f"a photo of a person {ending}"


def test_postures():
    typed = [("sit_on", "bench"), ("stand", ""), ("lie down", ""), ("lay", ""), ("lay", "bricks"), ("ride", "horse")]
    assert [Phrase(*names).posture for names in typed] == ["sitting", "standing", "lying down", "lying down", "", ""]


def test_only_what_goes_with_any_activity_has_rivals_of_its_own():
    def endings(*names):
        return [sentence.removeprefix("a photo of a person") for sentence in Phrase(*names).own_rivals]

    assert endings("sit") == [" crouching", " kneeling", " lying down", " standing"]
    assert endings("wear", "helmet") == [" without a helmet", ""]
    assert endings("sit on", "bench") == endings("smoke") == []


def test_no_class_of_stanford_40_is_listed_among_the_rivals():
    """Typed actions are measured on those classes, so listing them would flatter the figures."""
    listed = Path(phrases.__file__).with_name("rivals.txt").read_text().splitlines()
    for claim in TYPED_CLASSES.values():
        action, _, name = claim.partition(":")
        assert not [line for line in listed if line.startswith(gerund(action)) and name.strip() in line], claim
