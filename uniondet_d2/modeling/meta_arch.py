"""The `UnionDet` meta-architecture: detectron2's model interface around the tensors-only network."""

import json
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn
from torch.nn.modules.module import _IncompatibleKeys

from ..config.defaults import instance_threshold
from ..config.ignored_keys import refuse_ignored_keys
from ..config.loading import follow_weights
from ..config.trained_models import describe_model
from ..data import get_vocabulary
from ..errors import UserError, first_few
from ..registries import build_part, require_registered
from ..runtime import Runtime, RuntimeOptions
from ..structures import Vocabulary
from ..structures.coco import with_coco_first
from ..structures.ground_truth import GroundTruth
from ..structures.input_size import InputSize, resize_image
from ..structures.network_output import NetworkOutput, to_result
from ..structures.typed_actions import typed_vocabulary, warn_of_typos
from .checkpoints import description_entries, read_vocabulary
from .detectors.base import DETECTOR_REGISTRY, InstanceDetector
from .heads.base import HEAD_REGISTRY, InteractionHead
from .network import HoiNetwork
from .scoring.base import SCORER_REGISTRY
from .weight_matching import match_weights

# It is shared by all models, since a lock inside a model would keep that from being copied or pickled.
_RUNTIME_LOCK = threading.Lock()


