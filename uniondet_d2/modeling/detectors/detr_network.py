"""DETR R50 (Carion et al., 2020) as one tensors-only module, filled from the Hugging Face checkpoint.

Running it here instead of through `transformers` saves seconds of start-up and keeps the forward pass free of host
synchronisation. A test holds its outputs to those of `transformers`. Most submodules have that library's names, so
that few of the checkpoint's keys need translating.
"""

import math
import re

import torch
from detectron2.modeling.backbone.resnet import BasicStem, ResNet
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ...config.package_files import WEIGHTS_DIR
from ...errors import UserError, first_few
from ...runtime.int8 import Int8Plan
from ..attention import Attention

# The sizes of the published model.
RES5_WIDTH = 2048
"""The channels of the ResNet's last stage."""
WIDTH = 256
"""The features of each of the transformer's tokens."""
FEED_FORWARD_WIDTH = 2048
ATTENTION_HEADS = 8
ENCODER_LAYERS = 6
DECODER_LAYERS = 6
QUERIES = 100
"""The object queries, each of which gives one detection."""
CLASSES = 92
"""COCO's category ids from 0 to 90, followed by "no object"."""

POSITION_TEMPERATURE = 10000
"""The wavelengths of the position encoding grow geometrically, from one side of the map towards this many sides."""
POSITION_EPSILON = 1e-6
"""DETR adds this to a side's length before it divides by it."""


def sine_positions(grid: Tensor) -> Tensor:
    """Compute DETR's position encoding.

    Args:
        grid: (B, C, H, W) a feature map without padding. Only its size and its device matter.

    Returns:
        (1, H * W, 256): for each cell, alternating sines and cosines of its row, and then of its column.
    """
    ones = torch.ones_like(grid[0, 0], dtype=torch.float32)
    rows = ones.cumsum(0)
    columns = ones.cumsum(1)
    relative_rows = rows / (rows[-1:] + POSITION_EPSILON)
    relative_columns = columns / (columns[:, -1:] + POSITION_EPSILON)
    positions = torch.stack([relative_rows, relative_columns], dim=-1)  # (H, W, 2)

    wavelength_count = WIDTH // 4  # Each gives a sine and a cosine on both axes.
    log_step = math.log(POSITION_TEMPERATURE) / wavelength_count
    wavelengths = (torch.arange(wavelength_count, device=grid.device) * log_step).exp()
    angles = 2 * math.pi * positions[..., None] / wavelengths
    return torch.stack([angles.sin(), angles.cos()], dim=-1).reshape(1, -1, WIDTH)


class TransformerLayer(nn.Module):
    """A post-norm layer of the encoder or of the decoder.

    Args:
        decoder: whether it also attends to the encoder's output, which DETR calls the memory.
    """

    def __init__(self, decoder: bool) -> None:
        super().__init__()
        self.self_attn = Attention(WIDTH, ATTENTION_HEADS)
        self.self_attn_layer_norm = nn.LayerNorm(WIDTH)
        if decoder:
            self.encoder_attn = Attention(WIDTH, ATTENTION_HEADS)
            self.encoder_attn_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1 = nn.Linear(WIDTH, FEED_FORWARD_WIDTH)
        self.fc2 = nn.Linear(FEED_FORWARD_WIDTH, WIDTH)
        self.final_layer_norm = nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor, positions: Tensor, memory: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """Update the tokens.

        Args:
            tokens: (B, K, 256) the map's cells in the encoder, and the object queries in the decoder.
            positions: (B or 1, K, 256). DETR adds them to attention's queries and keys, but not to its values.
            memory: in the decoder, the keys and the values (B, H * W, 256) of the encoder's output.

        Returns:
            (B, K, 256).
        """
        with_positions = tokens + positions
        tokens = self.self_attn_layer_norm(tokens + self.self_attn(with_positions, with_positions, tokens))
        if memory is not None:
            keys, values = memory
            tokens = self.encoder_attn_layer_norm(tokens + self.encoder_attn(tokens + positions, keys, values))
        return self.final_layer_norm(tokens + self.fc2(F.relu(self.fc1(tokens))))


