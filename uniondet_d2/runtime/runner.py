"""Running a network in the fastest way that its device and the options allow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from detectron2.config import CfgNode
from torch import Tensor, nn

from ..structures.network_output import NetworkOutput
from ..structures.tensors import Features
from .feature_cache import FeatureCache, fingerprint
from .graphs import GraphedNetwork
from .int8 import engine_version
from .tuning import choose_dtype, tuned_copy

if TYPE_CHECKING:
    from ..modeling.appearance.person_encoder import Look
    from ..modeling.network import HoiNetwork


@dataclass(frozen=True)
class RuntimeOptions:
    """The keys under MODEL.UNIONDET that decide how the network runs.

    Attributes:
        tuned: whether to run a tuned copy, and on a GPU as CUDA graphs.
        precision: "auto", "fp32", "bf16" or "fp16", for the tuned copy.
        cache_dir: the folder of the feature cache; empty for no cache.
        cache_gigabytes: the most that the cache may hold.
    """

    tuned: bool = True
    precision: str = "auto"
    cache_dir: str = ""
    cache_gigabytes: float = 32.0

    @classmethod
    def from_config(cls, cfg: CfgNode) -> "RuntimeOptions":
        """Return the options that TUNED, PRECISION and CACHE set in `cfg`."""
        options = cfg.MODEL.UNIONDET
        cache_dir = options.CACHE.DIR if options.CACHE.ENABLED else ""
        return cls(options.TUNED, options.PRECISION, cache_dir, options.CACHE.MAX_GIGABYTES)

    def uses_int8(self, device: torch.device) -> bool:
        """Say whether, on this `device`, the networks that have an `int8_plan` run in the int8 engine."""
        return self.tuned and self.precision == "auto" and device.type == "cpu"

    def open_cache(self, source: str) -> FeatureCache | None:
        """Open the feature cache.

        Args:
            source: text that changes with everything, other than the photo, that the features depend on.

        Returns:
            A cache that finds only the entries of this source, or None if caching is off.
        """
        if not self.cache_dir:
            return None
        return FeatureCache(Path(self.cache_dir).expanduser(), self.cache_gigabytes * 1e9, source)


class Runtime:
    """Runs a network with its weights as they are now. Make a new one after they change or move.

    Args:
        network: the plain network, which is not changed.
        options: how to run it.

    Attributes:
        network: what runs: the tuned copy, or the plain network itself.
        dtype: what its heavy layers compute in, outside the int8 engine.
        uses_int8: whether the networks that have an `int8_plan` run in that engine.
    """

    def __init__(self, network: "HoiNetwork", options: RuntimeOptions) -> None:
        self._options = options
        self._plain_network = network
        self._modules = list(network.modules())
        self._weights_state = _state_of(self._modules)
        self._device = next(network.parameters()).device
        self.dtype = choose_dtype(options.precision, self._device) if options.tuned else torch.float32
        self.uses_int8 = options.uses_int8(self._device)
        self.network = tuned_copy(network, self.dtype, self.uses_int8) if options.tuned else network
        self._run: Callable[[Tensor, Tensor], NetworkOutput] = self.network
        if options.tuned and self._device.type == "cuda":
            self._run = GraphedNetwork(self.network)

    def __call__(self, images: Tensor, sizes: Tensor) -> NetworkOutput:
        """See `HoiNetwork.forward`."""
        return self._run(images, sizes)

    def is_current(self, network: "HoiNetwork") -> bool:
        """Say whether this still runs `network`, with none of its layers or weights changed or replaced since."""
        return network is self._plain_network and _state_of(self._modules) == self._weights_state

    @cached_property
    def cache(self) -> FeatureCache | None:
        """The cache of this detector's features; None if caching is off or the detector is not frozen."""
        detector = self._plain_network.detector
        if not self._options.cache_dir or not detector.frozen:
            return None
        module_names = detector.heavy_modules or ("",)  # The empty name is the detector as a whole.
        modules = [detector.get_submodule(name) for name in module_names]
        # The features also depend on how pixels are normalised. Two values for each channel reveal that.
        test_pixels = torch.arange(6.0, device=self._device).view(1, 3, 1, 2)
        normalised = detector.normalize(test_pixels).flatten().tolist()
        source = f"{type(detector).__qualname__} {fingerprint(*modules)} {normalised} {self._number_format(*modules)}"
        return self._options.open_cache(source)

    @cached_property
    def _crop_cache(self) -> FeatureCache | None:
        person_encoder = self._plain_network.person_encoder
        assert person_encoder is not None
        siglip = person_encoder.siglip
        return self._options.open_cache(f"{fingerprint(siglip)} {self._number_format(siglip)}")

    def cached_look(self, images: list[Tensor], sizes: Tensor) -> "Look | None":
        """Do `HoiNetwork.look_into` for the resized `images` of these `sizes`, through the feature cache."""
        if self.network.person_encoder is None:
            return None
        embed = self._embed_through_cache if self._options.cache_dir else None
        return self.network.look_into(self.network.detector.batch(images), sizes, embed)

    def _embed_through_cache(self, crops: Tensor) -> Tensor:
        cache = self._crop_cache
        person_encoder = self.network.person_encoder
        assert cache is not None and person_encoder is not None
        embeddings = []
        for crop in crops:
            path = cache.path(crop)
            entry = cache.load(path)
            if entry is None:
                entry = {"embedding": person_encoder.siglip(crop[None])}
                cache.store(path, entry)
            embeddings.append(entry["embedding"].to(self._device))
        return torch.cat(embeddings)

    def _number_format(self, *modules: nn.Module) -> str:
        """Text that changes with the way in which these modules round."""
        plans = [module.int8_plan for module in modules if self.uses_int8 and hasattr(module, "int8_plan")]
        return " ".join([str(self.dtype), *map(engine_version, plans)])

    @torch.no_grad()
    def frozen_features(self, images: list[Tensor]) -> Features:
        """Extract a frozen detector's features, or take them from the cache.

        Args:
            images: resized photos, each (3, H, W) BGR of values from 0 to 255.

        Returns:
            What `detector.extract` gives for their batch, in fp32. With a cache, the values are rounded to 16 bits,
            also when they are first computed, so that results do not depend on what the cache holds.
        """
        detector = self.network.detector
        is_one_size = len({image.shape for image in images}) == 1
        if self.cache is None and (is_one_size or detector.takes_padding):
            return {name: value.float() for name, value in detector.extract(detector.batch(images)).items()}
        per_photo = [self._features_of(image) for image in images]
        return {name: _stack([features[name] for features in per_photo], self._device) for name in per_photo[0]}

    def _features_of(self, image: Tensor) -> Features:
        detector = self.network.detector
        if self.cache is None:
            return detector.extract(detector.batch([image]))
        path = self.cache.path(image)
        features = self.cache.load(path)
        if features is None:
            features = {name: value.half() for name, value in detector.extract(detector.batch([image])).items()}
            self.cache.store(path, features)
        return features


def _state_of(modules: list[nn.Module]) -> list[object]:
    """What changes when a layer or a weight is replaced, or when a weight is written to, which torch counts."""
    state: list[object] = []
    # This runs before each prediction, and the public `parameters` would take several times as long.
    for module in modules:
        state += map(id, module._modules.values())
        for tensor in (*module._parameters.values(), *module._buffers.values()):
            if tensor is not None:
                state += (tensor.data_ptr(), None if tensor.is_inference() else tensor._version)
    return state


def _stack(values: list[Tensor], device: torch.device) -> Tensor:
    """Join batches of one into one fp32 batch, padding the smaller ones with zeros."""
    shape = [max(sizes) for sizes in zip(*(value.shape[1:] for value in values), strict=True)]
    memory_format = torch.channels_last if len(shape) == 3 else torch.contiguous_format
    batch = torch.empty(len(values), *shape, device=device, memory_format=memory_format)
    for slot, value in zip(batch, values, strict=True):
        if slot.shape != value.shape[1:]:
            slot.zero_()
        slot[tuple(slice(size) for size in value.shape[1:])] = value[0]
    return batch
