"""The embeddings of sentences. Those of the built-in vocabularies ship, so only typed actions run the text encoder."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F

from ...config.package_files import WEIGHTS_DIR
from ...errors import UserError
from ...hub import HubModel
from ...outputs import atomic_path
from ...progress import progress_bar
from ...runtime import RuntimeOptions
from .siglip import load_text_encoder, siglip_files

SHIPPED_EMBEDDINGS = WEIGHTS_DIR / "siglip_sentences.safetensors"

_BATCH_SIZE = 16
_END_TOKEN = "</s>"  # SigLIP also pads with it.


class SentenceEncoder:
    """Embeds sentences with a SigLIP model, on the CPU.

    Args:
        model: where SigLIP's files are.
        options: they give the cache in which new embeddings are kept.

    Attributes:
        logit_scale: turns the dot product of a crop's and a sentence's embedding into a logit. SigLIP's bias is left
            out, because only differences between logits are used.
        signature: tells this SigLIP from any other, wherever its files lie.

    Raises:
        UserError: if the weights cannot be found or read.
    """

    @configurable
    def __init__(self, *, model: HubModel, options: RuntimeOptions) -> None:
        self._model = model
        self._options = options
        path = model.file("model.safetensors")
        try:
            with safe_open(path, "pt") as weights:
                self.logit_scale = float(weights.get_tensor("logit_scale").exp())
                # Any training would change this small layer, so there is no need to read the other 800 MB.
                last_bias = weights.get_tensor("vision_model.head.mlp.fc2.bias").float()
        except SafetensorError as error:
            raise UserError(f"{path} does not hold a SigLIP model") from error
        self.signature = hashlib.sha256(last_bias.numpy()).hexdigest()

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        """Return the arguments from MODEL.UNIONDET.SIGLIP and MODEL.UNIONDET.CACHE in `cfg`."""
        return {"model": siglip_files(cfg), "options": RuntimeOptions.from_config(cfg)}

    def __call__(self, sentences: Sequence[str]) -> Tensor:
        """Return a unit vector for each of K `sentences`, as (K, E)."""
        known = self._shipped()
        new = [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]
        if new:
            known |= self._cached_or_encoded(new)
        return F.normalize(torch.stack([known[sentence] for sentence in sentences]).float(), dim=-1)

    def save(self, sentences: Sequence[str], path: Path) -> None:
        """Run the text encoder on the `sentences`, and write them to `path` in the form that the package ships."""
        embeddings = self._encode(sentences)
        with atomic_path(path) as partial:
            metadata = {"content": json.dumps({"signature": self.signature, "sentences": list(embeddings)})}
            save_file({"embeddings": torch.stack(list(embeddings.values()))}, partial, metadata)

    def _shipped(self) -> dict[str, Tensor]:
        with safe_open(SHIPPED_EMBEDDINGS, "pt") as file:
            content = json.loads(file.metadata()["content"])
            if content["signature"] != self.signature:
                return {}
            return dict(zip(content["sentences"], file.get_tensor("embeddings"), strict=True))

    def _cached_or_encoded(self, sentences: list[str]) -> dict[str, Tensor]:
        embeddings = {}
        cache = self._options.open_cache(f"sentences {self.signature}")
        if cache is None:
            return self._encode(sentences)
        for sentence in sentences:
            if entry := cache.load(cache.path_of(os.fsencode(sentence))):
                embeddings[sentence] = entry["embedding"]
        encoded = self._encode([sentence for sentence in sentences if sentence not in embeddings])
        for sentence, embedding in encoded.items():
            cache.store(cache.path_of(os.fsencode(sentence)), {"embedding": embedding})
        return embeddings | encoded

    @torch.no_grad()
    def _encode(self, sentences: Sequence[str]) -> dict[str, Tensor]:
        """Run the text encoder. The results are rounded to 16 bits, as they are when they are stored."""
        if not sentences:
            return {}
        from tokenizers import Tokenizer

        encoder = load_text_encoder(self._model)
        length = encoder.sizes.max_position_embeddings
        tokenizer = Tokenizer.from_file(self._model.file("tokenizer.json"))
        tokenizer.enable_padding(pad_id=tokenizer.token_to_id(_END_TOKEN), length=length)
        tokenizer.enable_truncation(length)
        embeddings: dict[str, Tensor] = {}
        with progress_bar("Reading the actions", len(sentences), "sentence") as progress:
            for start in range(0, len(sentences), _BATCH_SIZE):
                batch = sentences[start : start + _BATCH_SIZE]
                token_ids = torch.tensor([tokenizer.encode(sentence).ids for sentence in batch])
                embeddings.update(zip(batch, encoder(token_ids).half(), strict=True))
                progress.update(len(batch))
        return embeddings
