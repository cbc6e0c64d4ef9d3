import numpy as np
import pytest
from scipy.io import savemat

from tests.data.samples import HOLD_BICYCLE, RIDE_BICYCLE, hico_name, row, save_fredzzhang_hico, save_lines

BOX = [0, 0, 10, 10]
TRUE_BOX = [1, 1, 10, 10]  # The same pixels, 1-based inclusive.


@pytest.fixture
def score(tmp_path, evaluate):
    def run(pairs, rows, *options):
        names = [hico_name(n) for n in range(len(pairs))]
        dataset = save_fredzzhang_hico(tmp_path / "instances_test2015.json", dict(zip(names, pairs, strict=True)))
        return evaluate(save_lines(tmp_path / "found.jsonl", dict(zip(names, rows, strict=True))), dataset, *options)

    return run


def ride(score, person_box=BOX, object_box=BOX):
    return row("ride", score, person_box, object_box, "bicycle")


def test_there_is_no_fallback_to_the_second_best_pair(score):
    pairs = [(RIDE_BICYCLE, TRUE_BOX, TRUE_BOX), (RIDE_BICYCLE, [2, 1, 11, 10], TRUE_BOX)]
    assert score([pairs], [[ride(0.9), ride(0.8)]])["default"]["ride bicycle"] == pytest.approx(600 / 11)


def test_known_object_needs_the_image_labels(tmp_path, score):
    pairs, rows = [[(RIDE_BICYCLE, TRUE_BOX, TRUE_BOX)], [], []], [[ride(0.5)], [ride(0.9)], [ride(0.8)]]
    results = score(pairs, rows)
    assert results["summary"] == pytest.approx({"mAP_full": 100 / 3, "mAP_nonrare": 100 / 3})
    assert "anno.mat, which is missing" in results["notes"][-1]
    labels = np.full((600, 3), np.nan)  # The photos are listed in reverse. Only 1 means present.
    labels[RIDE_BICYCLE - 1], labels[HOLD_BICYCLE - 1, 1] = [0, -1, 1], 1
    savemat(
        tmp_path / "anno.mat", {"anno_test": labels, "list_test": np.array([hico_name(n) for n in (2, 1, 0)], object)}
    )
    assert score(pairs, rows)["summary"]["mAP_full_known_object"] == 50


def plain_ap(pairs, rows, class_id, action, qpic):
    """The official loop, or QPIC's, on 1-based inclusive boxes."""

    def overlap(found, true):
        a = found if qpic else [found[0] + 1, found[1] + 1, *found[2:]]
        w, h = (min(a[k + 2], true[k + 2]) - max(a[k], true[k]) + 1 for k in (0, 1))
        areas = sum((box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (a, true))
        return w * h / (areas - w * h) if min(w, h) > qpic else 0

    if qpic:
        rows = [
            sorted(found, key=lambda r: -r["score"])[:100] if true else []
            for found, true in zip(rows, pairs, strict=True)
        ]
    ranked = sorted(
        ((n, r) for n, found in enumerate(rows) for r in found if r["action"] == action), key=lambda x: -x[1]["score"]
    )
    positives, claimed, points = sum(pair[0] == class_id for true in pairs for pair in true), set(), []
    for rank, (n, r) in enumerate(ranked, 1):
        overlaps = [
            min(overlap(r["person_box"], p), overlap(r["object_box"], o)) * (c == class_id) for c, p, o in pairs[n]
        ]
        if max(overlaps, default=0) >= 0.5:
            claimed.add((n, overlaps.index(max(overlaps))))
        points.append((len(claimed) / positives, len(claimed) / rank))
    return 100 * np.mean([max((p for r, p in points if r >= 0.1 * k), default=0) for k in range(11)])


@pytest.mark.parametrize("protocol", ["hico", "hico-qpic"])
@pytest.mark.parametrize("seed", range(4))
def test_small_boxes_and_tied_scores_against_a_plain_loop(score, protocol, seed):
    rng = np.random.default_rng(seed)

    def box():
        corner = rng.integers(1, 3, 2)
        return [*corner.tolist(), *(corner + rng.integers(1, 5, 2)).tolist()]

    classes = {"ride": RIDE_BICYCLE, "hold": HOLD_BICYCLE}
    pairs = [[(class_id, box(), box()) for class_id in classes.values() for _ in range(n)] for n in (2, 0, 9, 1, 4)]
    rows = [
        [row(str(rng.choice(list(classes))), int(rng.integers(9)), box(), box(), "bicycle") for _ in range(count)]
        for count in (20, 9, 160, 0, 30)
    ]
    results = score(pairs, rows, "--protocol", protocol)["default"]
    for action, class_id in classes.items():
        assert (
            0
            < results[f"{action} bicycle"]
            == pytest.approx(plain_ap(pairs, rows, class_id, action, protocol != "hico"))
        )


def test_the_official_programs_results(answer_key, evaluate):
    detections, expected = answer_key("hico_det_test")
    results = evaluate(detections, "hico_det_test")
    assert results["summary"] == pytest.approx(expected["summary"], abs=1e-3)
    for setting in ("default", "known_object"):
        assert list(results[setting].values()) == pytest.approx(expected[setting], abs=1e-3)
