"""Prediction on one photo, a batch or a stream."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeGuard

import numpy as np
import torch
from detectron2.config import CfgNode

from ..config import get_config
from ..data.photos import photo_size, read_photo
from ..errors import UserError
from ..outputs import StrPath
from .loading import load_model
from .overlap import results_in_order
from .photo_check import check_photo

Photo = np.ndarray | StrPath
Output = dict[str, Any]
Attempt = tuple[np.ndarray, Output] | UserError

_CUDA_BATCH_SIZE = 32
# The most threads that decode photos for a GPU. On a CPU one is enough, since the model is far slower.
_CUDA_DECODERS = 12
# A batch ends early at this many pixels, which bounds the memory whatever the sizes of the photos.
_BATCH_PIXELS = 40_000_000
# While the caller has one batch, the model runs the next, and the one after that is decoded.
_BATCHES_AHEAD = 2


class _LoadedPhoto(NamedTuple):
    bgr: np.ndarray
    model_input: dict[str, Any]


class Predictor:
    """Finds interactions in photos. It is `DefaultPredictor` with paths, batches and streams.

    A photo is a path or an (H, W, 3) uint8 BGR array. An output is a dict with "instances" and "interactions", on the
    host and in the photo's own pixels. Outputs share no memory, and threads may share a predictor. It can
    be pickled, and on a CPU it goes on working in a forked process.

    Args:
        cfg: a config with trained weights. The default is that of `get_config()`.
        batch_size: how many photos of a stream run at once. The default is 32 on a GPU and 1 on a CPU.

    Attributes:
        model: the `UnionDet`, or the `OnnxModel` of an exported file.
        vocabulary: the names that the indices in an output refer to.

    Example:
        >>> from uniondet_d2 import Predictor
        >>> predictor = Predictor()
        >>> rows = predictor("demo/football.jpg")["interactions"].to_records()
        >>> ("kick", "sports ball") in [(row["action"], row.get("object")) for row in rows]
        True
        >>> [output["instances"].image_size for output in predictor.batch(["demo/football.jpg", "demo/cameraman.png"])]
        [(342, 548), (512, 512)]
        >>> for attempt in predictor.attempts(["gone.jpg"]):
        ...     print(attempt)
        gone.jpg is not a readable photo: No such file or directory
    """

    def __init__(self, cfg: CfgNode | None = None, *, batch_size: int | None = None) -> None:
        if batch_size is not None and batch_size < 1:
            raise UserError(f"the batch size must be at least 1, not {batch_size}")
        self.model = load_model(get_config() if cfg is None else cfg)
        self.vocabulary = self.model.vocabulary
        self.batch_size = batch_size or (_CUDA_BATCH_SIZE if torch.device(self.model.device).type == "cuda" else 1)
        self._home_process = os.getpid()
        self._start_threads()

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "vocabulary": self.vocabulary, "batch_size": self.batch_size}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._home_process = os.getpid()
        self._start_threads()

    def _start_threads(self) -> None:
        """Make the threads of this process. A forked one inherits none of its parent's."""
        self._thread_process = os.getpid()
        device = torch.device(self.model.device)
        on_cuda = device.type == "cuda"
        # torch hands out streams from a small pool for each priority. With a priority of its own, this stream can
        # never be the one on which a CUDA graph is being captured.
        self._copy_stream = torch.cuda.Stream(device, priority=-1) if on_cuda else None
        decoder_count = min(_CUDA_DECODERS, os.cpu_count() or 1) if on_cuda else 1
        # The threads live as long as the predictor, since torch keeps its caches of kernels for each thread.
        self._decoders = ThreadPoolExecutor(decoder_count, "uniondet-decode", _select_device, (self._copy_stream,))
        self._runner = ThreadPoolExecutor(1, "uniondet-model", _select_device, (self._copy_stream,))

    def __call__(self, photo: Photo) -> Output:
        """Predict on one photo, with the least delay.

        Args:
            photo: a path or a BGR array.

        Returns:
            Its output.

        Raises:
            UserError: for an unreadable file, or an array that is not 8-bit BGR.
        """
        if os.getpid() != self._home_process:
            # After a fork, GNU OpenMP waits for ever in a thread that had used it before. The model's thread is new.
            return self.batch([photo])[0]
        # torch takes only arrays that are writable and have no negative strides.
        bgr = read_photo(photo) if _is_path(photo) else np.require(check_photo(photo), requirements=("C", "W"))
        return self.model([_model_input(torch.from_numpy(bgr))])[0]

    def batch(self, photos: Iterable[Photo]) -> list[Output]:
        """Predict on several photos.

        Args:
            photos: paths and BGR arrays, of any sizes.

        Returns:
            Their outputs, in order.

        Raises:
            UserError: for the first bad photo.
        """
        return list(self.stream(photos))

    def stream(self, photos: Iterable[Photo]) -> Iterator[Output]:
        """Predict on photos as they come, decoding the next ones while the model runs.

        Args:
            photos: paths and BGR arrays. Only a few batches are read ahead, so it may be endless.

        Yields:
            Their outputs, in order.

        Raises:
            UserError: for a bad photo, after the outputs of those before it.
        """
        for attempt in self.attempts(photos):
            if isinstance(attempt, UserError):
                raise attempt
            _, output = attempt
            yield output

    def attempts(self, photos: Iterable[Photo]) -> Iterator[Attempt]:
        """Do as `stream` does, but go on after a bad photo.

        Args:
            photos: as for `stream`.

        Yields:
            For each photo, its BGR pixels and its output, or else the `UserError` that says what is wrong with it.
        """
        if _is_path(photos) or (isinstance(photos, np.ndarray) and photos.ndim != 4):
            raise UserError("expected several photos; for one, call the predictor itself")
        if os.getpid() != self._thread_process:
            self._start_threads()
        for attempts in results_in_order(map(self._start, self._batches(photos)), _BATCHES_AHEAD):
            yield from attempts

    def _batches(self, photos: Iterable[Photo]) -> Iterator[list[Photo | UserError]]:
        """Group the photos. A bad one is replaced by its error, so that the error keeps its place in the order."""
        batch: list[Photo | UserError] = []
        pixels = 0
        for photo in photos:
            try:
                height, width = photo_size(photo) if _is_path(photo) else check_photo(photo).shape[:2]
            except UserError as error:
                batch.append(error)
            else:
                # An array is copied, since its source may refill it as soon as we ask for the next photo.
                batch.append(photo.copy() if isinstance(photo, np.ndarray) else photo)
                pixels += height * width
            if len(batch) == self.batch_size or pixels >= _BATCH_PIXELS:
                yield batch
                batch = []
                pixels = 0
        if batch:
            yield batch

    def _start(self, batch: list[Photo | UserError]) -> Future[list[Attempt]]:
        """Hand a batch's photos to the decoding threads, and the batch to the model's thread."""
        loading = [self._decoders.submit(self._load, photo) for photo in batch]
        return self._runner.submit(self._predict, loading)

    def _load(self, photo: Photo | UserError) -> _LoadedPhoto | UserError:
        if isinstance(photo, UserError):
            return photo
        try:
            bgr = photo if isinstance(photo, np.ndarray) else read_photo(photo)
        except UserError as error:
            return error
        return _LoadedPhoto(bgr, _model_input(self._to_device(bgr)))

    def _to_device(self, bgr: np.ndarray) -> torch.Tensor:
        if self._copy_stream is None:
            return torch.from_numpy(bgr)
        pinned = torch.empty(bgr.shape, dtype=torch.uint8, pin_memory=True)
        np.copyto(pinned.numpy(), bgr)  # torch's own copy would start a team of threads in each decoding thread.
        # This waits for the copy alone, while the model computes on its own stream. The memory is freed
        # only after the model's results have reached the host, so no `record_stream` is needed.
        with torch.cuda.stream(self._copy_stream):
            return pinned.to(self._copy_stream.device)

    def _predict(self, loading: Sequence[Future[_LoadedPhoto | UserError]]) -> list[Attempt]:
        loaded = [future.result() for future in loading]
        inputs = [photo.model_input for photo in loaded if not isinstance(photo, UserError)]
        outputs = iter(self.model(inputs) if inputs else [])
        return [photo if isinstance(photo, UserError) else (photo.bgr, next(outputs)) for photo in loaded]


def _select_device(stream: torch.cuda.Stream | None) -> None:
    """Point a new thread at the predictor's GPU. It would otherwise start on GPU 0."""
    if stream is not None:
        torch.cuda.set_device(stream.device)


def _is_path(photo: object) -> TypeGuard[StrPath]:
    return isinstance(photo, str | os.PathLike)


def _model_input(pixels: torch.Tensor) -> dict[str, Any]:
    return {"image": pixels.permute(2, 0, 1), "height": pixels.shape[0], "width": pixels.shape[1]}
