import numpy as np
import pytest

from tests.sports.helpers import TWO_SPORTS
from uniondet_d2.sports import SportClassifier, analyze, train
from uniondet_d2.sports.naming.training import fit_membership

pytestmark = pytest.mark.usefixtures("networks")


def test_unknown_scenes_and_those_like_the_none_folder_get_no_sport(make_folder, paint):
    model = train(make_folder("sports", TWO_SPORTS))
    assert analyze(paint("water_polo", 99), model).sport == "water_polo"
    assert analyze(paint("squash", 99), model).sport is None
    with_none = train(make_folder("sports", {"None": ("water_polo", [99])}))
    assert with_none.sports == model.sports
    assert analyze(paint("water_polo", 99), with_none).sport is None


def test_a_sport_of_alike_photos_sets_a_higher_threshold():
    # Neighbours have cosine 0.8 in the first sport and 0.6 in the second.
    features = np.zeros((4, 384))
    features[:, :4] = [[1, 0, 0, 0], [0.8, 0.6, 0, 0], [0, 0, 1, 0], [0, 0, 0.6, 0.8]]
    model = SportClassifier("default", ["a", "b"], ["photo"], fit_membership(features, np.array([0, 0, 1, 1])), [])
    half_like = 0.5 * features[[0, 2]] + 0.75**0.5 * np.eye(384)[-1]
    assert model.recognises(half_like).tolist() == [False, True]
