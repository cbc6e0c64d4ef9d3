"""Random RetinaNet weights that give the work of trained ones: finite maps, candidates, people and regions."""

import math

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling import build_model
from torch import Tensor, nn

from ..modeling import UnionDet
from ..structures.input_size import resize_image

CANDIDATE_SHARE = 1e-4
"""Of the class logits, those above the threshold: about 1,300 at shortest edge 800."""
REGION_SHARE = 2e-3


@torch.no_grad()
def lifelike_model(cfg: CfgNode, photo: np.ndarray) -> UnionDet:
    """The config's RetinaNet model, with its norms and output layers set by one pass over a BGR photo."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = build_model(cfg).eval()
    network = model.network
    head = network.detector.retinanet.head
    hooks = [m.register_forward_pre_hook(_fit_norm) for m in network.modules() if isinstance(m, FrozenBatchNorm2d)]
    outputs = {head.cls_score: CANDIDATE_SHARE, head.bbox_pred: None}
    if hasattr(network.head, "roles"):
        outputs[network.head.roles] = REGION_SHARE
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for layer in outputs}
    hooks += [layer.register_forward_hook(lambda layer, _, output: seen[layer].append(output)) for layer in outputs]
    for layer in outputs:
        layer.bias.zero_()
    image = resize_image(torch.from_numpy(photo).permute(2, 0, 1), model.input_size(*photo.shape[:2]))
    network(network.detector.batch([image]), model.sizes_of([image]))
    for hook in hooks:
        hook.remove()
    for layer, share in outputs.items():
        axis = 1 if isinstance(layer, nn.Conv2d) else -1
        values = torch.cat([output.movedim(axis, 0).flatten(1) for output in seen[layer]], dim=1)
        scale = (0.1 if share is None else 1.0) / values.std(1)
        shift = -values.mean(1) * scale
        if layer is head.cls_score:
            shift.view(-1, len(model.vocabulary.objects))[:, model.vocabulary.person] += 1.5
        if share is not None:
            ranked = (values * scale[:, None] + shift[:, None]).flatten().topk(math.ceil(share * values.numel()))
            shift += math.log(0.05 / 0.95) - ranked.values[-1]
        layer.weight.mul_(scale.view(-1, *[1] * (layer.weight.dim() - 1)))
        layer.bias.copy_(shift)
    return model


def _fit_norm(norm: FrozenBatchNorm2d, inputs: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
    norm.running_var.copy_(variance)
    norm.running_mean.copy_(mean)
    norm.weight.fill_(0.5)


def stock_config(cfg: CfgNode) -> CfgNode:
    """That of detectron2's plain RetinaNet, with the same detector and input size."""
    stock = cfg.clone()
    stock.MODEL.META_ARCHITECTURE = "RetinaNet"
    stock.INPUT.MIN_SIZE_TEST = cfg.MODEL.UNIONDET.SHORT_EDGE
    return stock
