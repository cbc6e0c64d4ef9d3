"""Scoring actions by their names: SigLIP says what a person does, and the pairing prior says with which box."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from ....data.vocabularies.hico import HICO_VOCABULARY
from ....data.vocabularies.pairing import ANY_VERB, NO_INTERACTION, PAIRING_VOCABULARY
from ....structures import Vocabulary, name_key
from ....structures.tensors import Detections, Regions, take
from ...appearance.evidence import PhraseEvidence
from ...appearance.person_encoder import Look, PersonEncoder, passed_over
from ...appearance.sentences import SentenceEncoder
from ..base import SCORER_REGISTRY, PairScorer, PairScores
from ..compatibility import best_of_each_action
from ..learned.layout_prior import LayoutPrior
from ..learned.person_check import PersonCheck
from .caution import OnePosture, weigh_people
from .phrase_columns import PhraseColumns

PAIRING_FLOOR = 0.01
"""Added to a pair's probability before its logarithm is taken. So SigLIP can outweigh an object that was missed."""
MIN_BOX_PAIRING = 0.05
"""Where a role is optional and no detection reaches this probability, the object is named without a box."""
UNSEEN_EVIDENCE = -4.0
"""What stands in for SigLIP's evidence on a person who is not looked at. Most actions that are false get less."""
_MIN_PAIRING = 1e-6  # It keeps a division by 0 away.


def mix_terms(evidence: Tensor, pairing: Tensor, detectable: Tensor) -> Tensor:
    """Gather what a phrase's logit is a weighted sum of.

    Args:
        evidence: (..., F) from `PhraseEvidence`.
        pairing: (..., F) the pairing prior's probability for the best detection of the phrase's object.
        detectable: (F,) whether the phrase has an object that the detector knows.

    Returns:
        (..., F, 3): the evidence, the logarithm of the pairing where there is one, and 1 for the bias.
    """
    return torch.stack([evidence, detectable * (pairing + PAIRING_FLOOR).log(), torch.ones_like(evidence)], dim=-1)


@SCORER_REGISTRY.register()
class PhraseScorer(PairScorer):
    """Scores each action with each of its objects as a phrase, for any vocabulary. It has no losses.

    Its weights do not depend on that vocabulary. They are the pairing prior, a person check, and three numbers that all
    phrases share. tools/fit_pairing.py fits them.

    Args:
        vocabulary: what is scored. Its objects start with COCO's 80 in their order.
        person_encoder: embeds the people's crops.
        sentence_encoder: embeds the phrases.
        for_labels: as the comment on MODEL.UNIONDET.SIGLIP.FOR_LABELS says.

    Attributes:
        knows_verbs: whether the vocabulary is HICO-DET's, so that the prior pairs each verb in its own way. Any other
            vocabulary's verbs are all paired alike.
        mix: (2, 3) the weights of `mix_terms`: first for other verbs, and then for HICO-DET's.
    """

    weights_vocabulary = PAIRING_VOCABULARY

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        person_encoder: PersonEncoder,
        sentence_encoder: SentenceEncoder,
        for_labels: bool = False,
    ) -> None:
        super().__init__()
        self.columns = PhraseColumns(vocabulary)
        self.person_encoder = person_encoder
        self.for_labels = for_labels
        self.knows_verbs = vocabulary == HICO_VOCABULARY
        phrases = self.columns.phrases
        # HICO-DET's classes are the general rivals already.
        self.evidence = PhraseEvidence(phrases, sentence_encoder, listed_compete=not self.knows_verbs)
        self.one_posture = OnePosture(phrases)
        self.prior = LayoutPrior(PAIRING_VOCABULARY)
        self.person_check = PersonCheck(vocabulary.person)
        self.mix = nn.Parameter(torch.zeros(2, 3))

        verbs = [phrase.action if self.knows_verbs else ANY_VERB for phrase in phrases]
        self.register_buffer("verbs", torch.tensor([*map(PAIRING_VOCABULARY.role_index, verbs)]), persistent=False)
        is_idle = [name_key(phrase.action) == NO_INTERACTION for phrase in phrases]
        self.register_buffer("is_idle", torch.tensor(is_idle), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        """See `SCORER_REGISTRY`. It reads MODEL.UNIONDET.SIGLIP, and may download SigLIP."""
        return {
            "vocabulary": vocabulary,
            "person_encoder": PersonEncoder(cfg),
            "sentence_encoder": SentenceEncoder(cfg),
            "for_labels": cfg.MODEL.UNIONDET.SIGLIP.FOR_LABELS,
        }

    def pairing(self, detections: Detections, people: Tensor) -> Tensor:
        """Ask the pairing prior.

        Args:
            detections: N for each photo.
            people: (B, P) indices into the detections.

        Returns:
            (B, P, N, V) the probability, by the layout alone, that the person does each of the prior's verbs with the
            detection.
        """
        layout = self.prior(detections, people)
        choices = self.prior.choice(layout.role_logits, detections, people)[:, :, :-1].sigmoid()
        # Each of the prior's verbs has one role, with the same index.
        return layout.action_logits.sigmoid()[:, :, None] * choices

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None, look: Look) -> PairScores:  # type: ignore[override]
        """See `PairScorer.forward`, and `PairScorer.person_encoder` for `look`. The roles are `columns`' phrases."""
        confidences = self.person_check.confidences(detections, people)
        appearance = look(take(detections.boxes, people), confidences)
        evidence = torch.where(appearance.seen[..., None], self.evidence(appearance.embeddings), UNSEEN_EVIDENCE)
        pairing = self.pairing(detections, people)[..., self.verbs] * self.columns(detections, people)[:, :, :-1]
        best_pairing = pairing.amax(2)
        terms = mix_terms(evidence, best_pairing, self.columns.detectable)
        probabilities = self.one_posture((terms @ self.mix[int(self.knows_verbs)]).sigmoid())

        # A phrase's probability goes whole to its best box, or to no box. Worse boxes get a share that falls quickly.
        least_pairing = torch.where(self.columns.optional, MIN_BOX_PAIRING, _MIN_PAIRING)
        shares = (pairing / torch.maximum(best_pairing, least_pairing)[:, :, None]).square()
        with_box = probabilities[:, :, None] * shares
        without_box = probabilities * (best_pairing < least_pairing) * self.columns.optional
        # That nothing happens between a person and an object is the prior's word, less whatever does happen.
        best_real_verb = (with_box * ~self.is_idle).amax(-1, keepdim=True)
        with_box = torch.where(self.is_idle, pairing * (1 - best_real_verb), with_box)

        rows = torch.cat([with_box, without_box[:, :, None]], dim=2)
        rows = weigh_people(rows.flatten(2), confidences, appearance.seen, self.for_labels).reshape(rows.shape)
        actions = best_of_each_action(rows.amax(2), self.columns.role_actions, len(self.columns.has_own_row))
        return PairScores(actions, rows, passed_over(confidences, appearance.seen))
