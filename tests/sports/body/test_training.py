import numpy as np
import pytest
import torch

from tests.sports.helpers import iou
from uniondet_d2.sports.body import training
from uniondet_d2.sports.body.head import BodyHead
from uniondet_d2.sports.body.people import LabelledPerson
from uniondet_d2.sports.scene import SceneReader


@pytest.fixture
def person(paint, figure):
    points = np.full((17, 2), np.nan)
    points[[0, 9]] = (60, 22), (91, 70)  # The nose and the left wrist.
    return LabelledPerson(1, paint(), np.array([25.0, 10, 95, 150]), figure, points)


@pytest.mark.parametrize(("view", "wrist"), [(0, 9), (1, 10)])
def test_a_views_key_points_lie_on_its_mask(networks, person, view, wrist):
    _, mask, points = training.training_view(person, view)
    assert points[:, 0].isfinite().nonzero().flatten().tolist() == [0, wrist]
    column, row = (points[wrist] * 7).long()
    assert mask[row, column] == 255


def test_a_head_learns_one_person_and_survives_saving(networks, person, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "NUM_COMPONENTS", 8)
    monkeypatch.setattr(training, "fit_whitening", lambda features: (torch.zeros(1536), torch.eye(1536, 8)))
    training.train_body_head([person], views=1, epochs=60).save(tmp_path / "head")
    reader = SceneReader()
    reader.head = BodyHead.load(tmp_path / "head")
    player = reader(person.photo).player(person.box)
    mask = player.silhouette(person.mask.shape)
    assert iou(mask, person.mask) > 0.6
    assert np.abs(player.key_points[[0, 9], :2] - person.key_points[[0, 9]]).max() < 12


def test_whitening_gives_unit_covariance(monkeypatch):
    monkeypatch.setattr(training, "NUM_COMPONENTS", 3)
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(400, 217, 5, generator=generator) @ torch.randn(5, 5, generator=generator) + 3
    mean, projection = training.fit_whitening(features)
    assert torch.allclose(torch.cov(((features - mean) @ projection).flatten(0, 1).T), torch.eye(3), atol=0.06)
