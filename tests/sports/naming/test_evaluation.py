import pytest

from tests.sports.helpers import TWO_SPORTS
from uniondet_d2 import UserError
from uniondet_d2.sports import evaluate, train
from uniondet_d2.sports.naming.classifier import Verdict
from uniondet_d2.sports.naming.evaluation import Evaluation

pytestmark = pytest.mark.usefixtures("networks")


def test_an_unsplit_folder_is_scored_on_the_photos_held_back(make_folder, tmp_path):
    folder = make_folder("sports", TWO_SPORTS)
    train(folder).save(tmp_path / "model")
    record = evaluate(folder, tmp_path / "model").to_record()
    assert (record["summary"]["accuracy"], record["photos"], record["skipped_training_photos"]) == (100, 4, 12)
    assert record["confusion"] == {"sports": ["lawn_bowls", "water_polo"], "counts": [[2, 0], [0, 2]]}
    with pytest.raises(UserError, match="not trained on"):
        evaluate(folder, train(folder, hold_out=False))


def test_figures_by_hand(tmp_path):
    truth = ["a", "a", "a", "b", "none", "none"]
    said = [("a", "a"), (None, "a"), ("b", "b"), ("b", "b"), (None, "a"), ("b", "b")]
    verdicts = [Verdict(sport, {closest: 1.0}) for sport, closest in said]
    record = Evaluation(["a", "b"], [(tmp_path, sport) for sport in truth], verdicts, 0).to_record()
    expected = {"accuracy": 75, "mean_class_accuracy": 250 / 3, "turned_away": 25, "none_turned_away": 50}
    assert record["summary"] == pytest.approx(expected)
    assert (record["per_class"]["b"], len(record["mistakes"])) == ({"accuracy": 100, "precision": 50, "photos": 1}, 2)
