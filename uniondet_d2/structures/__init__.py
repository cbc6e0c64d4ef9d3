"""The types that every other folder shares.

- `vocabulary`: the names of objects, actions and roles. `coco` has COCO's 80 object names, and `typed_actions`
  reads a vocabulary as a user types it.
- `interactions`: the result for one photo. `named_interactions` turns its indices into names.
- `box_pairs`: IoU and other geometry of boxes.
- `input_size`: how a photo is resized for the network.
- `tensors`, `ground_truth` and `network_output`: the padded tensors within the model, of its labels and of its
  result. `tensors` explains the letters in all shapes.

What the network's forward pass uses from here is traced to ONNX and captured in CUDA graphs, so it never reads a
tensor's values back or branches on them.
"""

from .interactions import Interactions
from .vocabulary import AGENT, Role, Vocabulary, name_key

__all__ = ["AGENT", "Interactions", "Role", "Vocabulary", "name_key"]
