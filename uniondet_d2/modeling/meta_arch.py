"""The `UnionDet` meta-architecture: detectron2's model interface around the tensors-only network."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn
from torch.nn.modules.module import _IncompatibleKeys

from ..data import get_vocabulary
from ..errors import UserError
from ..registries import build_part
from ..runtime import Runtime, RuntimeOptions
from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..structures.input_size import InputSize, resize_image
from ..structures.network_output import NetworkOutput, to_result
from .checkpoints import fit_state, read_vocabulary, stamp
from .detectors.base import DETECTOR_REGISTRY
from .heads.base import HEAD_REGISTRY
from .network import HoiNetwork
from .scoring.base import SCORER_REGISTRY

_RUNTIME_LOCK = threading.Lock()


@META_ARCH_REGISTRY.register()
class UnionDet(nn.Module):
    """Takes dicts with a (3, H, W) BGR "image" of values 0 to 255, and "height" and "width" for the output.

    In evaluation mode it resizes each image itself and gives "instances" and "interactions" on the host.
    In training it takes `HoiMapper`'s dicts and gives losses.
    """

    @configurable
    def __init__(
        self,
        *,
        network: HoiNetwork,
        vocabulary: Vocabulary,
        input_size: InputSize,
        score_thresh: float = 0.5,
        runtime_options: RuntimeOptions | None = None,
    ) -> None:
        super().__init__()
        self.network, self.vocabulary, self.input_size = network, vocabulary, input_size
        self.score_thresh, self.runtime_options = score_thresh, runtime_options or RuntimeOptions()
        self.predicts_from_cache = False
        """Whether prediction goes through the feature cache too, as suits photos that are seen again."""
        self._runtime: Runtime | None = None
        self._has_trained_heads = False
        self.register_state_dict_post_hook(_finish_state_dict)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary | None = None) -> dict[str, Any]:
        if cfg.INPUT.FORMAT != "BGR":
            raise UserError("INPUT.FORMAT must be BGR; each detector turns that into what it needs")
        options, vocabulary = cfg.MODEL.UNIONDET, vocabulary or _choose_vocabulary(cfg)
        if not vocabulary.roles:
            raise UserError("no action of the vocabulary takes an object")
        detector = build_part(DETECTOR_REGISTRY, options.DETECTOR.NAME, cfg, vocabulary)
        head = None
        if options.HEAD.NAME:
            head = build_part(HEAD_REGISTRY, options.HEAD.NAME, cfg, vocabulary, detector.pyramid_shape())
        network = HoiNetwork(
            vocabulary=vocabulary,
            detector=detector,
            head=head,
            scorer=build_part(SCORER_REGISTRY, options.SCORER.NAME, cfg, vocabulary, detector.feature_size),
            max_people=options.MAX_PEOPLE,
            objects_per_role=options.OBJECTS_PER_ROLE,
            max_interactions=options.MAX_INTERACTIONS,
        )
        return {
            "network": network,
            "vocabulary": vocabulary,
            "input_size": InputSize.for_testing(cfg),
            "score_thresh": options.SCORE_THRESH,
            "runtime_options": RuntimeOptions.from_config(cfg),
        }

    @property
    def device(self) -> torch.device:
        return self.network.has_own_row.device

    @property
    def runtime(self) -> Runtime:
        with _RUNTIME_LOCK:
            if self._runtime is None:
                self._runtime = Runtime(self.network, self.runtime_options)
            return self._runtime

    def forward(self, batched_inputs: list[dict[str, Any]]) -> Any:
        return self._losses(batched_inputs) if self.training else self._predict(batched_inputs)

    def _losses(self, batched_inputs: list[dict[str, Any]]) -> dict[str, Tensor]:
        self._has_trained_heads = True
        images, detector = [entry["image"] for entry in batched_inputs], self.network.detector
        features = self.runtime.frozen_features(images) if detector.frozen else detector.extract(detector.batch(images))
        truth = GroundTruth.cat([entry["truth"] for entry in batched_inputs], self.device)
        return self.network.losses(features, self.sizes_of(images), truth)

    @torch.no_grad()
    def _predict(self, batched_inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not self._has_trained_heads:
            warnings.warn("UnionDet's interaction heads are untrained: its interactions mean nothing", stacklevel=1)
        if odd := [tuple(entry["image"].shape) for entry in batched_inputs if entry["image"].shape[:-2] != (3,)]:
            raise UserError(f"an image must have the three channels of BGR, but one is {odd[0]} (channels first)")
        detector, runtime = self.network.detector, self.runtime
        sizes = [(x.get("height", x["image"].shape[1]), x.get("width", x["image"].shape[2])) for x in batched_inputs]
        images = [
            resize_image(entry["image"].to(self.device, non_blocking=True), self.input_size(*size))
            for entry, size in zip(batched_inputs, sizes, strict=True)
        ]
        # Only photos of one padded size share a batch, so that a result never depends on the other photos.
        groups = defaultdict(list)
        for index, image in enumerate(images):
            groups[detector.padded_size(*image.shape[1:])].append(index)
        results = {}
        for group in groups.values():
            batch = [images[index] for index in group]
            if self.predicts_from_cache:
                outputs = runtime.network.predict(runtime.frozen_features(batch), self.sizes_of(batch))
            else:
                outputs = runtime(detector.batch(batch), self.sizes_of(batch))
            for index, boxes, *rest in zip(group, *(output.cpu() for output in outputs), strict=True):
                (height, width), (_, rows, columns) = sizes[index], images[index].shape
                triplets = NetworkOutput(boxes * boxes.new_tensor([width / columns, height / rows] * 2), *rest)
                results[index] = to_result(triplets, self.vocabulary, sizes[index], self.score_thresh)
        return [results[index] for index in range(len(images))]

    @contextmanager
    def predicting_everything(self) -> Iterator[None]:
        """Evaluation mode without a score threshold, for a while."""
        training, shown, self.score_thresh = self.training, self.score_thresh, 0.0
        try:
            self.eval()
            yield
        finally:
            self.train(training).score_thresh = shown

    def sizes_of(self, images: list[Tensor]) -> Tensor:
        """The widths and heights (B, 2), as the network takes them."""
        return torch.tensor([[image.shape[2], image.shape[1]] for image in images], dtype=torch.float32).to(self.device)

    def load_state_dict(self, state_dict: Mapping[str, Tensor], strict: bool = True, assign: bool = False) -> Any:
        """Also takes a plain detector's weights. A misfit is an error even for detectron2's lenient checkpointer."""
        fitted, missing = fit_state(self, state_dict)
        # Nothing may be absent: detectron2's frozen norms reset their statistics when a state lacks them.
        super().load_state_dict(self.network.state_dict(prefix="network.") | fitted, assign=assign)
        self._runtime, self._has_trained_heads = None, not missing
        return _IncompatibleKeys(missing, [])

    def train(self, mode: bool = True) -> Self:
        if mode != self.training:
            self._runtime = None
        return super().train(mode)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self._runtime = None
        return super()._apply(fn, recurse)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_runtime": None}


def _finish_state_dict(model: UnionDet, state: dict[str, Tensor], prefix: str, _: object) -> None:
    pretrained = tuple(f"{prefix}network.detector.{name}" for name in model.network.detector.pretrained_prefixes)
    for key in [key for key in state if key.startswith(pretrained)]:
        del state[key]
    state.update({prefix + key: value for key, value in stamp(model.vocabulary).items()})


def _choose_vocabulary(cfg: CfgNode) -> Vocabulary:
    if cfg.MODEL.UNIONDET.VOCABULARY:
        return get_vocabulary(cfg.MODEL.UNIONDET.VOCABULARY)
    if (stored := read_vocabulary(cfg.MODEL.WEIGHTS)) is not None:
        return stored
    if not cfg.DATASETS.TRAIN:
        raise UserError("nothing names the actions: set MODEL.WEIGHTS to a trained model, or DATASETS.TRAIN")
    return get_vocabulary(cfg.DATASETS.TRAIN[0])
