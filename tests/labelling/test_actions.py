import pytest

from uniondet_d2 import Role, UserError
from uniondet_d2.labelling.actions import gerund, read_actions


@pytest.mark.parametrize(
    "typed",
    [
        ["ride: bicycle, horse", "hold: any", "wave"],
        ["ride:Bicycle,HORSE,; hold : ANY;;wave;"],
        ["ride: bicycle", "Ride: horse, bicycle", "hold: any\r\n\r\nwave\r\n"],
    ],
)
def test_typed_actions(typed, tmp_path):
    (tmp_path / "actions.txt").write_text("\n".join(typed), encoding="utf-8-sig")
    for vocabulary in (read_actions(typed), read_actions([str(tmp_path / "actions.txt")])):
        assert vocabulary.actions == ("ride", "hold", "wave")
        assert vocabulary.roles == (Role("ride", objects=("bicycle", "horse")), Role("hold"))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("ride: bicycles", "did you mean 'bicycle'"),
        ("ride: bicycle, fly: kite", "cannot read"),
        ("ride, bicycle", "cannot read"),
        ("ride:", "cannot read"),
        ("wave", "no action takes an object"),
    ],
)
def test_mistyped_actions(typed, message):
    with pytest.raises(UserError, match=message):
        read_actions([typed])


def test_gerunds():
    actions = ["ride", "sit on", "talk_on_phone", "tie", "ski", "throw", "swing", "feeding", "see", "eat"]
    assert ", ".join(map(gerund, actions)) == (
        "riding, sitting on, talking on phone, tying, skiing, throwing, swinging, feeding, seeing, eating"
    )
