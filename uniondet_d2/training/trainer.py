"""detectron2's `DefaultTrainer`, set up for interactions."""

import logging
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import AMPTrainer, DefaultTrainer, HookBase, SimpleTrainer, TrainerBase, create_ddp_model
from detectron2.modeling import build_model
from detectron2.solver.build import maybe_add_gradient_clipping
from detectron2.utils import comm
from torch.nn.parallel import DistributedDataParallel

from ..data import get_records, get_vocabulary, loader
from ..errors import UserError
from ..evaluation import HOIEvaluator
from ..inference.loading import HoiCheckpointer
from ..modeling import UnionDet
from ..modeling.checkpoints import read_vocabulary
from .hooks import PredictionPictures
from .layout_prior import fit_layout_prior, unseen_layouts

logger = logging.getLogger(__name__)


class Trainer(DefaultTrainer):
    def __init__(self, cfg: CfgNode) -> None:
        if not cfg.DATASETS.TRAIN:
            raise UserError("DATASETS.TRAIN is empty: name a data set or a .json file")
        cfg = cfg.clone()
        cfg.defrost()
        cfg.MODEL.UNIONDET.VOCABULARY = _vocabulary_set(cfg)
        cfg = self.auto_scale_workers(cfg, comm.get_world_size())
        for name in cfg.DATASETS.TEST:  # Found now, not after hours of training.
            self.build_test_loader(cfg, name)
        # `DefaultTrainer.__init__`, but for its DDP wrapper, which takes no CPU model, and its checkpointer.
        TrainerBase.__init__(self)
        self.cfg, self.start_iter, self.max_iter = cfg, 0, cfg.SOLVER.MAX_ITER
        data_loader = self.build_train_loader(cfg)
        self.uniondet = self.build_model(cfg)
        optimizer = self.build_optimizer(cfg, self.uniondet)
        on_gpu = self.uniondet.device.type == "cuda"
        model = create_ddp_model(self.uniondet, broadcast_buffers=False, **({} if on_gpu else {"device_ids": None}))
        loop = AMPTrainer if cfg.SOLVER.AMP.ENABLED and on_gpu else SimpleTrainer
        self._trainer = loop(model, data_loader, optimizer)
        self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        self.checkpointer = HoiCheckpointer(model, cfg.OUTPUT_DIR, trainer=weakref.proxy(self))
        self.register_hooks(self.build_hooks())

    @classmethod
    def build_model(cls, cfg: CfgNode) -> UnionDet:
        model = build_model(cfg)
        model.predicts_from_cache = cfg.MODEL.UNIONDET.CACHE.ENABLED and not cfg.MODEL.UNIONDET.POINTS.FLIP_TEST
        if _layout_sets(cfg) and (prior := getattr(model.network.scorer, "prior", None)) is not None:
            prior.requires_grad_(False)  # Fitted beforehand, and DDP must know before it wraps the model.
        return model

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: UnionDet) -> torch.optim.Optimizer:
        """Adam, as in the paper, with any weight decay decoupled and on matrices only."""
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in trained if weight.dim() > 1], "weight_decay": cfg.SOLVER.WEIGHT_DECAY},
            {"params": [weight for weight in trained if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        return maybe_add_gradient_clipping(cfg, torch.optim.AdamW)(groups, lr=cfg.SOLVER.BASE_LR, fused=True)

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Iterable[list[loader.Sample]]:
        return loader.build_train_loader(cfg, get_vocabulary(_vocabulary_set(cfg)))

    @classmethod
    def build_test_loader(cls, cfg: CfgNode, dataset_name: str) -> Iterable[list[loader.Sample]]:
        return loader.build_test_loader(cfg, dataset_name)

    @classmethod
    def build_evaluator(cls, cfg: CfgNode, dataset_name: str) -> HOIEvaluator:
        return HOIEvaluator(dataset_name, Path(cfg.OUTPUT_DIR, "inference", Path(dataset_name).stem))

    @classmethod
    def test(cls, cfg: CfgNode, model: Any, evaluators: Any = None) -> dict[str, Any]:
        """Scores every row, whatever MODEL.UNIONDET.SCORE_THRESH is."""
        model = model.module if isinstance(model, DistributedDataParallel) else model
        with model.predicting_everything():
            return super().test(cfg, model, evaluators)

    def build_hooks(self) -> list[HookBase]:
        built = super().build_hooks()
        if comm.is_main_process() and self.cfg.VIS_PERIOD > 0:
            built.insert(-1, PredictionPictures(self.cfg))  # The last hook writes the events.
        return built

    def resume_or_load(self, resume: bool = True) -> None:
        last = self.checkpointer.get_checkpoint_file() if resume else ""
        if last and read_vocabulary(last) != self.uniondet.vocabulary:
            raise UserError(f"the run in {self.cfg.OUTPUT_DIR} had other classes or actions, so it cannot resume")
        super().resume_or_load(resume)
        if self.start_iter == 0:
            self._fit_prior()

    def _fit_prior(self) -> None:
        prior, vocabulary = getattr(self.uniondet.network.scorer, "prior", None), self.uniondet.vocabulary
        if prior is None or not (names := _layout_sets(self.cfg)):
            return
        if comm.is_main_process():
            logger.info("Fitting the layout prior on %s", ", ".join(names))
            layouts, seen = (loader.merged_records(sets, vocabulary) for sets in (names, self.cfg.DATASETS.TRAIN))
            tested = [record for name in self.cfg.DATASETS.TEST for record in get_records(name)]
            fit_layout_prior(prior, unseen_layouts(layouts, seen, tested), vocabulary, self.cfg.SOLVER.LAYOUT_STEPS)
        if comm.get_world_size() > 1:
            for weight in prior.parameters():
                torch.distributed.broadcast(weight.detach(), 0)

    def train(self) -> Any:
        try:
            return super().train()
        except _Stop as stop:
            raise UserError(str(stop)) from None

    def run_step(self) -> None:
        try:
            super().run_step()
        except FloatingPointError as error:
            self._diverged(" ".join(str(error).split()))
        except UserError as error:
            raise _Stop(error) from None

    def after_step(self) -> None:
        try:
            super().after_step()
        except FloatingPointError as error:  # The checkpointer refuses to save such weights.
            self._diverged(str(error))

    def _diverged(self, cause: str) -> None:
        kept = self.checkpointer.get_checkpoint_file() or "none was saved yet"
        raise _Stop(f"{cause}; lower SOLVER.BASE_LR. The last good checkpoint: {kept}")

    def state_dict(self) -> dict[str, Any]:
        """With the optimizer, which `DefaultTrainer` leaves out in detectron2 0.6."""
        return super().state_dict() | {"_trainer": self._trainer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._trainer.load_state_dict(state["_trainer"])


class _Stop(BaseException):
    """Carries a one-line cause past detectron2's loop, which prints a traceback for any `Exception`."""


def _vocabulary_set(cfg: CfgNode) -> str:
    """The data set whose names the model learns."""
    return cfg.MODEL.UNIONDET.VOCABULARY or cfg.DATASETS.TRAIN[0]


def _layout_sets(cfg: CfgNode) -> list[str]:
    """DATASETS.LAYOUT, less the sets with other actions, as when a V-COCO config is given new data."""
    keys = get_vocabulary(_vocabulary_set(cfg)).keys
    return [name for name in cfg.DATASETS.LAYOUT if get_vocabulary(name).keys == keys]
