"""What is timed. Each suite's first row is the baseline of those after it."""

import contextlib
import copy
import io
import itertools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.engine import DefaultPredictor, DefaultTrainer
from detectron2.utils.events import EventStorage

from ..config import CONFIG_DIR, get_config
from ..data.detections import detections_line
from ..data.photos import read_photo
from ..errors import UserError
from ..inference.predictor import Predictor
from ..modeling import UnionDet
from ..modeling.scoring.grouping import group_points
from ..runtime.graphs import capture_graph
from ..runtime.tuning import choose_dtype
from ..structures.input_size import resize_image
from ..structures.tensors import Regions
from ..training.trainer import Trainer
from .random_weights import lifelike_model, stock_config
from .timing import Timing, against_first, time_in_turns

PAPER_CONFIG = "V-COCO/uniondet_R_50_FPN.yaml"
DEMO_PHOTOS = CONFIG_DIR.with_name("demo")


@dataclass
class Benchmark:
    paths: Sequence[Path]
    scratch: Path
    runs: int = 20
    int8: bool = False
    onnx: Path | None = None
    overrides: Sequence[Any] = ()
    dataset: str | None = None

    @cached_property
    def hardware(self) -> str:
        cfg = get_config(overrides=self.overrides)
        device = torch.device(cfg.MODEL.DEVICE)
        name = f"{torch.get_num_threads()} CPU threads ({torch.backends.cpu.get_cpu_capability()})"
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else name
        return f"{name}, {choose_dtype(cfg.MODEL.UNIONDET.PRECISION, device)}, torch {torch.__version__}"

    @cached_property
    def photos(self) -> list[np.ndarray]:
        spread = self.paths[:: max(1, len(self.paths) // self.runs)]
        return [read_photo(path) for path in itertools.islice(itertools.cycle(spread), self.runs)]

    def paper(self) -> list[Timing]:
        cfg, stock = self._paper_configs
        baseline, ours = DefaultPredictor(stock), DefaultPredictor(cfg)
        contenders = {
            "Stock RetinaNet, boxes only": lambda photo: baseline(photo)["instances"].to("cpu"),
            "Paper model": ours,
        }
        return self._compare(contenders, ours.model, "Paper model")

    def shipped(self) -> list[Timing]:
        from transformers import DetrForObjectDetection, DetrImageProcessor

        cfg = get_config(overrides=self.overrides)
        ours, source = DefaultPredictor(cfg), cfg.MODEL.UNIONDET.DETR
        size = {"shortest_edge": ours.model.input_size.short_edge, "longest_edge": ours.model.input_size.long_edge}
        processor = DetrImageProcessor.from_pretrained(source.SOURCE, revision=source.REVISION, size=size)
        detr = DetrForObjectDetection.from_pretrained(source.SOURCE, revision=source.REVISION).to(cfg.MODEL.DEVICE)

        @torch.no_grad()
        def baseline(photo: np.ndarray) -> object:
            outputs = detr(**processor(photo[:, :, ::-1].copy(), return_tensors="pt").to(cfg.MODEL.DEVICE))
            return processor.post_process_object_detection(outputs, target_sizes=[photo.shape[:2]])[0]["boxes"].cpu()

        contenders = {"Stock transformers DETR, boxes only": baseline, "Shipped model": ours}
        if self.onnx is not None:
            contenders[self.onnx.name] = Predictor(get_config(self.onnx))
        return self._compare(contenders, ours.model, "Shipped model")

    def points(self) -> list[Timing]:
        """Both heads with their papers' scoring on DETR, untrained: their work does not depend on the weights."""
        contenders = {}
        untrained = ["MODEL.WEIGHTS", "", "MODEL.UNIONDET.VOCABULARY", "vcoco_train"]  # Its names need no files.
        for name, config in (
            ("Union head", "V-COCO/uniondet_detr_R_50_eq6"),
            ("Point head", "V-COCO/points_detr_R_50"),
        ):
            contenders[f"{name} on DETR"] = DefaultPredictor(get_config(config, [*self.overrides, *untrained]))
        with warnings.catch_warnings(action="ignore"):
            timings = against_first(self._time(contenders))
        network = contenders["Point head on DETR"].model.network
        corners = torch.rand(3, 1, 100, 2, 2, device=network.has_own_row.device).cumsum(3).flatten(3) * 400
        scores = torch.rand(1, 100, len(network.compatibility.optional), device=corners.device)
        arguments = corners[0, :, :20], corners[1], Regions(corners[2], scores, scores, 1), 80.0
        seconds = self._time({"Grouping 20 people, 100 objects and 100 points": lambda _: group_points(*arguments)})
        return timings + against_first(seconds)

    def folder(self) -> list[Timing]:
        """Milliseconds a photo, from JPEG files to detection records."""
        predictor = Predictor(get_config(overrides=self.overrides))
        count = self.runs * (1 if predictor.model.device.type == "cpu" else 100)
        paths = list(itertools.islice(itertools.cycle(self.paths), count))

        def run(batch: list[Path]) -> None:
            with (self.scratch / "interactions.jsonl").open("wb") as lines:
                for path, result in zip(batch, predictor.stream(batch), strict=True):
                    lines.write(detections_line(path.name, result["interactions"].to_records()))

        warm_up = paths[:1] if predictor.model.device.type == "cpu" else paths
        (seconds,) = time_in_turns({"": run}, [paths], [warm_up]).values()
        return [Timing.of("Shipped model, files to a detections file, per photo", seconds / count)]

    def training(self) -> list[Timing]:
        if self.dataset is None:
            raise UserError("timing the training needs --dataset")
        cfg, stock = (config.clone() for config in self._paper_configs)
        for config in (cfg, stock):
            config.DATASETS.TEST, config.OUTPUT_DIR = (), str(self.scratch)
        with contextlib.redirect_stdout(io.StringIO()), EventStorage():  # DefaultTrainer logs the whole model.
            trainers = {"Paper model, training step": Trainer(cfg)}
            trainers = {"Stock RetinaNet, training step": DefaultTrainer(stock), **trainers}
            for trainer in trainers.values():
                trainer.resume_or_load(resume=False)
            steps = {name: lambda _, trainer=trainer: trainer.run_step() for name, trainer in trainers.items()}
            return against_first(time_in_turns(steps, range(self.runs), range(2)))

    @cached_property
    def _paper_configs(self) -> tuple[CfgNode, CfgNode]:
        """Ours and the stock one, with the same random detector."""
        cfg = get_config(PAPER_CONFIG, [*self.overrides, "MODEL.WEIGHTS", ""])
        if self.dataset is not None:
            cfg.DATASETS.TRAIN = (self.dataset,)
        model, stock = lifelike_model(cfg, self.photos[0]), stock_config(cfg)
        stock.MODEL.RETINANET.NUM_CLASSES = len(model.vocabulary.objects)
        for config, part, name in ((cfg, model, "ours.pth"), (stock, model.network.detector.retinanet, "stock.pth")):
            config.MODEL.WEIGHTS = str(self.scratch / name)
            torch.save({"model": part.state_dict()}, config.MODEL.WEIGHTS)
        return cfg, stock

    def _compare(
        self, contenders: dict[str, Callable[[np.ndarray], object]], model: UnionDet, name: str
    ) -> list[Timing]:
        parts = self._interaction_parts(model, name)
        if self.int8:
            from ..runtime.export import export_onnx

            export_onnx(copy.deepcopy(model), self.scratch / "int8.onnx", self.paths[:8])
            contenders[f"{name}, int8 ONNX Runtime"] = Predictor(get_config(self.scratch / "int8.onnx"))
        return [*against_first(self._time(contenders)), parts]

    @torch.no_grad()
    def _interaction_parts(self, model: UnionDet, name: str) -> Timing:
        """The head, the scorer and the choice of rows alone, timed on a photo's real features and detections."""
        network = model.runtime.network
        inputs = []
        for photo in self.photos[:3]:
            image = resize_image(torch.from_numpy(photo).permute(2, 0, 1), model.input_size(*photo.shape[:2]))
            features = network.detector.extract(network.detector.batch([image]))
            inputs.append((features, network.detector.detect(features, model.sizes_of([image]))))
        steps: list[Callable[[], object]] = [partial(network.interact, *arguments) for arguments in inputs]
        if model.device.type == "cuda":
            steps = [capture_graph(step)[0].replay for step in steps]
        work = f"{name}: its interaction parts alone"
        return Timing.of(work, time_in_turns({work: lambda step: step()}, steps * 7, steps)[work])

    def _time(self, contenders: dict[str, Any]) -> dict[str, np.ndarray]:
        # A GPU sets itself up for each size; a CPU only once.
        return time_in_turns(contenders, self.photos, self.photos if torch.cuda.is_initialized() else self.photos[:1])
