"""Random RetinaNet weights that cause as much work as trained ones.

With freshly initialised weights the feature maps can overflow, and the number of boxes that pass the score threshold
is nothing like a trained model's. NMS and the pairing of people with objects would then be timed on the wrong load.
"""

import math
from pathlib import Path

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling import build_model
from torch import Tensor, nn

from ..modeling import UnionDet
from ..structures.input_size import resize_image

SCORE_THRESHOLD = 0.05
"""The default threshold of both RetinaNet's candidates and the interaction head's regions."""
CANDIDATE_SHARE = 1e-4
"""The share of RetinaNet's class logits that pass the threshold: about 1,300 at shortest edge 800."""
REGION_SHARE = 2e-3
"""The share of the interaction head's role logits that pass the threshold."""
PERSON_LOGIT_BOOST = 1.5
"""Added to the logits of "person", so that there are many people to pair with objects, as in real photos."""
BOX_DELTA_STD = 0.1
"""The standard deviation of the box regression's outputs, small enough that boxes stay near their anchors."""
NORM_OUTPUT_STD = 0.5
"""The standard deviation of each channel after a frozen batch norm."""


@torch.no_grad()
def lifelike_model(cfg: CfgNode, photo: np.ndarray) -> UnionDet:
    """Build a model with seeded random weights, and scale them so that it finds a realistic number of things.

    Args:
        cfg: a config whose detector is RetinaNet. Its MODEL.WEIGHTS are not loaded.
        photo: (H, W, 3) uint8 BGR. One pass over it sets the batch norms and the output layers.

    Returns:
        The model in evaluation mode. Its detections mean nothing.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = build_model(cfg).eval()
    retinanet_head = model.network.detector.retinanet.head
    class_layer = retinanet_head.cls_score
    box_layer = retinanet_head.bbox_pred
    role_layer = getattr(model.network.head, "roles", None)

    layers = [layer for layer in (class_layer, box_layer, role_layer) if layer is not None]
    for layer in layers:
        layer.bias.zero_()
    outputs = _fit_norms_and_record(model, photo, layers)

    scale, shift = _standardization(outputs[box_layer], std=BOX_DELTA_STD)
    _rescale_layer(box_layer, scale, shift)

    scale, shift = _standardization(outputs[class_layer], std=1.0)
    shift_by_anchor_and_class = shift.view(-1, len(model.vocabulary.objects))
    shift_by_anchor_and_class[:, model.vocabulary.person] += PERSON_LOGIT_BOOST
    shift += _offset_to_threshold(outputs[class_layer], scale, shift, CANDIDATE_SHARE)
    _rescale_layer(class_layer, scale, shift)

    if role_layer is not None:
        scale, shift = _standardization(outputs[role_layer], std=1.0)
        shift += _offset_to_threshold(outputs[role_layer], scale, shift, REGION_SHARE)
        _rescale_layer(role_layer, scale, shift)
    return model


def stock_config(cfg: CfgNode) -> CfgNode:
    """Derive the config of a model's baseline.

    Args:
        cfg: a config whose detector is RetinaNet. It is not changed.

    Returns:
        A copy that builds detectron2's plain RetinaNet, with the same detector settings and input size.
    """
    stock_cfg = cfg.clone()
    stock_cfg.MODEL.META_ARCHITECTURE = "RetinaNet"
    stock_cfg.INPUT.MIN_SIZE_TEST = cfg.MODEL.UNIONDET.SHORT_EDGE
    return stock_cfg


def save_lifelike_models(cfg: CfgNode, photo: np.ndarray, folder: Path) -> tuple[CfgNode, CfgNode]:
    """Write checkpoints of a `lifelike_model` and of a stock RetinaNet with the very same detector weights.

    Args:
        cfg: a config whose detector is RetinaNet. It is not changed.
        photo: as for `lifelike_model`.
        folder: a scratch folder for the two checkpoints.

    Returns:
        Our model's config and the stock one, each with MODEL.WEIGHTS set to its checkpoint.
    """
    model = lifelike_model(cfg, photo)

    our_cfg = cfg.clone()
    our_cfg.MODEL.WEIGHTS = str(folder / "ours.pth")
    torch.save({"model": model.state_dict()}, our_cfg.MODEL.WEIGHTS)

    stock_cfg = stock_config(cfg)
    stock_cfg.MODEL.RETINANET.NUM_CLASSES = len(model.vocabulary.objects)
    stock_cfg.MODEL.WEIGHTS = str(folder / "stock.pth")
    torch.save({"model": model.network.detector.retinanet.state_dict()}, stock_cfg.MODEL.WEIGHTS)
    return our_cfg, stock_cfg


def _fit_norms_and_record(model: UnionDet, photo: np.ndarray, layers: list[nn.Module]) -> dict[nn.Module, Tensor]:
    """Run the network once, fitting each frozen norm on the way, and return each layer's outputs.

    They are (channels, positions), where the positions are those of all pyramid levels together.
    """
    recorded: dict[nn.Module, list[Tensor]] = {layer: [] for layer in layers}

    def record(layer: nn.Module, _inputs: object, output: Tensor) -> None:
        channel_axis = 1 if isinstance(layer, nn.Conv2d) else -1
        recorded[layer].append(output.movedim(channel_axis, 0).flatten(1))

    network = model.network
    norms = [module for module in network.modules() if isinstance(module, FrozenBatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(_fit_norm) for norm in norms]
    hooks += [layer.register_forward_hook(record) for layer in layers]
    image = resize_image(torch.from_numpy(photo).permute(2, 0, 1), model.input_size(*photo.shape[:2]))
    network(network.detector.batch([image]), model.sizes_of([image]))
    for hook in hooks:
        hook.remove()
    return {layer: torch.cat(levels, dim=1) for layer, levels in recorded.items()}


def _fit_norm(norm: FrozenBatchNorm2d, inputs: tuple[Tensor]) -> None:
    """Give a norm the statistics of the input that it is about to get, which keeps the feature maps finite."""
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
    norm.running_var.copy_(variance)
    norm.running_mean.copy_(mean)
    norm.weight.fill_(NORM_OUTPUT_STD)


def _standardization(outputs: Tensor, std: float) -> tuple[Tensor, Tensor]:
    """The scale and the shift (channels,) that give each channel a mean of 0 and this standard deviation."""
    scale = std / outputs.std(1)
    shift = -outputs.mean(1) * scale
    return scale, shift


def _offset_to_threshold(outputs: Tensor, scale: Tensor, shift: Tensor, share: float) -> Tensor:
    """What to add to all the scaled and shifted logits, so that this share of them reaches `SCORE_THRESHOLD`."""
    logits = (outputs * scale[:, None] + shift[:, None]).flatten()
    lowest_passing = logits.topk(math.ceil(share * len(logits))).values[-1]
    threshold_logit = math.log(SCORE_THRESHOLD / (1 - SCORE_THRESHOLD))
    return threshold_logit - lowest_passing


def _rescale_layer(layer: nn.Module, scale: Tensor, shift: Tensor) -> None:
    """Make a convolution or linear layer with zero bias give `output * scale + shift` from now on."""
    input_axes = [1] * (layer.weight.dim() - 1)
    layer.weight.mul_(scale.view(-1, *input_axes))
    layer.bias.copy_(shift)
