"""Matching a checkpoint's weights to a model, and refusing those that do not fit.

For prediction every weight must be there. Training may start from a plain detector, or from a model with another
vocabulary, whose rows for objects, actions and roles then carry over by name.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..errors import UserError, first_few
from ..structures import Vocabulary, name_key
from ..structures.coco import COCO_OBJECTS
from .checkpoints import PROBE_PREFIX, stored_vocabulary, upgrade_state
from .named_rows import carry_rows, row_kinds

if TYPE_CHECKING:
    from .meta_arch import UnionDet

_FPN = "network.detector.fpn."
_DETECTOR = "network.detector."
_HEAD = "network.head."
_SCORER = "network.scorer."
# A key belongs to the first part that it starts with. DETR's FPN counts apart from DETR, since it is trained.
_PARTS = (_FPN, _DETECTOR, _HEAD, PROBE_PREFIX, _SCORER)

logger = logging.getLogger(__name__)


def match_weights(model: "UnionDet", state: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], list[str]]:
    """Translate a state dict into the keys and rows of a model.

    Args:
        model: what is to be loaded. Its mode tells whether that is for training or for prediction.
        state: the state dict of a `UnionDet` or of a plain detector.

    Returns:
        The weights to load, and the model's keys that keep their starting values.

    Raises:
        UserError: if the weights do not fit.
    """
    state = upgrade_state(state)
    own = {key: value for key, value in model.state_dict().items() if key.startswith("network.")}
    stock_prefix = _DETECTOR + model.network.detector.stock_prefix
    given = {stock_prefix + key if stock_prefix + key in own else key: value for key, value in state.items()}
    source = _source_vocabulary(model, own, given)
    for key, kind in row_kinds(model).items():
        if key in given:
            given[key] = carry_rows(given[key], own[key], kind, source, model.weights_vocabulary)

    misshapen = [key for key in own if key in given and given[key].shape != own[key].shape]
    if misshapen:
        raise _misfit(f"{first_few(misshapen, 2)} differ in shape")
    missing = [key for key in own if key not in given]
    if len(missing) == len(own):
        raise _misfit("they share no layer")
    if model.training:
        _check_for_training(model, own, missing, source)
    else:
        _check_for_prediction(model, missing, [key for key in given if key.startswith("network.") and key not in own])
    return {key: value for key, value in given.items() if key in own}, missing


def known_entries(model: "UnionDet", state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Find what a model learns by loading a trained model's weights.

    Args:
        model: it has loaded them.
        state: the state dict of a `UnionDet`. A plain detector's gives nothing.

    Returns:
        For each of the model's keys that the state has, a mask of its shape. It is false in the rows of new names.
    """
    source = stored_vocabulary(state)
    if source is None:
        return {}
    state = upgrade_state(state)
    kinds = row_kinds(model)
    known = {}
    for key, own in model.state_dict().items():
        if key in kinds and key in state:
            stored = torch.ones(state[key].shape, dtype=torch.bool)
            fresh = torch.zeros(own.shape, dtype=torch.bool)
            known[key] = carry_rows(stored, fresh, kinds[key], source, model.weights_vocabulary)
        elif key in state:
            known[key] = torch.ones(own.shape, dtype=torch.bool)
    return known


def _source_vocabulary(model: "UnionDet", own: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> Vocabulary:
    """The names of the given weights' rows."""
    source = stored_vocabulary(given)
    if source is not None:
        if source != model.weights_vocabulary and not model.training:
            if model.network.scorer.weights_vocabulary is not None:
                raise _misfit("typed actions and HICO-DET's need the pairing prior, so leave MODEL.WEIGHTS as it is")
            raise UserError("the weights are for other classes or actions: leave MODEL.UNIONDET.VOCABULARY empty")
        return source
    # Interaction weights without their vocabulary cannot be matched to any names.
    if any(key.startswith((_HEAD, _SCORER)) for key in given):
        raise UserError("the weights are for other classes or actions: build the model with them as MODEL.WEIGHTS")
    # A plain detector's checkpoint names no classes. If it has 80 they are COCO's, and otherwise the model's own.
    has_80_classes = all(
        len(given[key]) * len(model.vocabulary.objects) == len(own[key]) * len(COCO_OBJECTS)
        for key in row_kinds(model)
        if key in given
    )
    return Vocabulary(COCO_OBJECTS, (), ()) if has_80_classes else replace(model.vocabulary, actions=(), roles=())


def _check_for_prediction(model: "UnionDet", missing: list[str], unexpected: list[str]) -> None:
    if missing:
        raise _misfit(f"they lack {first_few(missing, 2)}; a plain detector's weights need training first")
    if model.network.head is None:
        # The papers' scorers learn nothing from the head, so a trained model may run with its head switched off.
        unexpected = [key for key in unexpected if not key.startswith((_FPN, _HEAD))]
    if unexpected:
        raise _misfit(f"the model has no {first_few(unexpected, 2)}")


def _check_for_training(model: "UnionDet", own: Mapping[str, Tensor], missing: list[str], source: Vocabulary) -> None:
    """A part may be absent as a whole and start untrained. Half of one means that the config is another model's."""
    detector = model.network.detector
    for part in _PARTS:
        keys = {key for key in own if _part_of(key) == part}
        # A plain detector's checkpoint has no loss normaliser, and needs none.
        absent = [key for key in missing if key in keys and not key.endswith("positives.average")]
        if not absent:
            continue
        if part == _DETECTOR and detector.frozen:
            raise _misfit(f"the frozen detector needs {first_few(absent, 2)}")
        if part != _DETECTOR and keys - set(missing):
            raise _misfit(f"they hold only some of {part}*, without {first_few(absent, 2)}")
        logger.info("%d tensors of %s* start untrained", len(absent), part)

    new = [name for name in model.vocabulary.interacting_objects if name_key(name) not in source.keys["objects"]]
    if new and detector.frozen and not detector.pretrained_prefixes:
        raise UserError(f"the frozen detector does not know {first_few(new)}: set MODEL.UNIONDET.DETECTOR.FREEZE False")


def _part_of(key: str) -> str:
    return next(part for part in _PARTS if key.startswith(part))


def _misfit(cause: str) -> UserError:
    return UserError(f"the weights do not fit the model of this config: {cause}")
