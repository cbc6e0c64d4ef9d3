"""The default scorer: the learned one, except that SigLIP and the layout prior together judge each person's actions."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from ....errors import UserError
from ....structures import Vocabulary
from ....structures.tensors import Detections, Regions, take
from ...appearance.evidence import PhraseEvidence
from ...appearance.person_encoder import Look, PersonEncoder, passed_over
from ...appearance.phrases import Phrase
from ...appearance.sentences import SentenceEncoder
from ...named_rows import by_name
from ..base import SCORER_REGISTRY, PairScores
from ..compatibility import best_of_each_action
from ..learned.role_refiner import zeroed
from ..learned.scorer import LearnedScorer
from .caution import OnePosture, doubtful, weigh_people

INITIAL_PRIOR_WEIGHT = 0.75
INITIAL_EVIDENCE_WEIGHT = 0.5
SURE_PROBABILITY = 0.8
"""From here on, an action such as "ride" is no guess, and may be confident though its object is not."""


class ActionProbe(nn.Module):
    """A logistic regression of each action on the layout prior's logit, SigLIP's evidence and its embedding.

    training/action_probe.py fits it. Until then the embedding has no weight, and so the actions' names decide.

    Args:
        vocabulary: the actions.
        encoder: embeds their sentences.
    """

    def __init__(self, vocabulary: Vocabulary, encoder: SentenceEncoder) -> None:
        super().__init__()
        action_count = len(vocabulary.actions)
        self.evidence = PhraseEvidence([Phrase(action) for action in vocabulary.actions], encoder, listed_compete=False)
        self.linear = by_name(zeroed(nn.Linear(self.evidence.sentences.shape[1], action_count)), "actions")
        self.prior_weight = nn.Parameter(torch.full((action_count,), INITIAL_PRIOR_WEIGHT))
        self.evidence_weight = nn.Parameter(torch.full((action_count,), INITIAL_EVIDENCE_WEIGHT))
        by_name(self, "actions")
        self.requires_grad_(False)
        # Embeddings of two SigLIP models have nothing in common, so the weights remember theirs.
        signature = torch.tensor(list(bytes.fromhex(encoder.signature)), dtype=torch.uint8)
        self.register_buffer("siglip_signature", signature)
        self.register_load_state_dict_pre_hook(_require_same_siglip)

    def forward(self, prior_logits: Tensor, embeddings: Tensor) -> Tensor:
        """Return the actions' logits (..., A), from the `prior_logits` (..., A) and the `embeddings` (..., E)."""
        evidence = self.evidence(embeddings)
        return self.prior_weight * prior_logits + self.evidence_weight * evidence + self.linear(embeddings)


def _require_same_siglip(probe: ActionProbe, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    if not torch.equal(state[f"{prefix}siglip_signature"].cpu(), probe.siglip_signature.cpu()):
        raise UserError("the weights were fitted with another SigLIP than MODEL.UNIONDET.SIGLIP.SOURCE")


@SCORER_REGISTRY.register()
class SiglipScorer(LearnedScorer):
    """Replaces the learned scorer's action logits by the probe's, for each person whom SigLIP looks at.

    It inherits the losses, which do not reach the probe. So its checkpoints also hold a whole one-pass model.

    Args:
        vocabulary: the object classes, actions and roles.
        person_encoder: embeds the people's crops.
        probe: judges them.
        for_labels: as the comment on MODEL.UNIONDET.SIGLIP.FOR_LABELS says.
        **options: the other arguments of `LearnedScorer`.
    """

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        person_encoder: PersonEncoder,
        probe: ActionProbe,
        for_labels: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(vocabulary=vocabulary, **options)
        self.person_encoder = person_encoder
        self.probe = probe
        self.for_labels = for_labels
        self.one_posture = OnePosture([Phrase(action) for action in vocabulary.actions])
        needed = [_probability_needed_alone(vocabulary, action) for action in range(len(vocabulary.actions))]
        self.register_buffer("needed_alone", torch.tensor(needed), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        """See `LearnedScorer.from_config`. It also reads MODEL.UNIONDET.SIGLIP, and may download SigLIP."""
        return super().from_config(cfg, vocabulary, feature_size) | {
            "person_encoder": PersonEncoder(cfg),
            "probe": ActionProbe(vocabulary, SentenceEncoder(cfg)),
            "for_labels": cfg.MODEL.UNIONDET.SIGLIP.FOR_LABELS,
        }

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None, look: Look) -> PairScores:  # type: ignore[override]
        """See `PairScorer.forward`, and `PairScorer.person_encoder` for `look`."""
        layout = self.prior(detections, people)
        one_pass_logits, choice_logits = self.logits(detections, people, regions, layout)
        confidences = self.person_check.confidences(detections, people)
        appearance = look(take(detections.boxes, people), confidences)

        probe_logits = self.probe(layout.action_logits, appearance.embeddings)
        probabilities = torch.where(appearance.seen[..., None], probe_logits, one_pass_logits).sigmoid()
        probabilities = self.one_posture(probabilities)
        actions = weigh_people(probabilities, confidences, appearance.seen, self.for_labels)
        roles = actions[:, :, None, self.role_actions] * choice_logits.sigmoid()
        scores = PairScores(actions, roles, passed_over(confidences, appearance.seen))
        if self.for_labels or not len(self.role_actions):
            return scores
        return self._doubt_missing_objects(scores, probabilities < self.needed_alone)

    def _doubt_missing_objects(self, scores: PairScores, is_guess: Tensor) -> PairScores:
        """Where an action `is_guess` (B, P, A), make it no more confident without an object than with its best one."""
        with_object = scores.roles[:, :, :-1]
        without_object = scores.roles[:, :, -1:]
        best_with_object = best_of_each_action(with_object.amax(2), self.role_actions, len(self.needed_alone))
        actions = torch.where(is_guess, torch.maximum(best_with_object, doubtful(scores.actions)), scores.actions)
        without_object = torch.where(is_guess[:, :, None, self.role_actions], doubtful(without_object), without_object)
        return PairScores(actions, torch.cat([with_object, without_object], dim=2), scores.left_out)


def _probability_needed_alone(vocabulary: Vocabulary, action: int) -> float:
    """How probable an action must be to stand without an object."""
    roles = [vocabulary.roles[role] for role in vocabulary.roles_of[action]]
    if roles and not any(role.objects for role in roles):
        return float("inf")  # An action that takes any object, such as "hold", says nothing without one.
    return SURE_PROBABILITY if roles and Phrase(vocabulary.actions[action]).needs_object else 0.0
