import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.naive_bayes import GaussianNB

from uniondet_d2 import UserError
from uniondet_d2.sports import SportClassifier, analyze, evaluate, storage, train
from uniondet_d2.sports.naming.classifier import Verdict, naive_bayes
from uniondet_d2.sports.naming.evaluation import Evaluation
from uniondet_d2.sports.naming.training import fit_linear, fit_membership

pytestmark = pytest.mark.usefixtures("networks")
TWO_SPORTS = {"Lawn Bowls": ("lawn_bowls", range(8)), "water-polo": ("water_polo", range(8))}


def test_naive_bayes_agrees_with_scikit_learn():
    rows, labels = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    reference = GaussianNB().fit(rows, labels)
    assert naive_bayes(rows, reference.theta_, reference.var_) == pytest.approx(reference.predict_proba(rows))


def test_margins_are_of_photos_left_out():
    # Noise in many dimensions fits any labels perfectly, and predicts none.
    noise, labels = np.random.default_rng(0).normal(size=(60, 500)), np.arange(60) % 3
    assert np.mean(fit_linear({"photo": noise}, labels, standardise=True)[1] > 0) < 0.6


def test_an_unsplit_folder_is_scored_on_the_photos_held_back(make_folder, tmp_path):
    folder = make_folder("sports", TWO_SPORTS)
    train(folder).save(tmp_path / "model")
    record = evaluate(folder, tmp_path / "model").to_record()
    assert (record["summary"]["accuracy"], record["photos"], record["skipped_training_photos"]) == (100, 4, 12)
    assert record["confusion"] == {"sports": ["lawn_bowls", "water_polo"], "counts": [[2, 0], [0, 2]]}
    with pytest.raises(UserError, match="not trained on"):
        evaluate(folder, train(folder, hold_out=False))


def test_a_copy_of_a_test_photo_is_not_trained_on(make_folder):
    parts = {"train": [0, 1, 2], "test": [2]}
    folder = make_folder("s", {f"{s}/{part}": (s, parts[part]) for s in ("squash", "water_polo") for part in parts})
    model = train(folder)
    assert (len(model.trained_on), len(evaluate(folder, model).verdicts)) == (4, 2)


def test_the_player_is_looked_at_only_where_the_scene_does_not_tell(make_folder):
    assert train(make_folder("clear", TWO_SPORTS)).blocks == ["photo"]
    alike = make_folder("alike", {"serve": ("squash", range(6)), "volley": ("squash", range(6, 12))})
    assert train(alike).blocks == ["photo", "player"]


def test_unknown_scenes_and_those_like_the_none_folder_get_no_sport(make_folder, paint):
    model = train(make_folder("sports", TWO_SPORTS))
    assert analyze(paint("water_polo", 99), model).sport == "water_polo"
    assert analyze(paint("squash", 99), model).sport is None
    wary = train(make_folder("sports", {"None": ("water_polo", [99])}))
    assert wary.sports == model.sports
    assert analyze(paint("water_polo", 99), wary).sport is None


def test_a_sport_of_alike_photos_sets_a_higher_bar():
    # Neighbours have cosine 0.8 in the first sport and 0.6 in the second.
    features = np.zeros((4, 384))
    features[:, :4] = [[1, 0, 0, 0], [0.8, 0.6, 0, 0], [0, 0, 1, 0], [0, 0, 0.6, 0.8]]
    model = SportClassifier("default", ["a", "b"], ["photo"], fit_membership(features, np.array([0, 0, 1, 1])), [])
    half_like = 0.5 * features[[0, 2]] + 0.75**0.5 * np.eye(384)[-1]
    assert model.recognises(half_like).tolist() == [False, True]


def test_the_paper_recipe_learns_and_is_saved(make_folder, paint, tmp_path):
    folder = make_folder("sports", {sport: (sport, range(2)) for sport in ("lawn_bowls", "water_polo")})
    train(folder, recipe="paper").save(tmp_path / "model")
    found = analyze(paint("water_polo", 9), tmp_path / "model")
    assert (found.sport, found.recipe) == ("water_polo", "paper")
    with pytest.raises(UserError, match="needs that recipe"):
        analyze(paint(), tmp_path / "model", recipe="default")


def test_figures_by_hand(tmp_path):
    truth = ["a", "a", "a", "b", "none", "none"]
    said = [("a", "a"), (None, "a"), ("b", "b"), ("b", "b"), (None, "a"), ("b", "b")]
    verdicts = [Verdict(sport, {closest: 1.0}) for sport, closest in said]
    record = Evaluation(["a", "b"], [(tmp_path, sport) for sport in truth], verdicts, 0).to_record()
    expected = {"accuracy": 75, "mean_class_accuracy": 250 / 3, "turned_away": 25, "none_turned_away": 50}
    assert record["summary"] == pytest.approx(expected)
    assert (record["per_class"]["b"], len(record["mistakes"])) == ({"accuracy": 100, "precision": 50, "photos": 1}, 2)


def test_bad_training_folders_are_named(make_folder):
    folder = make_folder("sports", {"squash": ("squash", range(3))})
    with pytest.raises(UserError, match="at least two sports"):
        train(folder)
    with pytest.raises(UserError, match="polo has one"):
        train(make_folder("sports", {"polo": ("water_polo", [0])}))
    (folder / "polo" / "broken.jpg").write_text("no photo")
    with pytest.raises(UserError, match=r"broken\.jpg"):
        train(folder)
    with pytest.raises(UserError, match="does not know squash"):
        evaluate(folder)


def test_bad_model_files_are_named(tmp_path, monkeypatch):
    SportClassifier.load().save(tmp_path / "good")
    (tmp_path / "short").write_bytes((tmp_path / "good").read_bytes()[:-9])
    save_file({"x": np.zeros(1)}, tmp_path / "foreign")
    shutil.copy(storage.SHIPPED / "sports_body.safetensors", tmp_path / "body")
    monkeypatch.setattr(storage, "FORMAT_VERSION", 2)
    causes = {
        "absent": "no such",
        "short": "cut short",
        "foreign": "other model",
        "body": "other model",
        "good": "format 1",
    }
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            SportClassifier.load(tmp_path / name)
