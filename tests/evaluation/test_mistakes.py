from tests.evaluation.samples import results_with_each_mistake
from uniondet_d2.evaluation.mistakes import find_mistakes


def test_mistakes_by_hand(tmp_path):
    mistakes = find_mistakes(results_with_each_mistake(tmp_path))
    assert mistakes.counts.tolist() == [[1, 1, 1, 1, 4], [0, 0, 0, 0, 0]]
    assert [rows.tolist() for rows in mistakes.rows] == [[2], [3], [4], [1], [2, 3, 4, 5]]
