import math

import pytest
import torch
from torch.nn import functional as F

from uniondet_d2.modeling.appearance.evidence import PhraseEvidence
from uniondet_d2.modeling.appearance.phrases import Phrase, general_rivals

RIVALS = len(general_rivals())
SMOKE, PUFF, FISH, SIT = map(Phrase, ("smoke", "puff", "fish", "sit"))


class OrthogonalEncoder:
    """Each sentence has an axis of its own, but puffing shares that of smoking."""

    logit_scale = 10.0

    def __init__(self):
        self.axes = {}

    def __call__(self, sentences):
        axes = [self.axes.setdefault(text.replace("puffing", "smoking"), len(self.axes)) for text in sentences]
        return F.one_hot(torch.tensor(axes), 1000).float()


def evidence(phrases, shown, listed_compete=True):
    encoder = OrthogonalEncoder()
    module = PhraseEvidence(phrases, encoder, listed_compete=listed_compete)
    return module(encoder([shown])[0]).tolist()


def test_hand_worked_evidence():
    # The crop has a logit of 10 for smoking and of 0 for all else. The temperature is 2.
    smoke, fish = evidence([SMOKE, FISH], SMOKE.sentence)
    assert smoke == pytest.approx(10 - 2 * math.log(0.03 * RIVALS + 0.6), abs=1e-4)
    assert fish == pytest.approx(0 - 2 * math.log(0.03 * RIVALS + 0.6 * math.exp(5)), abs=1e-4)
    _, fish = evidence([SMOKE, FISH], SMOKE.sentence, listed_compete=False)
    assert fish == pytest.approx(-2 * math.log(0.03 * RIVALS), abs=1e-4)


def test_a_synonym_is_no_rival():
    assert evidence([SMOKE, PUFF], SMOKE.sentence) == pytest.approx(2 * evidence([SMOKE], SMOKE.sentence))


def test_a_posture_and_an_activity_do_not_compete():
    _, sit = evidence([SMOKE, SIT], SMOKE.sentence)
    assert sit == pytest.approx(-2 * math.log(4), abs=1e-4)  # It ties with the four other postures.
    assert evidence([SMOKE, SIT], SIT.sentence)[0] == pytest.approx(evidence([SMOKE], SIT.sentence)[0])
