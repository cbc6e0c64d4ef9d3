"""A faster copy of a network for inference: folded norms, fused layers, channels-last, and 16 or 8 bits."""

import copy
from functools import cached_property, partial
from typing import TypeVar

import torch
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling.backbone.resnet import BottleneckBlock
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import UserError
from .int8 import Int8Network
from .winograd import WinogradConv

Module = TypeVar("Module", bound=nn.Module)

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# With fewer channels, or fewer cells in a map, Winograd's transforms cost more than they save.
WINOGRAD_MIN_CHANNELS = 64
WINOGRAD_MIN_CELLS = 150

# The first generation of NVIDIA's GPUs that computes in bf16.
_AMPERE = 8
# The packages whose layers we know well enough to rewrite.
_KNOWN_PACKAGES = ("torch.nn.", "detectron2.", "uniondet_d2.")


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Choose the number format of the tuned path.

    Args:
        precision: the value of MODEL.UNIONDET.PRECISION.
        device: where the network runs.

    Returns:
        The format that is named. For "auto", one of 16 bits if the hardware computes in it, and otherwise fp32.
    """
    if precision in PRECISIONS:
        return PRECISIONS[precision]
    if precision != "auto":
        raise UserError(f"MODEL.UNIONDET.PRECISION must be auto or one of {', '.join(PRECISIONS)}, not {precision!r}")
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= _AMPERE else torch.float16
    return torch.bfloat16 if device.type == "cpu" and _cpu_has_bf16() else torch.float32


def _cpu_has_bf16() -> bool:
    # Asking oneDNN is not enough. It also says yes where it only emulates bf16, which is slower than fp32.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def folded_weights(conv: nn.Conv2d) -> tuple[Tensor, Tensor]:
    """Fold a batch norm into the convolution before it.

    Args:
        conv: a convolution. One of detectron2's may hold a batch norm as its `norm`.

    Returns:
        The weight and the bias of one convolution that does the work of both.
    """
    weight = conv.weight.detach()
    bias = weight.new_zeros(len(weight)) if conv.bias is None else conv.bias.detach()
    norm = getattr(conv, "norm", None)
    if norm is None:
        return weight, bias
    scale = norm.weight.detach() * (norm.running_var + norm.eps).rsqrt()
    return weight * scale[:, None, None, None], (bias - norm.running_mean) * scale + norm.bias.detach()


class FusedConv:
    """A convolution, its batch norm, a residual sum and a ReLU, in as few passes over memory as the device allows.

    Args:
        conv: the convolution to replace.
        dtype: what it computes in.

    Attributes:
        relu: whether a ReLU ends it. Set this before the first call.
    """

    def __init__(self, conv: nn.Conv2d, dtype: torch.dtype) -> None:
        weight, bias = folded_weights(conv)
        self.weight = weight.to(dtype, memory_format=torch.channels_last)
        self.bias = bias.to(dtype)
        self.stride = conv.stride
        self.padding = conv.padding
        self.dilation = conv.dilation
        self.groups = conv.groups
        self.relu = False
        has_onednn = weight.is_cpu and torch.backends.mkldnn.is_available()
        self.uses_onednn = has_onednn and (dtype == torch.float32 or (dtype == torch.bfloat16 and _cpu_has_bf16()))
        is_plain_3x3 = conv.kernel_size == (3, 3) and {*conv.stride, *conv.padding, *conv.dilation, conv.groups} == {1}
        is_wide = min(weight.shape[:2]) >= WINOGRAD_MIN_CHANNELS
        self.suits_winograd = weight.is_cpu and dtype == torch.float32 and is_plain_3x3 and is_wide

    @cached_property
    def winograd(self) -> WinogradConv:
        """The same convolution by Winograd's method. Its weights are four times as large, so it is made on demand."""
        return WinogradConv(self.weight, self.bias, self.relu)

    def __call__(self, maps: Tensor, residual: Tensor | None = None) -> Tensor:
        """Apply the layers.

        Args:
            maps: (B, C, H, W) in any number format.
            residual: of the output's shape and format. It is added before the ReLU, and may be overwritten.

        Returns:
            (B, C', H', W') in channels-last order.
        """
        if self.suits_winograd and residual is None and maps.shape[2] * maps.shape[3] >= WINOGRAD_MIN_CELLS:
            return self.winograd(maps.float())
        maps = maps.to(self.weight.dtype).contiguous(memory_format=torch.channels_last)
        if not self.uses_onednn:
            maps = F.conv2d(maps, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)
            if residual is not None:
                maps.add_(residual)
            return maps.relu_() if self.relu else maps
        # These are the fused operators that torch.compile would emit, without its minutes of compiling. The weights
        # are not packed ahead of time: the best packing depends on the photo's size, and repacking is very slow.
        conv = (self.weight, self.bias, self.padding, self.stride, self.dilation, self.groups)
        if residual is None:
            return torch.ops.mkldnn._convolution_pointwise(maps, *conv, "relu" if self.relu else "none", [], "")
        activation = "relu" if self.relu else None
        return torch.ops.mkldnn._convolution_pointwise_.binary(residual, maps, *conv, "add", 1.0, activation, [], None)


