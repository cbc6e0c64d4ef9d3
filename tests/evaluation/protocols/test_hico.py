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
    pairs = [[(RIDE_BICYCLE, TRUE_BOX, TRUE_BOX)], [], []]
    rows = [[ride(0.5)], [ride(0.9)], [ride(0.8)]]
    results = score(pairs, rows)
    assert results["summary"] == pytest.approx({"mAP_full": 100 / 3, "mAP_nonrare": 100 / 3})
    assert "anno.mat, which is missing" in results["notes"][-1]
    labels = np.full((600, 3), np.nan)  # The photos are listed in reverse. Only 1 means present.
    labels[RIDE_BICYCLE - 1] = [0, -1, 1]
    labels[HOLD_BICYCLE - 1, 1] = 1
    savemat(
        tmp_path / "anno.mat", {"anno_test": labels, "list_test": np.array([hico_name(n) for n in (2, 1, 0)], object)}
    )
    assert score(pairs, rows)["summary"]["mAP_full_known_object"] == 50


def plain_iou(box, true_box, qpic):
    """The IoU of a continuous detection and a 1-based inclusive true box. QPIC does not convert the detection."""
    if not qpic:
        box = [box[0] + 1, box[1] + 1, box[2], box[3]]
    width = min(box[2], true_box[2]) - max(box[0], true_box[0]) + 1
    height = min(box[3], true_box[3]) - max(box[1], true_box[1]) + 1
    if min(width, height) <= (1 if qpic else 0):
        return 0
    areas = sum((x2 - x1 + 1) * (y2 - y1 + 1) for x1, y1, x2, y2 in (box, true_box))
    return width * height / (areas - width * height)


def plain_ap(pairs_by_photo, rows_by_photo, class_id, action, qpic):
    """The official loop, or QPIC's, for one class."""
    detections = []
    for photo, rows in enumerate(rows_by_photo):
        if qpic:
            rows = sorted(rows, key=lambda row: -row["score"])[:100] if pairs_by_photo[photo] else []
        detections += [(photo, row) for row in rows if row["action"] == action]
    detections.sort(key=lambda detection: -detection[1]["score"])

    true_pairs = [[boxes for pair_class, *boxes in pairs if pair_class == class_id] for pairs in pairs_by_photo]
    num_positives = sum(len(pairs) for pairs in true_pairs)
    claimed = set()
    points = []
    for rank, (photo, detection) in enumerate(detections, start=1):
        overlaps = []
        for person_box, object_box in true_pairs[photo]:
            person_iou = plain_iou(detection["person_box"], person_box, qpic)
            object_iou = plain_iou(detection["object_box"], object_box, qpic)
            overlaps.append(min(person_iou, object_iou))
        if max(overlaps, default=0) >= 0.5:
            claimed.add((photo, overlaps.index(max(overlaps))))
        points.append((len(claimed) / num_positives, len(claimed) / rank))

    precisions = []
    for step in range(11):
        precisions.append(max((precision for recall, precision in points if recall >= 0.1 * step), default=0))
    return 100 * np.mean(precisions)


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
        expected = plain_ap(pairs, rows, class_id, action, qpic=protocol == "hico-qpic")
        assert expected > 0
        assert results[f"{action} bicycle"] == pytest.approx(expected)


def test_the_official_programs_results(answer_key, evaluate):
    detections, expected = answer_key("hico_det_test")
    results = evaluate(detections, "hico_det_test")
    assert results["summary"] == pytest.approx(expected["summary"], abs=1e-3)
    for setting in ("default", "known_object"):
        assert list(results[setting].values()) == pytest.approx(expected[setting], abs=1e-3)
