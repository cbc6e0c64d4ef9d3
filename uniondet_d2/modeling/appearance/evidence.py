"""By how much a person's crop fits each phrase better than the phrase's rivals.

SigLIP's logit by itself says little, since some crops fit every sentence well and others none. What counts is
whether any other description of the person fits better.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .phrases import Phrase, general_rivals
from .sentences import SentenceEncoder

TEMPERATURE = 2.0
"""The rivals' logits are pooled by a soft maximum at this temperature. At 1 the best rival alone would decide, and an
action would be missed whenever the person also does something more striking."""
SYNONYM_SIMILARITY = 0.8
"""A sentence that is this like a phrase says the same, and is no rival of it. The measure is the cosine of their
embeddings, once the mean of the general rivals, which is what all captions of people share, has been taken off."""

# The weights of the rivals in the soft maximum. A phrase's own rivals have a weight of 1.
GENERAL_RIVAL_WEIGHT = 0.03
"""There are some 800 of them, so that several fit any crop by chance."""
LISTED_RIVAL_WEIGHT = 0.6
"""That of the other phrases of the same list. Whoever lists an action expects to meet it."""


class PhraseEvidence(nn.Module):
    """Holds the embeddings of F phrases and of their rivals. It learns nothing.

    Args:
        phrases: what is looked for.
        encoder: embeds the sentences.
        listed_compete: whether the phrases are rivals of each other, beyond being among the general ones.

    Attributes:
        sentences: (K, E) the unit vectors of the general rivals, and then of every other sentence that is needed.
    """

    def __init__(self, phrases: Sequence[Phrase], encoder: SentenceEncoder, *, listed_compete: bool) -> None:
        super().__init__()
        general = general_rivals()
        own_rivals = [sentence for phrase in phrases for sentence in phrase.own_rivals]
        sentences = dict.fromkeys([*general, *(phrase.sentence for phrase in phrases), *own_rivals])
        positions = {sentence: position for position, sentence in enumerate(sentences)}
        embeddings = encoder(list(sentences))
        targets = torch.tensor([positions[phrase.sentence] for phrase in phrases])

        weights = torch.zeros(len(phrases), len(sentences))
        weights[:, : len(general)] = GENERAL_RIVAL_WEIGHT
        if listed_compete:
            activities = [positions[phrase.sentence] for phrase in phrases if not phrase.own_rivals]
            weights[:, activities] = LISTED_RIVAL_WEIGHT
        distinctive = F.normalize(embeddings - embeddings[: len(general)].mean(0), dim=-1)
        weights *= distinctive[targets] @ distinctive.T < SYNONYM_SIMILARITY
        for row, phrase in zip(weights, phrases, strict=True):
            if phrase.own_rivals:
                row.zero_()
                row[[positions[sentence] for sentence in phrase.own_rivals]] = 1

        self.logit_scale = encoder.logit_scale
        self.register_buffer("sentences", embeddings, persistent=False)
        self.register_buffer("targets", targets, persistent=False)
        self.register_buffer("rival_weights", weights, persistent=False)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Compare crops with the phrases.

        Args:
            embeddings: (..., E) unit vectors.

        Returns:
            (..., F) each phrase's logit, less the soft maximum of its rivals' logits. Near 0 it is undecided.
        """
        logits = self.logit_scale * embeddings @ self.sentences.T
        logits = logits - logits.amax(-1, keepdim=True)  # This changes no difference, and keeps the powers finite.
        rival_odds = (logits / TEMPERATURE).exp() @ self.rival_weights.T
        return logits[..., self.targets] - TEMPERATURE * rival_odds.log()
