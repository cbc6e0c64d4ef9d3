"""DETR R50 (Carion et al., 2020) as one tensors-only module, filled from the Hugging Face checkpoint.

Running it here instead of through `transformers` saves seconds of start-up and keeps the forward
pass free of host synchronisation. A test holds its outputs to those of `transformers`.
"""

import math
import re

import torch
from detectron2.modeling.backbone.resnet import BasicStem, ResNet
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ...errors import UserError, first_few

RES5_WIDTH = 2048
WIDTH = 256
HEADS = 8


def sine_positions(grid: Tensor) -> Tensor:
    """DETR's position code for a (B, C, H, W) feature map, as (1, H * W, 256)."""
    ones = torch.ones_like(grid[0, 0], dtype=torch.float32)
    rows, columns = ones.cumsum(0), ones.cumsum(1)
    place = torch.stack([rows / (rows[-1:] + 1e-6), columns / (columns[:, -1:] + 1e-6)], dim=-1)
    periods = (torch.arange(WIDTH // 4, device=grid.device) * (math.log(10000) / (WIDTH // 4))).exp()
    angles = 2 * math.pi * place[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], dim=-1).reshape(1, -1, WIDTH)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        q, k, v = (
            x.reshape(x.shape[0], -1, HEADS, WIDTH // HEADS).transpose(1, 2)
            for x in (self.q_proj(query), self.k_proj(key), self.v_proj(value))
        )
        return self.out_proj(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class TransformerLayer(nn.Module):
    """A post-norm encoder layer, or a decoder layer when it also attends to the encoder's memory."""

    def __init__(self, decoder: bool) -> None:
        super().__init__()
        self.self_attn = Attention()
        self.self_attn_layer_norm = nn.LayerNorm(WIDTH)
        if decoder:
            self.encoder_attn = Attention()
            self.encoder_attn_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1 = nn.Linear(WIDTH, 2048)
        self.fc2 = nn.Linear(2048, WIDTH)
        self.final_layer_norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, positions: Tensor, memory: tuple[Tensor, Tensor] | None = None) -> Tensor:
        placed = x + positions
        x = self.self_attn_layer_norm(x + self.self_attn(placed, placed, x))
        if memory is not None:
            x = self.encoder_attn_layer_norm(x + self.encoder_attn(x + positions, *memory))
        return self.final_layer_norm(x + self.fc2(F.relu(self.fc1(x))))


class DetrNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stages = ResNet.make_default_stages(50, norm="FrozenBN", stride_in_1x1=False)
        self.resnet = ResNet(BasicStem(norm="FrozenBN"), stages, out_features=["res5"])
        self.input_projection = nn.Conv2d(RES5_WIDTH, WIDTH, 1)
        self.query_position_embeddings = nn.Embedding(100, WIDTH)
        self.encoder = nn.ModuleList(TransformerLayer(decoder=False) for _ in range(6))
        self.decoder = nn.ModuleList(TransformerLayer(decoder=True) for _ in range(6))
        self.decoder_norm = nn.LayerNorm(WIDTH)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Maps res5 and memory (B, C, H, W) and queries (B, 100, 256) of normalised RGB images."""
        features = self.resnet(images)
        # Even on the tuned path the residual stream stays in 32 bits: small boxes need the precision.
        grid = self.input_projection(features["res5"]).float()
        positions = sine_positions(grid)
        memory = grid.flatten(2).transpose(1, 2)
        for layer in self.encoder:
            memory = layer(memory, positions)
        query_positions = self.query_position_embeddings.weight.expand(images.shape[0], -1, -1)
        queries, keys = torch.zeros_like(query_positions), memory + positions
        for layer in self.decoder:
            queries = layer(queries, query_positions, (keys, memory))
        features["memory"] = memory.transpose(1, 2).reshape(grid.shape)
        features["queries"] = self.decoder_norm(queries)
        return features


class QueryHeads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.class_labels_classifier = nn.Linear(WIDTH, 92)
        self.bbox_predictor = nn.ModuleList(nn.Linear(WIDTH, width) for width in (WIDTH, WIDTH, 4))

    def forward(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities by COCO id (B, 100, 92) and boxes as centre and size in [0, 1] (B, 100, 4)."""
        first, second, last = self.bbox_predictor
        boxes = last(F.relu(second(F.relu(first(queries))))).sigmoid()
        return self.class_labels_classifier(queries).softmax(-1), boxes


def load_detr(path: str) -> tuple[DetrNetwork, QueryHeads]:
    """Both parts, frozen, from the hub's model.safetensors."""
    state = {_own_key(key): value for key, value in load_file(path).items()}
    network, heads = DetrNetwork(), QueryHeads()
    for part in (network, heads):
        if missing := [key for key in part.state_dict() if key not in state]:
            raise UserError(f"{path} is not a DETR R50 checkpoint: it lacks {first_few(missing, 2)}")
        part.load_state_dict({key: state[key] for key in part.state_dict()})
        part.requires_grad_(False)
    return network, heads


def _own_key(key: str) -> str:
    key = key.removeprefix("model.").replace("decoder.layernorm", "decoder_norm").replace(".layers.", ".")
    key = re.sub(r"^backbone\.conv_encoder\.model\.(?=conv1|bn1)", "resnet.stem.", key)
    key = re.sub(r"^backbone\.conv_encoder\.model\.layer(\d)", lambda m: f"resnet.res{int(m[1]) + 1}", key)
    key = re.sub(r"\.bn(\d)", r".conv\1.norm", key)
    return key.replace("downsample.0", "shortcut").replace("downsample.1", "shortcut.norm")
