"""Prediction on one photo, a batch or a stream."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeGuard

import numpy as np
import torch
from detectron2.config import CfgNode

from ..config import get_config
from ..data.photos import check_pixel_count, photo_size, read_photo
from ..errors import UserError
from ..outputs import StrPath
from .loading import load_model
from .overlap import results_in_order

Photo = np.ndarray | StrPath
Output = dict[str, Any]
Attempt = tuple[np.ndarray, Output] | UserError
_Loaded = tuple[np.ndarray, dict[str, Any]] | UserError

_CUDA_BATCH_SIZE = 32
_CUDA_DECODERS = 12
_BATCH_PIXELS = 40_000_000
# While the caller has one batch, the model runs the next and the one after is decoded.
_BATCHES_AHEAD = 2


class Predictor:
    """Finds interactions in photos, each an (H, W, 3) uint8 BGR array or a path.

    An output is what `DefaultPredictor` gives: "instances" and "interactions", on the host and in the
    photo's own pixels. Outputs share no memory, and threads may share a predictor.
    """

    def __init__(self, cfg: CfgNode | None = None, *, batch_size: int | None = None) -> None:
        if batch_size is not None and batch_size < 1:
            raise UserError(f"the batch size must be at least 1, not {batch_size}")
        self.model = load_model(get_config() if cfg is None else cfg)
        self.vocabulary = self.model.vocabulary
        device = torch.device(self.model.device)
        on_cuda = device.type == "cuda"
        self.batch_size = batch_size or (_CUDA_BATCH_SIZE if on_cuda else 1)
        # Streams come from a pool for each priority; this one cannot be the stream that captures a graph.
        self._copy_stream = torch.cuda.Stream(device, priority=-1) if on_cuda else None
        decoder_count = min(_CUDA_DECODERS, os.cpu_count() or 1) if on_cuda else 1
        # The threads live as long as the predictor, since torch keeps kernel caches for each thread.
        self._decoders = ThreadPoolExecutor(decoder_count, "uniondet-decode", _select_device, (self._copy_stream,))
        self._runner = ThreadPoolExecutor(1, "uniondet-model", _select_device, (self._copy_stream,))

    def __call__(self, photo: Photo) -> Output:
        """One photo's output, with the least delay."""
        bgr = read_photo(photo) if _is_path(photo) else np.require(_checked(photo), requirements=("C", "W"))
        return self.model([_model_input(torch.from_numpy(bgr))])[0]

    def batch(self, photos: Iterable[Photo]) -> list[Output]:
        return list(self.stream(photos))

    def stream(self, photos: Iterable[Photo]) -> Iterator[Output]:
        """The outputs in order. It reads a few batches ahead, so `photos` may be endless."""
        for attempt in self.attempts(photos):
            if isinstance(attempt, UserError):
                raise attempt
            yield attempt[1]

    def attempts(self, photos: Iterable[Photo]) -> Iterator[Attempt]:
        """Like `stream`, but gives (decoded photo, output), or for a bad photo its error, and goes on."""
        if _is_path(photos) or (isinstance(photos, np.ndarray) and photos.ndim != 4):
            raise UserError("expected several photos; for one, call the predictor itself")
        started = (
            self._runner.submit(self._predict, [self._decoders.submit(self._load, photo) for photo in batch])
            for batch in self._batches(photos)
        )
        for attempts in results_in_order(started, _BATCHES_AHEAD):
            yield from attempts

    def _batches(self, photos: Iterable[Photo]) -> Iterator[list[Photo | UserError]]:
        """Large photos make short batches, which bounds the memory whatever the sizes."""
        batch: list[Photo | UserError] = []
        pixels = 0
        for photo in photos:
            try:
                height, width = photo_size(photo) if _is_path(photo) else _checked(photo).shape[:2]
            except UserError as error:
                batch.append(error)
            else:
                # The source may refill its array as soon as it is asked for the next.
                batch.append(photo.copy() if isinstance(photo, np.ndarray) else photo)
                pixels += height * width
            if len(batch) == self.batch_size or pixels >= _BATCH_PIXELS:
                yield batch
                batch, pixels = [], 0
        if batch:
            yield batch

    def _load(self, photo: Photo | UserError) -> _Loaded:
        if isinstance(photo, UserError):
            return photo
        try:
            bgr = photo if isinstance(photo, np.ndarray) else read_photo(photo)
        except UserError as error:
            return error
        return bgr, _model_input(self._to_device(bgr))

    def _to_device(self, bgr: np.ndarray) -> torch.Tensor:
        if self._copy_stream is None:
            return torch.from_numpy(bgr)
        pinned = torch.empty(bgr.shape, dtype=torch.uint8, pin_memory=True)
        np.copyto(pinned.numpy(), bgr)  # torch's own copy would start a team of threads in each decoder.
        # This waits for the copy alone, while the model computes on its own stream. The memory is freed
        # only after the model's results have reached the host, so no `record_stream` is needed.
        with torch.cuda.stream(self._copy_stream):
            return pinned.to(self._copy_stream.device)

    def _predict(self, loading: Sequence[Future[_Loaded]]) -> list[Attempt]:
        loaded = [future.result() for future in loading]
        inputs = [photo[1] for photo in loaded if not isinstance(photo, UserError)]
        outputs = iter(self.model(inputs) if inputs else [])
        return [photo if isinstance(photo, UserError) else (photo[0], next(outputs)) for photo in loaded]


def _select_device(stream: torch.cuda.Stream | None) -> None:
    """A new thread starts on GPU 0, whichever GPU its creator chose."""
    if stream is not None:
        torch.cuda.set_device(stream.device)


def _is_path(photo: object) -> TypeGuard[StrPath]:
    return isinstance(photo, str | os.PathLike)


def _checked(photo: object) -> np.ndarray:
    if not isinstance(photo, np.ndarray):
        raise UserError(f"a photo is a path or an (H, W, 3) uint8 BGR array, not {type(photo).__name__}")
    if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] != 3 or not photo.size:
        raise UserError(f"a photo is an (H, W, 3) uint8 BGR array, not {photo.shape} {photo.dtype}")
    check_pixel_count("the photo", *photo.shape[:2])
    return photo


def _model_input(pixels: torch.Tensor) -> dict[str, Any]:
    return {"image": pixels.permute(2, 0, 1), "height": pixels.shape[0], "width": pixels.shape[1]}
