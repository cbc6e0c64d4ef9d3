"""A faster copy of a network for inference: folded norms, fused layers, channels-last and 16 bits."""

import copy
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import torch
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling.backbone.resnet import BottleneckBlock
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import UserError
from .winograd import WinogradConv

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
WINOGRAD_MIN_CHANNELS = 64
WINOGRAD_MIN_CELLS = 150
"""With fewer channels or cells the transforms cost more than they save."""


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """For "auto", 16 bits where the hardware computes in them."""
    if precision in PRECISIONS:
        return PRECISIONS[precision]
    if precision != "auto":
        raise UserError(f"MODEL.UNIONDET.PRECISION must be auto or one of {', '.join(PRECISIONS)}, not {precision!r}")
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if device.type == "cpu" and _cpu_has_bf16() else torch.float32


def _cpu_has_bf16() -> bool:
    # oneDNN alone also says yes where it only emulates bf16, which is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def folded_weights(conv: nn.Conv2d) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that equals `conv` and its batch norm, if it has one."""
    weight, norm = conv.weight.detach(), getattr(conv, "norm", None)
    bias = weight.new_zeros(len(weight)) if conv.bias is None else conv.bias.detach()
    if norm is None:
        return weight, bias
    scale = norm.weight.detach() * (norm.running_var + norm.eps).rsqrt()
    return weight * scale[:, None, None, None], (bias - norm.running_mean) * scale + norm.bias.detach()


class FusedConv:
    """Convolution, batch norm, residual sum and ReLU in as few passes over memory as the device allows."""

    def __init__(self, conv: nn.Conv2d, dtype: torch.dtype) -> None:
        weight, bias = folded_weights(conv)
        self.weight, self.bias = weight.to(dtype, memory_format=torch.channels_last), bias.to(dtype)
        self.stride, self.padding, self.dilation, self.groups = conv.stride, conv.padding, conv.dilation, conv.groups
        self.relu = False
        on_cpu = weight.is_cpu and torch.backends.mkldnn.is_available()
        self.uses_onednn = on_cpu and (dtype == torch.float32 or (dtype == torch.bfloat16 and _cpu_has_bf16()))
        plain_3x3 = conv.kernel_size == (3, 3) and {*conv.stride, *conv.padding, *conv.dilation, conv.groups} == {1}
        wide = min(weight.shape[:2]) >= WINOGRAD_MIN_CHANNELS
        self.suits_winograd = weight.is_cpu and dtype == torch.float32 and plain_3x3 and wide

    @cached_property
    def winograd(self) -> WinogradConv:
        return WinogradConv(self.weight, self.bias, self.relu)

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """`residual` is added before the ReLU, and is overwritten."""
        if self.suits_winograd and residual is None and x.shape[2] * x.shape[3] >= WINOGRAD_MIN_CELLS:
            return self.winograd(x.float())
        x = x.to(self.weight.dtype).contiguous(memory_format=torch.channels_last)
        if not self.uses_onednn:
            x = F.conv2d(x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)
            x = x if residual is None else x.add_(residual)
            return x.relu_() if self.relu else x
        # The fused operators that torch.compile emits, without its minutes of compiling. Their weights are not
        # packed ahead: the layout depends on the photo's size, and converting between layouts is very slow.
        shape = (self.weight, self.bias, self.padding, self.stride, self.dilation, self.groups)
        if residual is None:
            return torch.ops.mkldnn._convolution_pointwise(x, *shape, "relu" if self.relu else "none", [], "")
        activation = "relu" if self.relu else None
        return torch.ops.mkldnn._convolution_pointwise_.binary(residual, x, *shape, "add", 1.0, activation, [], None)


def tuned_copy[M: nn.Module](network: M, dtype: torch.dtype) -> M:
    """A copy for inference in which the parts' `heavy_modules` compute in `dtype`."""
    # Nothing writes to a weight, so the copy shares them all.
    network = copy.deepcopy(network, {id(weight): weight for weight in (*network.parameters(), *network.buffers())})
    modules = list(_heavy_modules(network.eval()))
    # `forward` is replaced instead of the module, because detectron2's FPN also keeps its layers in plain lists.
    for module in modules:
        if _is_foldable(module):
            module.forward = FusedConv(module, dtype)
        elif isinstance(module, nn.Linear) and module.bias is not None:
            module.forward = partial(_linear, module.weight.detach().to(dtype), module.bias.detach().to(dtype))
        elif next(module.parameters(recurse=False), None) is not None and not isinstance(module, nn.Embedding):
            module.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))
    for module in modules:
        if isinstance(module, BottleneckBlock) and all(map(_is_foldable, module.children())):
            for conv in (module.conv1, module.conv2, module.conv3):
                conv.forward.relu = True
            module.forward = partial(_bottleneck, module)
        elif isinstance(module, nn.Sequential):
            for layer, following in pairwise(module):
                if _is_foldable(layer) and isinstance(following, nn.ReLU):
                    layer.forward.relu, following.forward = True, lambda x: x
    return network


def _heavy_modules(network: nn.Module) -> Iterator[nn.Module]:
    for part in network.modules():
        for name in getattr(part, "heavy_modules", ()):
            yield from part.get_submodule(name).modules()


def _is_foldable(module: nn.Module) -> bool:
    if not isinstance(module, nn.Conv2d) or module.padding_mode != "zeros" or isinstance(module.padding, str):
        return False
    batch_norm = isinstance(getattr(module, "norm", None), FrozenBatchNorm2d | nn.BatchNorm2d | nn.SyncBatchNorm | None)
    return batch_norm and getattr(module, "activation", None) is None


def _linear(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    return F.linear(x.to(weight.dtype), weight, bias)


def _bottleneck(block: BottleneckBlock, x: Tensor) -> Tensor:
    hidden = block.conv2.forward(block.conv1.forward(x))
    # A stage's first block has a shortcut, so an input that is overwritten is never a stage's output.
    return block.conv3.forward(hidden, x if block.shortcut is None else block.shortcut.forward(x))
