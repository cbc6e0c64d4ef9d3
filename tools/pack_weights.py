"""Cut a training checkpoint down to its weights, in 16 bits: python tools/pack_weights.py SOURCE TARGET"""

import sys

import torch

from uniondet_d2.modeling.checkpoints import read_checkpoint
from uniondet_d2.outputs import atomic_path

if __name__ == "__main__":
    source, target = sys.argv[1:]
    weights = read_checkpoint(source)["model"]
    with atomic_path(target) as partial:
        torch.save({"model": {key: x.half() if x.is_floating_point() else x for key, x in weights.items()}}, partial)
