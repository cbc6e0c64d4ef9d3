"""The checkpoint format: what a state dict holds besides weights."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ..errors import UserError
from ..structures import Vocabulary
from ..weight_files import read_checkpoint

FORMAT_VERSION = 2
PROBE_PREFIX = "network.scorer.probe."
"""The keys that a model with SigLIP has beyond those of the one-pass model."""

_MODEL_ZOO_PREFIX = "detectron2://"


def description_entries(vocabulary: Vocabulary) -> dict[str, Tensor]:
    """Make the entries of a state dict that describe the model.

    Args:
        vocabulary: the model's names.

    Returns:
        "format_version", and "vocabulary" as the bytes of its JSON. detectron2's checkpointer takes only tensors.
    """
    text = torch.frombuffer(bytearray(vocabulary.to_json().encode()), dtype=torch.uint8)
    return {"format_version": torch.tensor(FORMAT_VERSION), "vocabulary": text}


def upgrade_state(state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Convert a state dict of an earlier format. Format 1 called `RoleChoice.competition` "rivalry".

    Args:
        state: a checkpoint's "model", which is not changed.

    Returns:
        The same tensors under today's keys.
    """
    if int(state.get("format_version", FORMAT_VERSION)) != 1:
        return state
    return {key.replace(".choice.rivalry", ".choice.competition"): value for key, value in state.items()}


def stored_vocabulary(state: Mapping[str, Tensor]) -> Vocabulary | None:
    """Read the vocabulary that `description_entries` put into a state dict.

    Args:
        state: a checkpoint's "model".

    Returns:
        None for a plain detector's weights, which have none.

    Raises:
        UserError: if the checkpoint is from a newer release.
    """
    version = int(state.get("format_version", FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise UserError(f"the checkpoint has format version {version}, from a newer release: upgrade uniondet_d2")
    if "vocabulary" not in state:
        return None
    return Vocabulary.from_json(state["vocabulary"].cpu().numpy().tobytes().decode())


def read_vocabulary(path: str) -> Vocabulary | None:
    """Read the vocabulary of a weights file.

    Args:
        path: as for `local_weights`, or empty.

    Returns:
        None for no file, or for a plain detector's.
    """
    # The zoo has only plain detectors, so a model can be built without downloading one.
    if not path or path.startswith(_MODEL_ZOO_PREFIX):
        return None
    return stored_vocabulary(read_checkpoint(path)["model"])
