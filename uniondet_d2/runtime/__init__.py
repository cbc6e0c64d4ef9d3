"""How the network runs fast. Nothing here changes what it computes beyond rounding."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from detectron2.config import CfgNode
from torch import Tensor, nn

from ..structures.network_output import NetworkOutput
from ..structures.tensors import Features
from .feature_cache import FeatureCache, fingerprint
from .graphs import GraphedNetwork
from .tuning import choose_dtype, tuned_copy


@dataclass(frozen=True)
class RuntimeOptions:
    tuned: bool = True
    precision: str = "auto"
    cache_dir: str = ""
    """Where to keep a frozen detector's features for training; empty for nowhere."""
    cache_gigabytes: float = 32.0

    @classmethod
    def from_config(cls, cfg: CfgNode) -> "RuntimeOptions":
        options = cfg.MODEL.UNIONDET
        cache_dir = options.CACHE.DIR if options.CACHE.ENABLED else ""
        return cls(options.TUNED, options.PRECISION, cache_dir, options.CACHE.MAX_GIGABYTES)

    def open_cache(self, source: str) -> FeatureCache:
        return FeatureCache(Path(self.cache_dir).expanduser(), self.cache_gigabytes * 1e9, source)


class Runtime:
    """Runs a network as its weights are now: make a new one after they change or move."""

    def __init__(self, network: nn.Module, options: RuntimeOptions) -> None:
        self._options, self._source = options, network
        self._device = next(network.parameters()).device
        self.dtype = choose_dtype(options.precision, self._device) if options.tuned else torch.float32
        self.network = tuned_copy(network, self.dtype) if options.tuned else network
        self._run: Callable[[Tensor, Tensor], NetworkOutput] = self.network
        if options.tuned and self._device.type == "cuda":
            self._run = GraphedNetwork(self.network)

    def __call__(self, images: Tensor, sizes: Tensor) -> NetworkOutput:
        return NetworkOutput(*(output.cpu() for output in self._run(images, sizes)))

    @cached_property
    def cache(self) -> FeatureCache | None:
        detector = self._source.detector
        if not self._options.cache_dir or not detector.frozen:
            return None
        weights = fingerprint(*map(detector.get_submodule, detector.heavy_modules or ("",)))
        scaling = detector.normalize(torch.arange(6.0, device=self._device).view(1, 3, 1, 2)).flatten().tolist()
        return self._options.open_cache(f"{type(detector).__qualname__} {weights} {scaling} {self.dtype}")

    @torch.no_grad()
    def frozen_features(self, images: list[Tensor]) -> Features:
        """The frozen detector's features of resized images, from the cache where it has them."""
        detector = self.network.detector
        if (cache := self.cache) is None:
            return {name: value.float() for name, value in detector.extract(detector.batch(images)).items()}
        found = []
        for image in images:
            path = cache.path(image)
            if (features := cache.load(path)) is None:
                features = {name: x.half() for name, x in detector.extract(detector.batch([image])).items()}
                cache.store(path, features)
            found.append(features)
        return {name: _stack([features[name] for features in found], self._device) for name in found[0]}


def _stack(values: list[Tensor], device: torch.device) -> Tensor:
    """Batches of one as a float batch, with zeros after each one's end."""
    shape = [max(sizes) for sizes in zip(*(value.shape[1:] for value in values), strict=True)]
    layout = torch.channels_last if len(shape) == 3 else torch.contiguous_format
    batch = torch.empty(len(values), *shape, device=device, memory_format=layout)
    for target, value in zip(batch, values, strict=True):
        if target.shape != value.shape[1:]:
            target.zero_()
        target[tuple(slice(size) for size in value.shape[1:])] = value[0]
    return batch
