import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.sports.helpers import iou
from uniondet_d2.sports import SportsAnalyzer, analyze
from uniondet_d2.sports.body.key_points import key_point_accuracy
from uniondet_d2.sports.body.people import read_people


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (200, 150)])
@pytest.mark.parametrize("people", [0, 1])
def test_blank_photos_of_any_shape(networks, detections, recipe, shape, people):
    detections[:] = [("person", 0.9, [0, 0, *shape[::-1]])] * people
    analysis = analyze(np.zeros((*shape, 3), np.uint8), recipe=recipe)
    assert (analysis.sport, len(analysis.players), analysis.co_occurrences) == (None, people, [])
    assert json.loads(json.dumps(analysis.to_record(), allow_nan=False))["height"] == shape[0]
    assert analysis.draw().any()


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, uniondet_d2.sports; print(sorted({'sklearn', 'skimage', 'transformers'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_shipped_models_on_real_photos(datasets):
    if not ((datasets / "pami09").is_dir() and (datasets / "people").is_dir()):
        pytest.skip("pami09 or people is absent")
    analyzer = SportsAnalyzer(max_players=1)
    assert analyzer(next(datasets.glob("pami09/cricket_bowling/test/image01.*"))).sport == "cricket_bowling"
    truth = cv2.imread(str(datasets / "pami09/tennis_forehand/silh/sil04.png"), 0) > 127
    mask = analyzer(next(datasets.glob("pami09/tennis_forehand/train/image04.*"))).players[0].silhouette(truth.shape)
    assert iou(mask, truth) > 0.75

    people = read_people(datasets / "people/keypoints_val.json", datasets / "people/photos")
    people = [next(people) for _ in range(6)]
    found = [analyzer.reader(person.photo).player(person.box).key_points[:, :2] for person in people]
    assert key_point_accuracy(np.array(found), np.array([person.key_points for person in people])) > 55
    assert analyzer(people[0].photo).sport is None
