"""The benchmark's suites. Each takes a `BenchmarkContext` and returns the rows of one table; see docs/speed.md."""

import contextlib
import copy
import io
import itertools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.engine import DefaultPredictor, DefaultTrainer
from detectron2.utils.events import EventStorage

from ..config import get_config
from ..config.loading import ONE_PASS_CONFIG
from ..data.detections import detections_line
from ..errors import UserError
from ..inference.predictor import Predictor
from ..modeling import UnionDet
from ..runtime.export import export_onnx
from ..training import HoiTrainer
from .context import BenchmarkContext, Contenders
from .parts import time_grouping, time_interaction_parts
from .stock_detr import StockDetr
from .timing import Timing, compare_with_first, time_in_turns

INT8_CALIBRATION_PHOTOS = 8
"""Calibration decides an int8 model's accuracy but not its speed, so a few photos are enough here."""
GPU_PHOTOS_PER_RUN = 100
"""In the "folder" suite. A GPU works in large batches, and needs many photos to reach its steady rate."""
TRAINING_WARM_UP_STEPS = 2


def time_paper_model(context: BenchmarkContext) -> list[Timing]:
    """Time the paper's model beside stock RetinaNet, both with the same random detector weights.

    Args:
        context: the photos and options.

    Returns:
        Rows for the baseline, the model, its int8 export if that is asked for, and its interaction parts alone.
    """
    our_cfg, stock_cfg = context.paper_configs
    stock = DefaultPredictor(stock_cfg)
    ours = DefaultPredictor(our_cfg)
    contenders = {
        # Our model gives its results on the host, so the baseline must bring its own there too.
        "Stock RetinaNet, boxes only": lambda photo: stock(photo)["instances"].to("cpu"),
        "Paper model": ours,
    }
    return _time_model(context, contenders, ours.model, "Paper model")


def time_shipped_models(context: BenchmarkContext) -> list[Timing]:
    """Time the one-pass model and the default model, each beside stock DETR at its own input size.

    Args:
        context: the photos and options.

    Returns:
        Rows for the baselines, the models, any exports that are asked for, and the one-pass interaction parts alone.
    """
    contenders, one_pass = _beside_stock_detr(get_config(ONE_PASS_CONFIG, context.overrides), "One-pass model")
    timings = _time_model(context, contenders, one_pass, "One-pass model")
    contenders, _ = _beside_stock_detr(get_config(overrides=context.overrides), "Default model, with SigLIP")
    if context.onnx is not None:
        contenders[context.onnx.name] = Predictor(get_config(context.onnx))
    return [*timings, *context.time_on_photos(contenders)]


def _beside_stock_detr(cfg: CfgNode, name: str) -> tuple[dict[str, Any], UnionDet]:
    """The baseline and the model of a config as contenders, and that model."""
    ours = DefaultPredictor(cfg)
    size = ours.model.input_size
    return {f"Stock DETR at {size.short_edge}, boxes only": StockDetr(cfg, size), name: ours}, ours.model


def time_point_head(context: BenchmarkContext) -> list[Timing]:
    """Time the point head beside the union head, both on DETR and each with its own paper's scoring.

    The heads are untrained, since their work does not depend on their weights.

    Args:
        context: the photos and options.

    Returns:
        Rows for the union head, which is the baseline, for the point head, and for the grouping of points alone.
    """
    # V-COCO's vocabulary is built in, so naming that data set needs none of its files.
    overrides = [*context.overrides, "MODEL.WEIGHTS", "", "MODEL.UNIONDET.VOCABULARY", "vcoco_train"]
    union = DefaultPredictor(get_config("V-COCO/uniondet_detr_R_50_eq6", overrides))
    points = DefaultPredictor(get_config("V-COCO/points_detr_R_50", overrides))
    with warnings.catch_warnings(action="ignore"):  # An untrained model warns that its interactions mean nothing.
        timings = context.time_on_photos({"Union head on DETR": union, "Point head on DETR": points})
    return [*timings, time_grouping(context, points.model)]


def time_folder(context: BenchmarkContext) -> list[Timing]:
    """Time the default model on a stream of files, from decoding them to writing a detections file.

    Args:
        context: the photos and options.

    Returns:
        One row, with the mean time for a photo. The stream is timed as a whole, so both of its figures are equal.
    """
    predictor = Predictor(get_config(overrides=context.overrides))
    on_cpu = predictor.model.device.type == "cpu"
    photo_count = context.runs if on_cpu else context.runs * GPU_PHOTOS_PER_RUN
    timed_paths = list(itertools.islice(itertools.cycle(context.paths), photo_count))
    # A GPU sets itself up anew for each size of photo and of batch, but a CPU only once.
    warm_up_paths = timed_paths[:1] if on_cpu else timed_paths

    def write_detections(paths: list[Path]) -> None:
        with (context.scratch / "interactions.jsonl").open("wb") as lines:
            for path, output in zip(paths, predictor.stream(paths), strict=True):
                lines.write(detections_line(path.name, output["interactions"].to_records()))

    work = "Default model, files to a detections file, per photo"
    seconds = time_in_turns({work: write_detections}, [timed_paths], warm_up=[warm_up_paths])
    return [Timing.from_seconds(work, seconds[work] / photo_count)]


def time_training(context: BenchmarkContext) -> list[Timing]:
    """Time a training step of the paper's model beside one of stock RetinaNet under `DefaultTrainer`.

    Args:
        context: the options, which must name a data set.

    Returns:
        Rows for the baseline and for the model.

    Raises:
        UserError: if there is no data set to train on.
    """
    if context.dataset is None:
        raise UserError("timing the training needs --dataset")
    our_cfg, stock_cfg = copy.deepcopy(context.paper_configs)
    for cfg in (our_cfg, stock_cfg):
        cfg.DATASETS.TEST = ()
        cfg.OUTPUT_DIR = str(context.scratch)

    # DefaultTrainer prints the whole model, which would bury the table. A step needs a storage for its losses.
    with contextlib.redirect_stdout(io.StringIO()), EventStorage():
        ours = HoiTrainer(our_cfg)
        stock = DefaultTrainer(stock_cfg)
        stock.resume_or_load(resume=False)
        ours.resume_or_load(resume=False)
        contenders = {
            "Stock RetinaNet, training step": lambda _step: stock.run_step(),
            "Paper model, training step": lambda _step: ours.run_step(),
        }
        seconds = time_in_turns(contenders, range(context.runs), warm_up=range(TRAINING_WARM_UP_STEPS))
    return compare_with_first(seconds)


SUITES: dict[str, Callable[[BenchmarkContext], list[Timing]]] = {
    "paper": time_paper_model,
    "shipped": time_shipped_models,
    "points": time_point_head,
    "folder": time_folder,
    "training": time_training,
}
"""By their names for `--only`. The command lists the names again, since it cannot import this module for `--help`."""


def _time_model(context: BenchmarkContext, contenders: Contenders, model: UnionDet, name: str) -> list[Timing]:
    """Time the contenders, joined by the model's int8 export if that is asked for, and its interaction parts."""
    interaction_parts = time_interaction_parts(context, model, name)
    if context.int8:
        exported = context.scratch / "int8.onnx"
        # Exporting moves a model to the CPU, so it gets a copy.
        export_onnx(copy.deepcopy(model), exported, context.paths[:INT8_CALIBRATION_PHOTOS])
        contenders = {**contenders, f"{name}, int8 ONNX Runtime": Predictor(get_config(exported))}
    return [*context.time_on_photos(contenders), interaction_parts]
