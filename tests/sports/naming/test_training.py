import numpy as np
import pytest

from tests.sports.helpers import TWO_SPORTS
from uniondet_d2 import UserError
from uniondet_d2.sports import analyze, evaluate, train
from uniondet_d2.sports.naming.training import fit_linear

pytestmark = pytest.mark.usefixtures("networks")


def test_margins_are_of_photos_left_out():
    # Noise in many dimensions fits any labels perfectly, and predicts none.
    noise = np.random.default_rng(0).normal(size=(60, 500))
    labels = np.arange(60) % 3
    assert np.mean(fit_linear({"photo": noise}, labels, standardise=True)[1] > 0) < 0.6


def test_a_copy_of_a_test_photo_is_not_trained_on(make_folder):
    parts = {"train": [0, 1, 2], "test": [2]}
    for sport in ("squash", "water_polo"):
        folder = make_folder("sports", {f"{sport}/{part}": (sport, seeds) for part, seeds in parts.items()})
    model = train(folder)
    assert (len(model.trained_on), len(evaluate(folder, model).verdicts)) == (4, 2)


def test_the_player_is_looked_at_only_where_the_scene_does_not_tell(make_folder):
    assert train(make_folder("clear", TWO_SPORTS)).blocks == ["photo"]
    alike = make_folder("alike", {"serve": ("squash", range(6)), "volley": ("squash", range(6, 12))})
    assert train(alike).blocks == ["photo", "player"]


def test_the_paper_recipe_learns_and_is_saved(make_folder, paint, tmp_path):
    folder = make_folder("sports", {sport: (sport, range(2)) for sport in ("lawn_bowls", "water_polo")})
    train(folder, recipe="paper").save(tmp_path / "model")
    found = analyze(paint("water_polo", 9), tmp_path / "model")
    assert (found.sport, found.recipe) == ("water_polo", "paper")
    with pytest.raises(UserError, match="needs that recipe"):
        analyze(paint(), tmp_path / "model", recipe="default")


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
