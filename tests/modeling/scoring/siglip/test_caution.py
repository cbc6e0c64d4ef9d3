import pytest
import torch

from uniondet_d2.modeling.appearance.phrases import Phrase
from uniondet_d2.modeling.scoring.siglip.caution import OnePosture, doubtful, weigh_people


def test_doubt_keeps_the_order_and_the_low_scores():
    scores = torch.linspace(0, 1, 101)
    lowered = doubtful(scores)
    assert lowered.max() < 0.5
    assert (lowered.diff() > 0).all()
    assert torch.equal(lowered[:40], scores[:40])


def test_a_person_who_was_not_looked_at_is_never_confident_and_never_a_label():
    arguments = torch.ones(1, 2, 1), torch.tensor([[0.8, 1.0]]), torch.tensor([[True, False]])
    assert weigh_people(*arguments, for_labels=False).flatten().tolist() == pytest.approx([0.8, 0.49])
    assert weigh_people(*arguments, for_labels=True).flatten().tolist() == [1, 0]


def test_postures_share_one_probability():
    rule = OnePosture([Phrase("sit"), Phrase("sit on", "bench"), Phrase("stand"), Phrase("read")])
    assert rule(torch.tensor([0.9, 0.3, 0.6, 0.9])).tolist() == pytest.approx([0.6, 0.2, 0.4, 0.9])
    assert rule(torch.tensor([0.9, 0.9, 0.1, 0.9])).tolist() == pytest.approx([0.9, 0.9, 0.1, 0.9])
    scores = rule(torch.rand(1000, 4, generator=torch.Generator().manual_seed(0)))
    assert (scores[:, :2].amax(1).minimum(scores[:, 2]) <= 0.5).all()


def test_a_list_without_postures_is_left_alone():
    assert OnePosture([Phrase("read"), Phrase("smoke")])(torch.ones(2)).tolist() == [1, 1]
