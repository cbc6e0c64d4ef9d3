"""What a checkpoint holds besides weights, and whether its weights fit a model."""

import logging
import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from detectron2.utils.file_io import PathManager
from torch import Tensor, nn

from ..errors import UserError, first_few
from ..structures import Vocabulary
from ..structures.coco import COCO_OBJECTS
from .named_rows import carry_rows, row_kinds

FORMAT_VERSION = 1
_PARTS = _FPN, _DETECTOR, _HEAD, _SCORER = (
    "network.detector.fpn.",
    "network.detector.",
    "network.head.",
    "network.scorer.",
)

logger = logging.getLogger(__name__)


def stamp(vocabulary: Vocabulary) -> dict[str, Tensor]:
    """The state-dict entries that are no weights. They are tensors, as detectron2's checkpointer demands."""
    text = torch.frombuffer(bytearray(vocabulary.to_json().encode()), dtype=torch.uint8)
    return {"format_version": torch.tensor(FORMAT_VERSION), "vocabulary": text}


def stamped_vocabulary(state: Mapping[str, Tensor]) -> Vocabulary | None:
    if (version := int(state.get("format_version", FORMAT_VERSION))) > FORMAT_VERSION:
        raise UserError(f"the checkpoint has format version {version}, from a newer release: upgrade uniondet_d2")
    return Vocabulary.from_json(state["vocabulary"].cpu().numpy().tobytes().decode()) if "vocabulary" in state else None


def local_weights(path: str) -> str:
    """The file that MODEL.WEIGHTS names, downloaded if need be."""
    try:
        local = PathManager.get_local_path(path)
    except OSError as error:
        raise UserError(f"cannot download {path} ({error}); set MODEL.WEIGHTS to a local copy") from error
    if not Path(local).is_file():
        raise UserError(f"{path}: no such weights file (MODEL.WEIGHTS)")
    return local


def read_checkpoint(path: str) -> dict[str, Any]:
    """A .pth file, of which only tensors and plain values are read, so that it cannot run code."""
    try:
        loaded = torch.load(local_weights(path), map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, IndexError, KeyError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is not a checkpoint of tensors, or is damaged ({type(error).__name__})") from error
    if not isinstance(loaded, dict):
        raise UserError(f"{path} is not a checkpoint: it holds a {type(loaded).__name__}")
    return loaded if "model" in loaded else {"model": loaded}


def read_vocabulary(path: str) -> Vocabulary | None:
    """The vocabulary in a weights file; None for no file or a plain detector's."""
    if not path or path.endswith((".pkl", ".pyth")):
        return None
    return stamped_vocabulary(read_checkpoint(path)["model"])


def fit_state(model: nn.Module, state: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], list[str]]:
    """`state` in the keys and rows of a `UnionDet`, and the keys that it leaves at their starting values.

    For prediction everything must fit. For training, whole parts may be absent, and the rows of another
    vocabulary carry over by name.
    """
    vocabulary, detector = model.vocabulary, model.network.detector
    own = {key: value for key, value in model.state_dict().items() if key.startswith("network.")}
    source, stock = stamped_vocabulary(state), _DETECTOR + detector.stock_prefix
    given = {stock + key if stock + key in own else key: value for key, value in state.items()}
    kinds = row_kinds(model)
    if source is None and any(key.startswith((_HEAD, _SCORER)) for key in given):
        raise UserError("the weights are for other classes or actions: build the model with them as MODEL.WEIGHTS")
    if source is None:  # A plain detector's checkpoint names no classes: 80 of them are COCO's.
        rows = [(len(given[key]), len(own[key])) for key in kinds if key in given]
        is_coco = all(theirs * len(vocabulary.objects) == ours * len(COCO_OBJECTS) for theirs, ours in rows)
        source = Vocabulary(COCO_OBJECTS, (), ()) if is_coco else replace(vocabulary, actions=(), roles=())
    elif source != vocabulary and not model.training:
        raise UserError("the weights are for other classes or actions: leave MODEL.UNIONDET.VOCABULARY empty")
    given |= {key: carry_rows(given[key], own[key], kinds[key], source, vocabulary) for key in kinds.keys() & given}

    if misshapen := [key for key in own if key in given and given[key].shape != own[key].shape]:
        raise _misfit(f"{first_few(misshapen, 2)} differ in shape")
    missing = [key for key in own if key not in given]
    if len(missing) == len(own):
        raise _misfit("they share no layer")
    # A formula scores as well without the head that it was trained beside.
    optional = (_FPN, _HEAD) if model.network.head is None else ()
    spare = [key for key in given if key not in own and key.startswith("network.") and not key.startswith(optional)]
    if model.training:
        _check_start(model, own, missing, source)
    elif missing:
        raise _misfit(f"they lack {first_few(missing, 2)}; a plain detector's weights need training first")
    elif spare:
        raise _misfit(f"the model has no {first_few(spare, 2)}")
    return {key: value for key, value in given.items() if key in own}, missing


def _check_start(model: nn.Module, own: Mapping[str, Tensor], missing: list[str], source: Vocabulary) -> None:
    detector = model.network.detector
    for part in _PARTS:
        keys = {key for key in own if next(p for p in _PARTS if key.startswith(p)) == part}
        absent = [key for key in missing if key in keys and not key.endswith("positives.average")]
        if part == _DETECTOR:
            if absent and detector.frozen:
                raise _misfit(f"the frozen detector needs {first_few(absent, 2)}")
        elif absent and keys - set(missing):
            raise _misfit(f"they hold only some of {part}*, without {first_few(absent, 2)}")
        if absent:
            logger.info("%d tensors of %s* start untrained", len(absent), part)
    new = [name for name in model.vocabulary.keys["objects"] if name not in source.keys["objects"]]
    if new and detector.frozen and not detector.pretrained_prefixes:
        raise UserError(f"the frozen detector does not know {first_few(new)}: set MODEL.UNIONDET.DETECTOR.FREEZE False")


def _misfit(cause: str) -> UserError:
    return UserError(f"the weights do not fit the model of this config: {cause}")