class DetrNetwork(nn.Module):
    """DETR's ResNet and transformer: everything but the layers in `QueryHeads`."""

    int8_plan = Int8Plan(
        "DETR",
        side=128,
        # These layers carry the positions. In int8 they would blur small boxes, and save only 2% of the time.
        float_layers=("_attn/", "input_projection/"),
        outputs=("res5", "memory", "queries"),
        calibration=WEIGHTS_DIR / "detr_R_50_int8.json",
    )

    def __init__(self) -> None:
        super().__init__()
        stages = ResNet.make_default_stages(50, norm="FrozenBN", stride_in_1x1=False)
        self.resnet = ResNet(BasicStem(norm="FrozenBN"), stages, out_features=["res5"])
        self.input_projection = nn.Conv2d(RES5_WIDTH, WIDTH, 1)
        self.query_position_embeddings = nn.Embedding(QUERIES, WIDTH)
        self.encoder = nn.ModuleList(TransformerLayer(decoder=False) for _ in range(ENCODER_LAYERS))
        self.decoder = nn.ModuleList(TransformerLayer(decoder=True) for _ in range(DECODER_LAYERS))
        self.decoder_norm = nn.LayerNorm(WIDTH)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Extract the features of a batch.

        Args:
            images: (B, 3, H, W) normalised RGB.

        Returns:
            The ResNet's output "res5" (B, 2048, H / 32, W / 32), the encoder's output "memory"
            (B, 256, H / 32, W / 32), and the decoder's output "queries" (B, 100, 256).
        """
        features = self.resnet(images)
        # Even on the tuned path the residual stream stays in 32 bits, since small boxes need the precision.
        grid = self.input_projection(features["res5"]).float()
        positions = sine_positions(grid)
        memory = grid.flatten(2).transpose(1, 2)
        for layer in self.encoder:
            memory = layer(memory, positions)

        query_positions = self.query_position_embeddings.weight.expand(images.shape[0], -1, -1)
        queries = torch.zeros_like(query_positions)
        memory_keys = memory + positions
        for layer in self.decoder:
            queries = layer(queries, query_positions, (memory_keys, memory))
        features["memory"] = memory.transpose(1, 2).reshape(grid.shape)
        features["queries"] = self.decoder_norm(queries)
        return features


class QueryHeads(nn.Module):
    """DETR's last layers, which give each query a class and a box."""

    def __init__(self) -> None:
        super().__init__()
        self.class_labels_classifier = nn.Linear(WIDTH, CLASSES)
        self.bbox_predictor = nn.ModuleList(nn.Linear(WIDTH, width) for width in (WIDTH, WIDTH, 4))

    def forward(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Decode the queries.

        Args:
            queries: (B, 100, 256) from `DetrNetwork`.

        Returns:
            The probabilities by COCO's category id (B, 100, 92), of which the last is "no object". And the boxes
            (B, 100, 4) as centre and size, in shares of the photo's width and height.
        """
        first, second, last = self.bbox_predictor
        hidden = F.relu(first(queries))
        hidden = F.relu(second(hidden))
        boxes = last(hidden).sigmoid()
        return self.class_labels_classifier(queries).softmax(-1), boxes


def load_detr(path: str) -> tuple[DetrNetwork, QueryHeads]:
    """Build DETR with pretrained weights.

    Args:
        path: a model.safetensors file in the format of `transformers`.

    Returns:
        Both parts, frozen and on the CPU.

    Raises:
        UserError: if the file lacks any of their weights.
    """
    state = {_translate_key(key): value for key, value in load_file(path).items()}
    network = DetrNetwork()
    heads = QueryHeads()
    for part in (network, heads):
        missing = [key for key in part.state_dict() if key not in state]
        if missing:
            raise UserError(f"{path} is not a DETR R50 checkpoint: it lacks {first_few(missing, 2)}")
        part.load_state_dict({key: state[key] for key in part.state_dict()})
        part.requires_grad_(False)
    return network, heads


def _translate_key(key: str) -> str:
    """The key here of a weight that has `key` in the checkpoint of `transformers`."""
    key = key.removeprefix("model.")
    key = key.replace("decoder.layernorm", "decoder_norm")
    key = key.replace(".layers.", ".")
    # detectron2's ResNet has the stages res2 to res5 for layer1 to layer4, and keeps each norm in its convolution.
    key = re.sub(r"^backbone\.conv_encoder\.model\.(?=conv1|bn1)", "resnet.stem.", key)
    key = re.sub(r"^backbone\.conv_encoder\.model\.layer(\d)", lambda match: f"resnet.res{int(match[1]) + 1}", key)
    key = re.sub(r"\.bn(\d)", r".conv\1.norm", key)
    key = key.replace("downsample.0", "shortcut")
    return key.replace("downsample.1", "shortcut.norm")