@META_ARCH_REGISTRY.register()
class UnionDet(nn.Module):
    """The model that every config builds. `from_config` puts it together from the parts that the config names.

    Args:
        network: the forward pass.
        vocabulary: the names of its objects, actions and roles.
        input_size: how prediction resizes a photo.
        score_thresh: the lowest score of an interaction that is returned.
        runtime_options: how the network is run. The default is the tuned path.
        settings: the JSON of the config's values that describe the model, which its checkpoints store.

    Attributes:
        predicts_from_cache: whether prediction goes through the feature cache too. The trainer sets it if it
            evaluates on the same photos again and again.

    Example:
        >>> import cv2
        >>> import torch
        >>> from detectron2.checkpoint import DetectionCheckpointer
        >>> from detectron2.modeling import build_model
        >>> from uniondet_d2 import get_config
        >>> cfg = get_config()
        >>> model = build_model(cfg).eval()
        >>> _ = DetectionCheckpointer(model).load(cfg.MODEL.WEIGHTS)
        >>> image = torch.from_numpy(cv2.imread("demo/football.jpg")).permute(2, 0, 1)
        >>> (output,) = model([{"image": image}])
        >>> sorted(output)
        ['instances', 'interactions']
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
        settings: str = "",
    ) -> None:
        super().__init__()
        self.network = network
        self.vocabulary = vocabulary
        self.input_size = input_size
        self.score_thresh = score_thresh
        self.runtime_options = runtime_options or RuntimeOptions()
        self.settings = settings
        self.predicts_from_cache = False
        self._runtime: Runtime | None = None
        self._has_trained_heads = False
        self.register_state_dict_post_hook(_finish_state_dict)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary | None = None) -> dict[str, Any]:
        """Build the parts that a config names.

        Args:
            cfg: the whole config.
            vocabulary: the model's names. The comment on MODEL.UNIONDET.VOCABULARY gives the default.

        Returns:
            The constructor's arguments.
        """
        if vocabulary is None:
            cfg = follow_weights(cfg)
        refuse_ignored_keys(cfg)
        if cfg.INPUT.FORMAT != "BGR":
            raise UserError("INPUT.FORMAT must be BGR; each detector turns that into what it needs")
        settings = json.dumps(describe_model(cfg))
        options = cfg.MODEL.UNIONDET
        scorer_name = options.SCORER.NAME
        vocabulary = vocabulary or choose_vocabulary(cfg)
        require_registered(SCORER_REGISTRY, scorer_name)
        weights_vocabulary = getattr(SCORER_REGISTRY.get(scorer_name), "weights_vocabulary", None)
        if weights_vocabulary is not None:
            # Such a scorer takes any names. The detector finds COCO's classes, and the other objects come after them.
            vocabulary = replace(vocabulary, objects=with_coco_first(vocabulary.objects))
            warn_of_typos(vocabulary)
        elif not vocabulary.roles:
            # A head finds the regions of pairs, and where no action takes an object there are none.
            cfg = cfg.clone()
            cfg.defrost()
            cfg.MODEL.UNIONDET.HEAD.NAME = ""
        detector = build_part(DETECTOR_REGISTRY, options.DETECTOR.NAME, cfg, weights_vocabulary or vocabulary)
        head = _build_head(cfg, vocabulary, detector)
        with warnings.catch_warnings():
            # Without roles, some of the scorer's layers have no rows.
            warnings.filterwarnings("ignore", "Initializing zero-element tensors")
            scorer = build_part(SCORER_REGISTRY, scorer_name, cfg, vocabulary, detector.feature_size)
        network = HoiNetwork(
            vocabulary=vocabulary,
            detector=detector,
            head=head,
            scorer=scorer,
            max_people=options.MAX_PEOPLE,
            objects_per_role=options.OBJECTS_PER_ROLE,
            max_interactions=options.MAX_INTERACTIONS,
            instance_thresh=instance_threshold(cfg),
        )
        return {
            "network": network,
            "vocabulary": vocabulary,
            "input_size": InputSize.for_testing(cfg),
            "score_thresh": options.SCORE_THRESH,
            "runtime_options": RuntimeOptions.from_config(cfg),
            "settings": settings,
        }

    @property
    def device(self) -> torch.device:
        """Where the model's weights are."""
        return self.network.compatibility.allowed.device

    @property
    def weights_vocabulary(self) -> Vocabulary:
        """What the rows of the weights stand for, and so what a checkpoint stores. Mostly it is `vocabulary`."""
        return self.network.scorer.weights_vocabulary or self.vocabulary

    @property
    def runtime(self) -> Runtime:
        """What runs the network. It is made on first use, and again after the weights, device or mode change."""
        with _RUNTIME_LOCK:
            # Training changes weights at every step, but runs only the frozen detector through the runtime.
            if self._runtime is None or not (self.training or self._runtime.is_current(self.network)):
                self._runtime = Runtime(self.network, self.runtime_options)
            return self._runtime

    def forward(self, batched_inputs: list[dict[str, Any]]) -> Any:
        """Predict, or in training mode compute the losses.

        Args:
            batched_inputs: a dict for each photo. "image" is (3, H, W) BGR with values from 0 to 255. For prediction
                it may have any size, since the model resizes it, and "height" and "width" may give another size for
                the output. For training the dicts are `HoiMapper`'s.

        Returns:
            In evaluation mode, a dict for each photo with "instances" and "interactions", both on the host. In
            training mode, scalar losses by name.
        """
        return self._losses(batched_inputs) if self.training else self._predict(batched_inputs)

    def _losses(self, batched_inputs: list[dict[str, Any]]) -> dict[str, Tensor]:
        if not all("truth" in entry for entry in batched_inputs):
            raise UserError(
                "UnionDet trains on the samples of HoiMapper, not DatasetMapper; to predict, call model.eval() first"
            )
        self._has_trained_heads = True
        images = [entry["image"] for entry in batched_inputs]
        detector = self.network.detector
        features = self.runtime.frozen_features(images) if detector.frozen else detector.extract(detector.batch(images))
        truth = GroundTruth.cat([entry["truth"] for entry in batched_inputs], self.device)
        return self.network.losses(features, self.sizes_of(images), truth)

    @torch.no_grad()
    def _predict(self, batched_inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not self._has_trained_heads:
            warnings.warn("UnionDet's interaction heads are untrained: its interactions mean nothing", stacklevel=1)
        output_sizes = [_output_size(entry) for entry in batched_inputs]
        images = [
            resize_image(entry["image"].to(self.device, non_blocking=True), self.input_size(*size))
            for entry, size in zip(batched_inputs, output_sizes, strict=True)
        ]
        # Only photos of one padded size share a batch, so that a result never depends on the other photos.
        groups = defaultdict(list)
        for index, image in enumerate(images):
            groups[self.network.detector.padded_size(*image.shape[1:])].append(index)

        results = {}
        for group in groups.values():
            outputs = self._run_batch([images[index] for index in group])
            for index, output in zip(group, outputs, strict=True):
                height, width = output_sizes[index]
                _, resized_height, resized_width = images[index].shape
                scale = output.boxes.new_tensor([width / resized_width, height / resized_height] * 2)
                output = output._replace(boxes=output.boxes * scale)
                results[index] = to_result(output, self.vocabulary, (height, width), self.score_thresh)
        return [results[index] for index in range(len(images))]

    def _run_batch(self, images: list[Tensor]) -> list[NetworkOutput]:
        """Each resized photo's output, on the host."""
        runtime = self.runtime
        sizes = self.sizes_of(images)
        if self.predicts_from_cache:
            look = runtime.cached_look(images, sizes)
            output = runtime.network.predict(runtime.frozen_features(images), sizes, look=look)
        else:
            output = runtime(self.network.detector.batch(images), sizes)
        on_host = [field.cpu() for field in output if field is not None]
        return [NetworkOutput(*fields) for fields in zip(*on_host, strict=True)]

    @contextmanager
    def predicting_everything(self) -> Iterator[None]:
        """Within this context the model is in evaluation mode and returns interactions of any score, as AP needs."""
        was_training = self.training
        score_thresh = self.score_thresh
        try:
            self.score_thresh = 0.0
            self.eval()
            yield
        finally:
            self.score_thresh = score_thresh
            self.train(was_training)

    def sizes_of(self, images: list[Tensor]) -> Tensor:
        """Return the widths and heights (B, 2) of `images`, each (3, H, W), as the network takes them."""
        return torch.tensor([[image.shape[2], image.shape[1]] for image in images], dtype=torch.float32).to(self.device)

    def load_state_dict(self, state_dict: Mapping[str, Tensor], strict: bool = True, assign: bool = False) -> Any:
        """Load the weights of a `UnionDet` or of a plain detector.

        Args:
            state_dict: the weights. weight_matching.py says which may be absent or differ.
            strict: it is not used. detectron2's checkpointer always passes False, which would hide a misfit.
            assign: as for `nn.Module.load_state_dict`.

        Returns:
            torch's usual pair, whose `missing_keys` kept their starting values.

        Raises:
            UserError: if the weights do not fit.
        """
        weights, missing = match_weights(self, state_dict)
        # The current values fill the gaps, since detectron2's frozen norms reset any statistics that a state lacks.
        super().load_state_dict(self.network.state_dict(prefix="network.") | weights, assign=assign)
        self._runtime = None
        self._has_trained_heads = not missing
        return _IncompatibleKeys(missing, [])

    def train(self, mode: bool = True) -> Self:
        """See `nn.Module.train`. Training changes the weights, so the runtime is made anew afterwards."""
        if mode != self.training:
            self._runtime = None
        return super().train(mode)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        # torch calls this for `to`, `cuda` and the like, after which the runtime would hold the old tensors.
        self._runtime = None
        return super()._apply(fn, recurse)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_runtime": None}


def _output_size(entry: dict[str, Any]) -> tuple[int, int]:
    """The height and width that the boxes of one input are scaled to."""
    shape = tuple(entry["image"].shape)
    if shape[:-2] != (3,):
        raise UserError(f"an image must have the three channels of BGR, but one is {shape} (channels first)")
    return entry.get("height", shape[1]), entry.get("width", shape[2])


def _build_head(cfg: CfgNode, vocabulary: Vocabulary, detector: InstanceDetector) -> InteractionHead | None:
    options = cfg.MODEL.UNIONDET.HEAD
    if not options.NAME:
        return None
    pyramid = detector.pyramid_shape()
    try:
        return build_part(HEAD_REGISTRY, options.NAME, cfg, vocabulary, pyramid)
    except KeyError as error:
        if error.args[0] not in options.IN_FEATURES:
            raise
        levels = first_few(list(pyramid))
        raise UserError(f"MODEL.UNIONDET.HEAD.IN_FEATURES names {error}, but the detector has {levels}") from None


def _finish_state_dict(model: UnionDet, state: dict[str, Tensor], prefix: str, _: object) -> None:
    """Leave out the weights that a part loads by itself, and add the vocabulary and the format version."""
    pretrained = tuple(
        f"{prefix}{path}.{name}"
        for path, part in model.named_modules()
        for name in getattr(part, "pretrained_prefixes", ())
    )
    for key in [key for key in state if key.startswith(pretrained)]:
        del state[key]
    for key, value in description_entries(model.weights_vocabulary).items():
        state[prefix + key] = value


def choose_vocabulary(cfg: CfgNode) -> Vocabulary:
    """Return the vocabulary of the model of `cfg`, as the comment on MODEL.UNIONDET.VOCABULARY says."""
    if cfg.MODEL.UNIONDET.ACTIONS:
        return typed_vocabulary(cfg.MODEL.UNIONDET.ACTIONS)
    if cfg.MODEL.UNIONDET.VOCABULARY:
        return get_vocabulary(cfg.MODEL.UNIONDET.VOCABULARY)
    stored = read_vocabulary(cfg.MODEL.WEIGHTS)
    if stored is not None:
        return stored
    if not cfg.DATASETS.TRAIN:
        raise UserError("nothing names the actions: set MODEL.WEIGHTS to a trained model, or DATASETS.TRAIN")
    return get_vocabulary(cfg.DATASETS.TRAIN[0])
