"""SigLIP's embeddings of image crops and of prompts."""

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
"""The default model is pinned, so that a change on the hub cannot change the labels."""

CONTEXT_SCALE = 1.3
"""A crop is this many times as wide and as high as its box, so that it shows what the hands hold."""
MIN_CROP_ASPECT = 0.75
"""The least ratio of a crop's shorter side to its longer one. SigLIP's input is square, which distorts a thin crop."""
_TEXT_BATCH_SIZE = 64

CropBox = tuple[int, int, int, int]
"""Left, top, right and bottom in whole pixels, ready for slicing an image."""


def context_box(box: Tensor, height: int, width: int) -> CropBox:
    """Choose the crop that shows a box with some of its surroundings.

    Args:
        box: (4,) XYXY in the photo's pixels.
        height: the photo's height in pixels.
        width: the photo's width in pixels.

    Returns:
        The box, enlarged about its centre by `CONTEXT_SCALE`, widened to `MIN_CROP_ASPECT` and cut to the photo.
    """
    center = (box[:2] + box[2:]) / 2
    size = (box[2:] - box[:2]) * CONTEXT_SCALE
    size = size.clamp(min=MIN_CROP_ASPECT * float(size.max()))
    left, top = (center - size / 2).clamp(min=0).floor().int().tolist()
    right, bottom = (center + size / 2).ceil().int().tolist()
    return left, top, min(right, width), min(bottom, height)


class SiglipEncoder:
    """A frozen SigLIP model, which embeds crops and prompts in one space. Its results are float32 on the host.

    Args:
        source: the model's name on the Hugging Face hub, or its folder.
        device: where the model runs.
        options: the precision to run in, and the feature cache in which to keep the crops' embeddings.

    Attributes:
        logit_scale: turns the dot product of a crop's and a prompt's embedding into a logit. SigLIP's bias is left
            out, because only differences between logits are used.
        embedding_size: D, the length of an embedding.

    Raises:
        UserError: if the model cannot be found or read.
    """

    def __init__(self, source: str, device: torch.device, options: RuntimeOptions) -> None:
        from transformers import AutoTokenizer, SiglipModel

        revision = _DEFAULT_REVISION if source == DEFAULT_TEACHER else None
        try:
            self._model = SiglipModel.from_pretrained(source, revision=revision).eval().requires_grad_(False)
            self._tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot load the SigLIP model {source}: {str(error).splitlines()[0]}") from error
        self.logit_scale = float(self._model.logit_scale.exp())
        self.embedding_size = self._model.config.vision_config.hidden_size

        dtype = choose_dtype(options.precision, device)
        self._crop_cache = options.open_cache(f"{fingerprint(self._model.vision_model)} {dtype}")
        self._model.to(device, dtype)
        self._sentence_embeddings: dict[str, Tensor] = {}

    def embed_crops(self, image: Tensor, boxes: Sequence[CropBox]) -> Tensor:
        """Embed parts of a photo. With the feature cache on, trying other actions on the same photo is quick.

        Args:
            image: (3, H, W) uint8 BGR.
            boxes: K crops, as `context_box` gives them.

        Returns:
            (K, D) unit vectors.
        """
        crops = [self._resized_crop(image, box) for box in boxes]
        if self._crop_cache is None:
            return F.normalize(self._run_vision_model(torch.stack(crops)), dim=-1)

        paths = [self._crop_cache.path(crop) for crop in crops]
        embeddings = {}
        uncached_crops = {}
        for path, crop in zip(paths, crops, strict=True):
            cached = self._crop_cache.load(path)
            if cached is None:
                uncached_crops[path] = crop
            else:
                embeddings[path] = cached["embedding"]

        if uncached_crops:
            new_embeddings = self._run_vision_model(torch.stack(list(uncached_crops.values())))
            for path, embedding in zip(uncached_crops, new_embeddings, strict=True):
                embeddings[path] = embedding
                self._crop_cache.store(path, {"embedding": embedding})
        return F.normalize(torch.stack([embeddings[path] for path in paths]), dim=-1)

    def embed_prompts(self, prompt_groups: Sequence[Sequence[str]]) -> Tensor:
        """Embed groups of sentences. Each sentence goes through the model once, and is remembered after that.

        Args:
            prompt_groups: K groups, each with one or more wordings of the same thing.

        Returns:
            (K, D): for each group, the mean of its sentences' unit vectors.
        """
        sentences = {sentence for group in prompt_groups for sentence in group}
        new_sentences = sorted(sentences - self._sentence_embeddings.keys())
        for start in range(0, len(new_sentences), _TEXT_BATCH_SIZE):
            batch = new_sentences[start : start + _TEXT_BATCH_SIZE]
            self._sentence_embeddings.update(zip(batch, self._run_text_model(batch), strict=True))

        means = []
        for group in prompt_groups:
            embeddings = torch.stack([self._sentence_embeddings[sentence] for sentence in group])
            means.append(embeddings.mean(0))
        return torch.stack(means)

    def _resized_crop(self, image: Tensor, box: CropBox) -> Tensor:
        """Cut out a box and stretch it to the model's square input."""
        left, top, right, bottom = box
        side = self._model.config.vision_config.image_size
        return F.interpolate(image[None, :, top:bottom, left:right], (side, side), mode="bicubic", antialias=True)[0]

    def _run_vision_model(self, crops: Tensor) -> Tensor:
        """The unnormalised embeddings (K, D) of resized BGR crops (K, 3, side, side)."""
        pixels = crops.flip(1) / 127.5 - 1  # SigLIP takes RGB values from -1 to 1.
        output = self._model.vision_model(pixels.to(self._model.device, self._model.dtype))
        return output.pooler_output.float().cpu()

    def _run_text_model(self, sentences: list[str]) -> Tensor:
        """The unit vectors (K, D) of K sentences."""
        # SigLIP takes its embedding from the last position, so it needs the full padding that it was trained with.
        length = self._model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            sentences, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        output = self._model.text_model(tokens.input_ids.to(self._model.device))
        return F.normalize(output.pooler_output.float().cpu(), dim=-1)
