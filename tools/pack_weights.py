"""Cut a training checkpoint down to its weights, in 16 bits, as the package ships them."""

import argparse
from pathlib import Path

import torch

from uniondet_d2.modeling.checkpoints import PROBE_PREFIX
from uniondet_d2.outputs import atomic_path, claim_outputs
from uniondet_d2.weight_files import read_checkpoint


def pack_weights(source: Path, target: Path, *, one_pass: bool = False, overwrite: bool = False) -> None:
    """Write a checkpoint without the optimizer's state, and with its floats in half precision.

    Args:
        source: a checkpoint from training.
        target: the file to write.
        one_pass: whether to leave out SigLIP's probe, which gives the one-pass model.
        overwrite: whether an existing file may be replaced.
    """
    weights = read_checkpoint(str(source))["model"]
    if one_pass:
        weights = {key: value for key, value in weights.items() if not key.startswith(PROBE_PREFIX)}
    packed = {key: value.half() if value.is_floating_point() else value for key, value in weights.items()}
    with claim_outputs([target], [source], overwrite=overwrite), atomic_path(target) as partial:
        torch.save({"model": packed}, partial)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--one-pass", action="store_true", help="leave out what only the model with SigLIP has")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    args = parser.parse_args()
    pack_weights(args.source, args.target, one_pass=args.one_pass, overwrite=args.overwrite)
