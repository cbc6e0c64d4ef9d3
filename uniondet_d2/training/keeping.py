"""Keeping what a model knew when it is trained further.

A few hundred photos can undo what thousands have taught. So after each step, the weights that came from a trained model
are pulled back towards their loaded values (L2-SP, Li et al., 2018). The pull cancels what only single photos ask for,
and yields to what the new photos agree on. The rows for new actions, roles and objects learn freely.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from detectron2.engine import HookBase
from torch import Tensor

from ..modeling import UnionDet
from ..modeling.named_rows import row_kinds

PRIOR_PREFIX = "network.scorer.prior."
# The other layers were trained on what these give, so their known values do not change at all.
_FIXED_PREFIXES = (PRIOR_PREFIX, "network.scorer.mean_person")
# A label speaks for its own action's row at once. It takes this many photos to move the other weights as freely.
_PHOTOS_FOR_SHARED_WEIGHTS = 10_000


class KeepKnown(HookBase):
    """Pulls the known weights back after each step. It does nothing until `remember` is called.

    Args:
        model: what is being trained.
    """

    def __init__(self, model: UnionDet) -> None:
        self._weights = dict(model.named_parameters()) | dict(model.named_buffers())
        self._action_rows = {key for key, kind in row_kinds(model).items() if kind == "actions"}
        self._decays: dict[str, float] = {}
        # The loaded value of each known entry, and NaN for the others.
        self._loaded: dict[str, Tensor] = {}

    def remember(self, known: Mapping[str, Tensor], strength: float, photo_count: int) -> None:
        """Take the present weights as those to keep.

        Args:
            known: the result of `known_entries`.
            strength: the value of SOLVER.KEEP_KNOWN.
            photo_count: how many photos are trained on. What they agree on by chance shrinks with its square root.
        """
        decay = strength / math.sqrt(max(1, photo_count))
        shared_decay = decay * math.sqrt(max(1, _PHOTOS_FOR_SHARED_WEIGHTS / max(1, photo_count)))
        self._loaded = {
            key: weight.detach().where(known[key].to(weight.device), torch.nan)
            for key, weight in self._weights.items()
            if key in known and (weight.requires_grad or key.startswith(_FIXED_PREFIXES))
        }
        self._decays = {key: decay if key in self._action_rows else shared_decay for key in self._loaded}

    def after_step(self) -> None:
        """Pull the weights back by as much as a weight decay would."""
        self.pull_back(self.trainer.optimizer.param_groups[0]["lr"])

    @torch.no_grad()
    def pull_back(self, learning_rate: float = 0.0) -> None:
        """Undo a part of each known entry's change after a step at this `learning_rate`, and all of it in the prior."""
        for key, loaded in self._loaded.items():
            pull = learning_rate * self._decays[key]
            share = 1.0 if key.startswith(_FIXED_PREFIXES) else pull / (1 + pull)
            weight = self._weights[key]
            weight.lerp_(weight.where(loaded.isnan(), loaded), share)

    def state_dict(self) -> dict[str, Any]:
        """Return what a resumed run needs to pull in the same way."""
        return {"decays": self._decays, "loaded": self._loaded} if self._loaded else {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore a `state` that `state_dict` returned."""
        self._decays = state["decays"]
        self._loaded = {key: value.to(self._weights[key].device, copy=True) for key, value in state["loaded"].items()}