def tuned_copy(network: Module, dtype: torch.dtype, int8: bool = False) -> Module:
    """Make a faster copy of a network.

    Only the submodules that its parts list as `heavy_modules` are rewritten. One that holds a user's own layer runs
    as it is, since nothing tells us how that layer uses its weights.

    Args:
        network: a `HoiNetwork`, or one of its parts. It is not changed.
        dtype: what the rewritten layers compute in.
        int8: whether the submodules that have an `int8_plan` run in the int8 engine instead.

    Returns:
        A copy in evaluation mode, for inference only.
    """
    # Nothing writes to a weight, so the copy shares them all with the original.
    shared = {id(weight): weight for weight in (*network.parameters(), *network.buffers())}
    tuned = copy.deepcopy(network, shared).eval()
    layers = []
    for original, heavy_module in zip(_heavy_modules(network), _heavy_modules(tuned), strict=True):
        if int8 and hasattr(original, "int8_plan"):
            heavy_module.forward = Int8Network(original)
        elif all(type(layer).__module__.startswith(_KNOWN_PACKAGES) for layer in heavy_module.modules()):
            layers += heavy_module.modules()
    for layer in layers:
        _speed_up_layer(layer, dtype)
    for layer in layers:
        _fuse_layers_of(layer)
    return tuned


def _heavy_modules(network: nn.Module) -> list[nn.Module]:
    return [part.get_submodule(name) for part in network.modules() for name in getattr(part, "heavy_modules", ())]


def _speed_up_layer(module: nn.Module, dtype: torch.dtype) -> None:
    # We replace `forward` and not the module, because detectron2's FPN also keeps its layers in plain lists.
    if _is_foldable(module):
        module.forward = FusedConv(module, dtype)
    elif isinstance(module, nn.Linear) and module.bias is not None:
        module.forward = partial(_linear, module.weight.detach().to(dtype), module.bias.detach().to(dtype))
    elif next(module.parameters(recurse=False), None) is not None and not isinstance(module, nn.Embedding):
        # Any other layer with weights, such as a layer norm, stays in fp32, so its input must be too.
        module.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))


def _fuse_layers_of(module: nn.Module) -> None:
    """Move the ReLUs and the residual sum of a block into its `FusedConv`s."""
    if isinstance(module, BottleneckBlock) and all(map(_is_foldable, module.children())):
        for conv in (module.conv1, module.conv2, module.conv3):
            conv.forward.relu = True
        module.forward = partial(_bottleneck, module)
    elif isinstance(module, nn.Sequential):
        for index in range(len(module) - 1):
            if _is_foldable(module[index]) and isinstance(module[index + 1], nn.ReLU):
                module[index].forward.relu = True
                module[index + 1] = nn.Identity()


def _is_foldable(module: nn.Module) -> bool:
    """Whether `FusedConv` can do all that the module does."""
    if not isinstance(module, nn.Conv2d) or module.padding_mode != "zeros" or isinstance(module.padding, str):
        return False
    norm = getattr(module, "norm", None)
    has_foldable_norm = isinstance(norm, FrozenBatchNorm2d | nn.BatchNorm2d | nn.SyncBatchNorm | None)
    return has_foldable_norm and getattr(module, "activation", None) is None


def _linear(weight: Tensor, bias: Tensor, inputs: Tensor) -> Tensor:
    return F.linear(inputs.to(weight.dtype), weight, bias)


def _bottleneck(block: BottleneckBlock, maps: Tensor) -> Tensor:
    hidden = block.conv2.forward(block.conv1.forward(maps))
    # The sum overwrites the residual. That never destroys a stage's output, which the FPN still needs, because the
    # next stage's first block has a shortcut convolution and so makes a new residual.
    residual = maps if block.shortcut is None else block.shortcut.forward(maps)
    return block.conv3.forward(hidden, residual)
