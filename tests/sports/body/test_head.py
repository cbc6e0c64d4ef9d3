import numpy as np
import pytest
import torch

from uniondet_d2.sports.body import training as body_training
from uniondet_d2.sports.body.head import BodyHead, count_votes
from uniondet_d2.sports.body.people import LabelledPerson
from uniondet_d2.sports.scene import SceneReader


def test_votes_go_to_the_denser_place_but_wrists_keep_apart():
    places, chances = torch.full((17, 30, 2), 50.0), torch.full((17, 31), 1e-9)
    places[:, :3] = torch.tensor([[1.0, 1.0], [8.0, 2.0], [8.0, 2.0]])
    chances[:, :4] = torch.tensor([0.2, 0.3, 0.25, 0.25])
    chances[10, :4] = torch.tensor([0.0, 0.1, 0.45, 0.45])
    points, scores = count_votes(chances.log(), places)
    nose_and_wrists = torch.column_stack([points, scores])[[0, 9, 10]].numpy()
    assert nose_and_wrists == pytest.approx(np.array([[8, 2, 0.5], [1, 1, 0.3], [8, 2, 0.9]]), abs=1e-4)


@pytest.fixture
def person(paint, figure):
    points = np.full((17, 2), np.nan)
    points[[0, 9]] = (60, 22), (91, 70)  # The nose and the left wrist.
    return LabelledPerson(1, paint(), np.array([25.0, 10, 95, 150]), figure, points)


@pytest.mark.parametrize(("view", "wrist"), [(0, 9), (1, 10)])
def test_a_views_key_points_lie_on_its_mask(networks, person, view, wrist):
    _, mask, points = body_training.training_view(person, view)
    assert points[:, 0].isfinite().nonzero().flatten().tolist() == [0, wrist]
    column, row = (points[wrist] * 7).long()
    assert mask[row, column] == 255


def test_a_head_learns_one_person_and_survives_saving(networks, person, tmp_path, monkeypatch):
    monkeypatch.setattr(body_training, "COMPONENTS", 8)
    monkeypatch.setattr(body_training, "whitening", lambda features: (torch.zeros(1536), torch.eye(1536, 8)))
    body_training.train_body_head([person], views=1, epochs=60).save(tmp_path / "head")
    reader = SceneReader()
    reader.head = BodyHead.load(tmp_path / "head")
    player = reader(person.photo).player(person.box)
    mask = player.silhouette(person.mask.shape)
    assert (mask & person.mask).sum() / (mask | person.mask).sum() > 0.6
    assert np.abs(player.key_points[[0, 9], :2] - person.key_points[[0, 9]]).max() < 12


def test_whitening_gives_unit_covariance(monkeypatch):
    monkeypatch.setattr(body_training, "COMPONENTS", 3)
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(400, 217, 5, generator=generator) @ torch.randn(5, 5, generator=generator) + 3
    mean, whiten = body_training.whitening(features)
    assert torch.allclose(torch.cov(((features - mean) @ whiten).flatten(0, 1).T), torch.eye(3), atol=0.06)
