"""SigLIP's two encoders (Zhai et al., 2023) as tensors-only modules, filled from a Hugging Face checkpoint.

As with DETR, running them here saves the seconds that importing `transformers` takes, and a test holds their outputs
to that library's. Each encoder reads only its own half of the checkpoint.
"""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self, TypeVar

import torch
from detectron2.config import CfgNode
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from ...errors import UserError
from ...hub import HubModel
from ...runtime.int8 import Int8Plan
from ..attention import Attention

Encoder = TypeVar("Encoder", "ImageEncoder", "TextEncoder")


@dataclass(frozen=True)
class EncoderSizes:
    """The sizes of one encoder, by their names in config.json. That file leaves out any that has its default."""

    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6
    # Of the image encoder.
    image_size: int = 224
    patch_size: int = 16
    # Of the text encoder.
    vocab_size: int = 32000
    max_position_embeddings: int = 64

    @classmethod
    def read(cls, model: HubModel, section: str) -> Self:
        """Return the sizes in one `section` of the config.json of `model`: "vision_config" or "text_config"."""
        config = json.loads(Path(model.file("config.json")).read_bytes())
        if config.get("model_type") != "siglip":
            raise UserError(f"{model.source} is not a SigLIP model")
        names = {field.name for field in fields(cls)}
        return cls(**{name: value for name, value in config.get(section, {}).items() if name in names})


class FeedForward(nn.Module):
    """A transformer's two linear layers, of the given `sizes`."""

    def __init__(self, sizes: EncoderSizes) -> None:
        super().__init__()
        self.fc1 = nn.Linear(sizes.hidden_size, sizes.intermediate_size)
        self.fc2 = nn.Linear(sizes.intermediate_size, sizes.hidden_size)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return the update (B, K, D) of the `tokens` (B, K, D)."""
        return self.fc2(F.gelu(self.fc1(tokens), approximate="tanh"))


class PreNormLayer(nn.Module):
    """One layer of either encoder, of the given `sizes`."""

    def __init__(self, sizes: EncoderSizes) -> None:
        super().__init__()
        self.layer_norm1 = nn.LayerNorm(sizes.hidden_size, sizes.layer_norm_eps)
        self.self_attn = Attention(sizes.hidden_size, sizes.num_attention_heads)
        self.layer_norm2 = nn.LayerNorm(sizes.hidden_size, sizes.layer_norm_eps)
        self.mlp = FeedForward(sizes)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return the `tokens` (B, K, D), updated."""
        normed = self.layer_norm1(tokens)
        tokens = tokens + self.self_attn(normed, normed, normed)
        return tokens + self.mlp(self.layer_norm2(tokens))


class AttentionPooling(nn.Module):
    """Pools an image's tokens into one vector, by letting a learned query attend to them. It has the given `sizes`."""

    def __init__(self, sizes: EncoderSizes) -> None:
        super().__init__()
        self.probe = nn.Embedding(1, sizes.hidden_size)
        self.attention = Attention(sizes.hidden_size, sizes.num_attention_heads)
        self.layernorm = nn.LayerNorm(sizes.hidden_size, sizes.layer_norm_eps)
        self.mlp = FeedForward(sizes)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return one vector (B, D) for each image's `tokens` (B, K, D)."""
        query = self.probe.weight.expand(tokens.shape[0], -1, -1)
        pooled = self.attention(query, tokens, tokens).float()
        return (pooled + self.mlp(self.layernorm(pooled)))[:, 0]


