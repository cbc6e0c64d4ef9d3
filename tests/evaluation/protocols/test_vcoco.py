import pytest

from tests.data.samples import row, save_lines, save_vcoco, vcoco_name

UNLABELLED = [0, 0, 10, 10]
HOLDER = [20, 0, 40, 40]
EMPTY_HANDED = [60, 0, 100, 80]
CUP = [40, 40, 50, 50]


@pytest.fixture
def score(tmp_path, evaluate):
    """An unannotated person, one who holds a cup, and one who holds something unseen and juts out of the photo."""
    boxes = [(1, 1, [0, 0, 10, 10]), (2, 1, [20, 0, 20, 40]), (3, 1, [60, 0, 200, 80]), (4, 47, [40, 40, 10, 10])]
    dataset = save_vcoco(tmp_path, "x", {7: boxes}, {2: {"hold": [4]}, 3: {"hold": [0]}})
    return lambda *rows: evaluate(save_lines(tmp_path / "found.jsonl", {vcoco_name(7): rows}), dataset)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(HOLDER, CUP), (EMPTY_HANDED, None)], (100, 100)),
        ([(HOLDER, CUP), (EMPTY_HANDED, [0, 0, 0, 0])], (100, 100)),
        ([(HOLDER, CUP), (EMPTY_HANDED, CUP)], (50, 100)),
        ([(HOLDER, None), (HOLDER, CUP)], (25, 25)),  # A miss does not claim the person.
        ([(HOLDER, CUP), (HOLDER, CUP), (EMPTY_HANDED, None)], (250 / 3, 250 / 3)),
        # A box that touches nobody goes to the first person, who is unlabelled here.
        ([(UNLABELLED, CUP), ([0, 70, 5, 75], CUP), (HOLDER, CUP)], (50, 50)),
        ([([20, 0, 40, 20], CUP)], (50, 50)),  # An IoU of exactly 0.5.
        ([([20, 0, 40, 19], CUP)], (0, 0)),
    ],
)
def test_role_ap_by_hand(score, rows, expected):
    summary = score(*(row("hold", 1 - rank / 10, *boxes) for rank, boxes in enumerate(rows)))["summary"]
    assert (summary["AP_role1"], summary["AP_role2"]) == pytest.approx(expected)
    assert "AP_agent" not in summary


def test_classes_without_positives_are_left_out_and_named(score):
    results = score(row("hold", 0.9, HOLDER, role="agent"), row("run", 0.9, HOLDER))
    assert results["summary"]["AP_agent"] == 50 and results["agent"]["run"] is None
    assert "no positives here: sit_instr" in results["notes"][0]


def test_the_official_programs_results(answer_key, evaluate):
    detections, expected = answer_key("vcoco_val")
    results = evaluate(detections, "vcoco_val")
    assert {"agent", "role_scenario1", "role_scenario2"} <= expected.keys()
    for table, values in expected.items():
        assert results[table] == pytest.approx(values, abs=1e-3)
    assert "is this the right split?" in evaluate(detections, "vcoco_train")
