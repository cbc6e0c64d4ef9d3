import numpy as np
import pytest

from uniondet_d2.visualization import draw_interactions
from uniondet_d2.visualization.facts import best_facts

GREY = 128
RIDE = {"action": "ride", "object": "horse", "person_box": [40, 100, 140, 400], "object_box": [500, 200, 600, 300]}


def blank(height=480, width=640):
    return np.full((height, width, 3), GREY, np.uint8)


def label_mask(picture):
    return (picture == (32, 28, 28)).all(axis=2)


def test_a_pair_is_boxed_linked_and_labelled_on_a_copy():
    photo = blank()
    picture = draw_interactions(photo, [RIDE])
    assert (photo == GREY).all()
    person_edge = picture[150, 40]
    object_edge = picture[200, 550]
    link = picture[250, 200]
    assert person_edge.tolist() == object_edge.tolist() == link.tolist() != [GREY] * 3
    ys, xs = label_mask(picture).nonzero()
    assert (xs.mean(), ys.mean()) == pytest.approx((320, 250), abs=6)
    assert (picture[:90] == GREY).all()


def test_an_agent_row_adds_nothing_to_its_role_row():
    agent = RIDE | {"role": "agent", "object_box": None}
    assert np.array_equal(draw_interactions(blank(), [agent, RIDE]), draw_interactions(blank(), [RIDE]))
    assert label_mask(draw_interactions(blank(), [agent]))[:100].any()


def test_a_note_in_the_corner_counts_the_rows_left_out():
    rows = [RIDE | {"action": f"act{index}"} for index in range(7)]
    assert label_mask(draw_interactions(blank(), rows))[-1, -1]
    assert not label_mask(draw_interactions(blank(), rows[:6]))[-1, -1]


def test_labels_grow_with_the_photo():
    heights = []
    for scale in (1, 4):
        row = RIDE | {key: [scale * edge for edge in RIDE[key]] for key in ("person_box", "object_box")}
        heights.append(np.ptp(label_mask(draw_interactions(blank(480 * scale, 640 * scale), [row])).nonzero()[0]))
    assert heights[0] >= 16 and heights[1] / heights[0] == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("size", [(1, 1), (2, 3000), (3000, 2), (40, 40), (480, 640)])
def test_any_rows_on_any_photo(size):
    rng = np.random.default_rng(0)
    boxes = [*rng.uniform(-100, 700, (20, 4)).tolist(), [0, 0, 0, 0], [float("nan"), 0, float("inf"), 1e30]]
    rows = [
        {
            "action": rng.choice(["ride", "long" * 50, "骑", "two\nlines", "_"]),
            "person_box": boxes[rng.integers(22)],
            "object_box": boxes[rng.integers(22)] if index % 3 else None,
            "score": rng.random(),
        }
        for index in range(200)
    ]
    photo = blank(*size)[..., ::-1]
    picture = draw_interactions(photo, rows)
    assert picture.shape == photo.shape and (picture != GREY).any()
    assert np.array_equal(draw_interactions(photo, []), photo)


def test_an_object_without_a_box_is_named_unless_a_box_names_it_too():
    def row(action, name=None, box=None):
        return {"action": action, "object": name, "person_box": [0, 0, 9, 9], "object_box": box, "score": 0.9}

    rows = [row("play"), row("play", "guitar"), row("play", "violin"), row("ride", "bike")]
    facts, _ = best_facts([*rows, row("ride", "bike", [1, 1, 5, 5])])
    assert [(*fact.words, fact.object_box) for fact in facts] == [
        ("play", "guitar", None),
        ("play", "violin", None),
        ("ride", "bike", (1, 1, 5, 5)),
    ]