class ImageEncoder(nn.Module):
    """SigLIP's vision transformer, of the given `sizes`."""

    def __init__(self, sizes: EncoderSizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.int8_plan = Int8Plan("SigLIP", sizes.image_size, float_layers=("patch_embedding/",))
        self.patch_embedding = nn.Conv2d(3, sizes.hidden_size, sizes.patch_size, sizes.patch_size)
        self.position_embedding = nn.Embedding((sizes.image_size // sizes.patch_size) ** 2, sizes.hidden_size)
        self.layers = nn.Sequential(*(PreNormLayer(sizes) for _ in range(sizes.num_hidden_layers)))
        self.post_layernorm = nn.LayerNorm(sizes.hidden_size, sizes.layer_norm_eps)
        self.head = AttentionPooling(sizes)

    def forward(self, crops: Tensor) -> Tensor:
        """Embed square images.

        Args:
            crops: (K, 3, side, side) BGR with values from 0 to 255. The side is `sizes.image_size`.

        Returns:
            (K, D) unit vectors in fp32.
        """
        pixels = crops.flip(1) / 127.5 - 1  # SigLIP takes RGB values from -1 to 1.
        tokens = self.patch_embedding(pixels).flatten(2).transpose(1, 2) + self.position_embedding.weight
        tokens = self.post_layernorm(self.layers(tokens))
        return F.normalize(self.head(tokens), dim=-1)


class TextEncoder(nn.Module):
    """SigLIP's text transformer, of the given `sizes`."""

    def __init__(self, sizes: EncoderSizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.token_embedding = nn.Embedding(sizes.vocab_size, sizes.hidden_size)
        self.position_embedding = nn.Embedding(sizes.max_position_embeddings, sizes.hidden_size)
        self.layers = nn.Sequential(*(PreNormLayer(sizes) for _ in range(sizes.num_hidden_layers)))
        self.final_layer_norm = nn.LayerNorm(sizes.hidden_size, sizes.layer_norm_eps)
        self.head = nn.Linear(sizes.hidden_size, sizes.hidden_size)

    def forward(self, token_ids: Tensor) -> Tensor:
        """Embed sentences.

        Args:
            token_ids: (K, L), padded to the full length. SigLIP reads a sentence's embedding from the last position.

        Returns:
            (K, D) unit vectors.
        """
        tokens = self.layers(self.token_embedding(token_ids) + self.position_embedding.weight)
        return F.normalize(self.head(self.final_layer_norm(tokens[:, -1])), dim=-1)


def siglip_files(cfg: CfgNode) -> HubModel:
    """Return where the SigLIP model of MODEL.UNIONDET.SIGLIP in `cfg` lies."""
    options = cfg.MODEL.UNIONDET.SIGLIP
    return HubModel(options.SOURCE, options.REVISION)


def load_image_encoder(model: HubModel) -> ImageEncoder:
    """Return the image encoder of a SigLIP `model`, frozen and on the CPU. It may download the weights."""
    return _load(ImageEncoder, model, "vision")


def load_text_encoder(model: HubModel) -> TextEncoder:
    """Return the text encoder of a SigLIP `model`, frozen and on the CPU. It may download the weights."""
    return _load(TextEncoder, model, "text")


def _load(encoder_class: type[Encoder], model: HubModel, half: str) -> Encoder:
    """Build one encoder from the "vision" or the "text" `half` of the checkpoint."""
    # On the meta device no time is spent on random weights that would be replaced at once.
    with torch.device("meta"):
        encoder = encoder_class(EncoderSizes.read(model, f"{half}_config"))
    path = model.file("model.safetensors")
    prefix = f"{half}_model."
    try:
        with safe_open(path, "pt") as file:
            keys = [key for key in file.keys() if key.startswith(prefix)]  # noqa: SIM118 (It is not a dict.)
            state = {key.removeprefix(prefix): file.get_tensor(key).float() for key in keys}
        encoder.load_state_dict(_translate(state), assign=True)
    except (SafetensorError, RuntimeError) as error:
        raise UserError(f"{path} does not hold the SigLIP model that its config.json describes") from error
    return encoder.requires_grad_(False).eval()


def _translate(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The weights of one encoder under the keys that they have here."""
    translated = {}
    for key, value in state.items():
        key = key.removeprefix("embeddings.").removeprefix("encoder.")
        if key == "head.probe":
            translated["head.probe.weight"] = value[0]
        elif ".in_proj_" in key:  # torch's own attention layer keeps its three projections in one tensor.
            for name, part in zip("qkv", value.chunk(3), strict=True):
                translated[key.replace("in_proj_", f"{name}_proj.")] = part
        else:
            translated[key] = value
    return translated
