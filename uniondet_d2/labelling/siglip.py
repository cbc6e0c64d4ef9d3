"""SigLIP's view of crops and sentences."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..errors import UserError
from ..runtime import RuntimeOptions
from ..runtime.feature_cache import fingerprint
from ..runtime.tuning import choose_dtype

DEFAULT_TEACHER = "google/siglip-base-patch16-224"
_DEFAULT_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"


def context_box(box: Tensor, height: int, width: int) -> tuple[int, int, int, int]:
    """The crop for a box: 30% larger and not too thin, so that it shows what the hands hold."""
    middle, size = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) * 1.3
    size = size.clamp(min=0.75 * float(size.max()))
    left, top = (middle - size / 2).clamp(min=0).floor().int().tolist()
    right, bottom = (middle + size / 2).ceil().int().tolist()
    return left, top, min(right, width), min(bottom, height)


class Siglip:
    """Gives unit vectors on the host. Their product times `scale` is a logit."""

    def __init__(self, source: str, device: torch.device, options: RuntimeOptions) -> None:
        from transformers import AutoTokenizer, SiglipModel

        revision = _DEFAULT_REVISION if source == DEFAULT_TEACHER else None
        try:
            self._model = SiglipModel.from_pretrained(source, revision=revision).eval().requires_grad_(False)
            self._tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load the SigLIP model {source}: {str(error).splitlines()[0]}") from error
        self.scale, self.size = float(self._model.logit_scale.exp()), self._model.config.vision_config.hidden_size
        dtype = choose_dtype(options.precision, device)
        self._cache = options.open_cache(f"{fingerprint(self._model.vision_model)} {dtype}")
        self._model.to(device, dtype)
        self._sentences: dict[str, Tensor] = {}

    def pixels(self, image: Tensor, box: tuple[int, int, int, int]) -> Tensor:
        left, top, right, bottom = box
        side = self._model.config.vision_config.image_size
        return F.interpolate(image[None, :, top:bottom, left:right], (side, side), mode="bicubic", antialias=True)[0]

    def crops(self, image: Tensor, boxes: Sequence[tuple[int, int, int, int]]) -> Tensor:
        """Embeddings (K, D) of parts of a (3, H, W) BGR image; cached, so trying other actions is quick."""
        crops = [self.pixels(image, box) for box in boxes]
        paths = [self._cache.path(crop) for crop in crops]
        found = {path: features for path in paths if (features := self._cache.load(path)) is not None}
        if new := {path: crop for path, crop in zip(paths, crops, strict=True) if path not in found}:
            batch = (torch.stack([*new.values()]).flip(1) / 127.5 - 1).to(self._model.device, self._model.dtype)
            for path, embedding in zip(new, self._model.vision_model(batch).pooler_output.float().cpu(), strict=True):
                found[path] = {"embedding": embedding}
                self._cache.store(path, found[path])
        return F.normalize(torch.stack([found[path]["embedding"] for path in paths]), dim=-1)

    def sentences(self, groups: Sequence[Sequence[str]]) -> Tensor:
        """The mean embedding (K, D) of each group of sentences."""
        if new := sorted({sentence for group in groups for sentence in group} - self._sentences.keys()):
            # SigLIP reads the last position, so it needs the padding that it was trained with.
            length = self._model.config.text_config.max_position_embeddings
            tokens = self._tokenizer(new, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
            for start in range(0, len(new), 64):
                output = self._model.text_model(tokens.input_ids[start : start + 64].to(self._model.device))
                self._sentences |= zip(
                    new[start:], F.normalize(output.pooler_output.float().cpu(), dim=-1), strict=False
                )
        return torch.stack([torch.stack([self._sentences[sentence] for sentence in group]).mean(0) for group in groups])
