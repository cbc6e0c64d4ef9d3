"""detectron2's `DefaultTrainer`, set up for interactions."""

import logging
import weakref
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import torch
from detectron2.config import CfgNode
from detectron2.engine import AMPTrainer, DefaultTrainer, HookBase, SimpleTrainer, TrainerBase, create_ddp_model
from detectron2.modeling import META_ARCH_REGISTRY, build_model
from detectron2.solver.build import maybe_add_gradient_clipping
from detectron2.utils import comm
from detectron2.utils.events import EventWriter
from torch.nn.parallel import DistributedDataParallel

from ..config.ignored_keys import SGD_KEYS, changed_keys
from ..data import build_hoi_test_loader, build_hoi_train_loader, get_records, get_vocabulary
from ..data.catalog import vocabulary_dataset
from ..data.combining import merged_records
from ..data.loader import Sample
from ..errors import UserError, first_few
from ..modeling import HoiCheckpointer, SiglipScorer, UnionDet
from ..modeling.checkpoints import stored_vocabulary, upgrade_state
from ..modeling.scoring.learned.layout_prior import LayoutPrior
from ..modeling.weight_matching import known_entries
from ..registries import require_registered
from ..structures import Vocabulary
from ..weight_files import read_checkpoint
from .action_probe import ProbeFitting
from .hooks import PredictionPictures
from .keeping import PRIOR_PREFIX, KeepKnown
from .layout_prior import fit_layout_prior, unseen_layouts
from .processes import fit_in_main_process
from .run_folder import training_in, write_run_config
from .run_log import WaitingWriters, start_log

logger = logging.getLogger(__name__)


class HoiTrainer(DefaultTrainer):
    """Trains a `UnionDet`. Subclass it as you would `DefaultTrainer`; train_net.py's `Trainer` does so.

    Beyond the stock class, it fits the layout prior first and SigLIP's probe last, keeps what a trained model knew,
    trains on several CPU processes too, and stops a run that diverges with one line. Like that class, it evaluates only
    if a subclass has a `build_evaluator`.

    Args:
        cfg: the training config, which is copied.

    Attributes:
        uniondet: the model, without the wrapper that distributed training puts around `model`.

    Example:
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.data import HoiMapper, build_hoi_train_loader
        >>> from uniondet_d2.training import HoiTrainer
        >>> class UnflippedTrainer(HoiTrainer):
        ...     @classmethod
        ...     def build_train_loader(cls, cfg):
        ...         return build_hoi_train_loader(cfg, mapper=HoiMapper(cfg, augmentations=[]))
        >>> UnflippedTrainer(get_config("Custom/uniondet_detr_R_50"))
        Traceback (most recent call last):
        uniondet_d2.errors.UserError: DATASETS.TRAIN is empty: name a data set or a .json file
    """

    def __init__(self, cfg: CfgNode) -> None:
        if cfg.MODEL.UNIONDET.SCORER.NAME == "PhraseScorer":
            raise UserError(
                "this model goes by the actions' names and has nothing to train: pass --eval-only, or see "
                "docs/own-data.md for training on the labels that it writes"
            )
        given_cfg = cfg.clone()
        cfg = cfg.clone()
        cfg.defrost()
        # Without this the model would take the vocabulary of the weights that it starts from.
        cfg.MODEL.UNIONDET.VOCABULARY = vocabulary_dataset(cfg)
        cfg = self.auto_scale_workers(cfg, comm.get_world_size())
        for name in cfg.DATASETS.TEST:
            self.build_test_loader(cfg, name)  # A missing photo should stop the run now, not after hours of training.

        # The rest follows `DefaultTrainer.__init__`. We cannot call that, because its distributed wrapper refuses a
        # model on the CPU, and it offers no way to choose the checkpointer.
        TrainerBase.__init__(self)
        self.cfg = cfg
        self.start_iter = 0
        self.max_iter = cfg.SOLVER.MAX_ITER
        data_loader = self.build_train_loader(cfg)
        self.uniondet = self.build_model(cfg)
        options = cfg.MODEL.UNIONDET
        # The cache rounds to 16 bits. A single evaluation gains nothing from it, and should match --eval-only's.
        evaluates_often = cfg.TEST.EVAL_PERIOD > 0
        self.uniondet.predicts_from_cache = evaluates_often and options.CACHE.ENABLED and not options.POINTS.FLIP_TEST
        self._keep_known = KeepKnown(self.uniondet)
        self._resumed_from = ""
        self._prior = getattr(self.uniondet.network.scorer, "prior", None)
        self._layout_sets = [] if self._prior is None else _usable_layout_sets(cfg, self.uniondet.vocabulary)
        if self._prior is not None and self._layout_sets:
            # It is fitted before training. The optimizer and the distributed wrapper must know that when they are made.
            self._prior.requires_grad_(False)
        optimizer = self.build_optimizer(cfg, self.uniondet)
        on_gpu = self.uniondet.device.type == "cuda"
        model = create_ddp_model(self.uniondet, broadcast_buffers=False, **({} if on_gpu else {"device_ids": None}))
        loop = AMPTrainer if cfg.SOLVER.AMP.ENABLED and on_gpu else SimpleTrainer
        self._trainer = loop(model, data_loader, optimizer)
        self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        self.checkpointer = HoiCheckpointer(model, cfg.OUTPUT_DIR, trainer=weakref.proxy(self))
        self.checkpointer.before_saving = partial(write_run_config, given_cfg)
        self.register_hooks(self.build_hooks())

    @classmethod
    def build_model(cls, cfg: CfgNode) -> UnionDet:
        """See `DefaultTrainer.build_model`. It does not log every layer."""
        require_registered(META_ARCH_REGISTRY, cfg.MODEL.META_ARCHITECTURE)
        return build_model(cfg)

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: UnionDet) -> torch.optim.Optimizer:
        """Build Adam, as in the paper. Any weight decay is decoupled (AdamW), and spares biases and norms.

        Args:
            cfg: gives SOLVER.BASE_LR, SOLVER.WEIGHT_DECAY and SOLVER.CLIP_GRADIENTS.
            model: its weights that require a gradient are trained.

        Returns:
            The optimizer.

        Raises:
            UserError: if the config sets a key of detectron2's SGD, which would be ignored.
        """
        ignored = changed_keys(cfg, SGD_KEYS)
        if ignored:
            raise UserError(f"{first_few(ignored)} would have no effect on AdamW; override Trainer.build_optimizer")
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in trained if weight.dim() > 1], "weight_decay": cfg.SOLVER.WEIGHT_DECAY},
            {"params": [weight for weight in trained if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        # Under AMP the fused step undoes the scaling of the gradients by itself, which would be after their clipping.
        fused = not (cfg.SOLVER.AMP.ENABLED and cfg.SOLVER.CLIP_GRADIENTS.ENABLED)
        return maybe_add_gradient_clipping(cfg, torch.optim.AdamW)(groups, lr=cfg.SOLVER.BASE_LR, fused=fused)

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Iterable[list[Sample]]:
        """See `build_hoi_train_loader`."""
        return build_hoi_train_loader(cfg)

    @classmethod
    def build_test_loader(cls, cfg: CfgNode, dataset_name: str) -> Iterable[list[Sample]]:
        """See `build_hoi_test_loader`."""
        return build_hoi_test_loader(cfg, dataset_name)

    @classmethod
    def test(cls, cfg: CfgNode, model: Any, evaluators: Any = None) -> dict[str, Any]:
        """See `DefaultTrainer.test`. The evaluators get every interaction, whatever MODEL.UNIONDET.SCORE_THRESH is."""
        if isinstance(model, DistributedDataParallel):
            model = model.module
        with model.predicting_everything():
            return super().test(cfg, model, evaluators)

    def build_hooks(self) -> list[HookBase]:
        """Return detectron2's usual hooks, and those that keep what was known, fit SigLIP's probe and draw."""
        hooks = super().build_hooks()
        if isinstance(self.uniondet.network.scorer, SiglipScorer):
            hooks.insert(0, ProbeFitting(self.cfg, self.uniondet))  # It goes before the last checkpoint is saved.
        hooks.insert(0, self._keep_known)  # Every other hook must see the weights as they are after it.
        if comm.is_main_process() and self.cfg.VIS_PERIOD > 0:
            hooks.insert(-1, PredictionPictures(self.cfg))  # It goes before the last hook, which writes the events.
        return hooks

    def build_writers(self) -> list[EventWriter]:
        """Return detectron2's usual writers, which open their files only once there is something to write."""
        return [WaitingWriters(super().build_writers)]

    def resume_or_load(self, resume: bool = True) -> None:
        """Load the run's last checkpoint, or else load MODEL.WEIGHTS and fit the layout prior.

        Args:
            resume: whether to go on from a checkpoint in OUTPUT_DIR, if there is one.

        Raises:
            UserError: if that checkpoint is of another model.
        """
        self._resumed_from = self.checkpointer.get_checkpoint_file() if resume else ""
        if self._resumed_from:
            self._require_same_model(read_checkpoint(self._resumed_from))
        super().resume_or_load(resume)
        if self._resumed_from:
            return
        known = {}
        if self.cfg.MODEL.WEIGHTS and self.cfg.SOLVER.KEEP_KNOWN > 0:
            known = known_entries(self.uniondet, read_checkpoint(self.cfg.MODEL.WEIGHTS)["model"])
        if known:
            photo_count = sum(len(get_records(name)) for name in self.cfg.DATASETS.TRAIN)
            self._keep_known.remember(known, self.cfg.SOLVER.KEEP_KNOWN, photo_count)
        if self._prior is None or not self._layout_sets:
            return
        if all(PRIOR_PREFIX + key in known and known[PRIOR_PREFIX + key].all() for key in self._prior.state_dict()):
            logger.info("Keeping the layout prior of MODEL.WEIGHTS; SOLVER.KEEP_KNOWN 0 fits it on DATASETS.LAYOUT")
        else:
            fit_in_main_process(self._prior, partial(self._fit_prior, self._prior))

    def _require_same_model(self, checkpoint: dict[str, Any]) -> None:
        """Starting may take a part of another model's weights, but resuming must not turn a run into another model."""
        state = upgrade_state(checkpoint["model"])
        shapes, own_shapes = (
            {key: value.shape for key, value in weights.items() if key.startswith("network.")}
            for weights in (state, self.uniondet.state_dict())
        )
        if "trainer" not in checkpoint:
            cause = "has weights but no optimizer"
        elif stored_vocabulary(state) != self.uniondet.vocabulary:
            cause = "had other classes or actions"
        elif shapes != own_shapes:
            cause = "is of another model than this config"
        else:
            return
        raise UserError(f"the run in {self.cfg.OUTPUT_DIR} {cause}, so it cannot resume")

    def _fit_prior(self, prior: LayoutPrior) -> None:
        logger.info("Fitting the layout prior on %s", ", ".join(self._layout_sets))
        vocabulary = self.uniondet.vocabulary
        layouts = merged_records(self._layout_sets, vocabulary)
        trained = merged_records(self.cfg.DATASETS.TRAIN, vocabulary)
        tested = [record for name in self.cfg.DATASETS.TEST for record in get_records(name)]
        records = unseen_layouts(layouts, trained, tested)
        if layouts and not records:
            raise UserError("every photo of DATASETS.LAYOUT is in DATASETS.TEST, so none may fit the layout prior")
        fit_layout_prior(prior, records, vocabulary, self.cfg.SOLVER.LAYOUT_STEPS, self._keep_known.pull_back)

    def train(self) -> Any:
        """Run the training.

        Returns:
            The results of the last evaluation if TEST.EXPECTED_RESULTS is set, as `DefaultTrainer.train` does.

        Raises:
            UserError: if OUTPUT_DIR holds another run, for a bad photo, or for a loss or weight that is not finite.
        """
        loop_logger = logging.getLogger(SimpleTrainer.__module__)
        loop_logger.addFilter(_is_no_divergence)
        try:
            is_own_run = self.checkpointer.get_checkpoint_file() in (self._resumed_from, self.checkpointer.last_saved)
            with training_in(Path(self.cfg.OUTPUT_DIR), resume=is_own_run):
                return super().train()
        except _StopTraining as stop:
            raise UserError(str(stop)) from None
        finally:
            loop_logger.removeFilter(_is_no_divergence)

    def run_step(self) -> None:
        """Train on one batch."""
        try:
            super().run_step()
        except FloatingPointError as error:
            self._stop_diverged_run(" ".join(str(error).split()))
        except UserError as error:
            raise _StopTraining(error) from None

    def after_step(self) -> None:
        """Run the hooks."""
        start_log()
        try:
            super().after_step()
        except FloatingPointError as error:  # The checkpointer refuses to save weights that are not finite.
            self._stop_diverged_run(str(error))
        except UserError as error:
            raise _StopTraining(error) from None

    def _stop_diverged_run(self, cause: str) -> NoReturn:
        last_checkpoint = self.checkpointer.get_checkpoint_file() or "none was saved yet"
        raise _StopTraining(f"{cause}; lower SOLVER.BASE_LR. The last good checkpoint: {last_checkpoint}")

    def state_dict(self) -> dict[str, Any]:
        """Return what resuming needs. It includes the optimizer, which detectron2 0.6 leaves out."""
        return super().state_dict() | {"_trainer": self._trainer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore a `state` that `state_dict` returned."""
        super().load_state_dict(state)
        self._trainer.load_state_dict(state["_trainer"])


class _StopTraining(BaseException):
    """Carries a one-line cause out of detectron2's loop, which logs a traceback for any ordinary `Exception`."""


def _is_no_divergence(record: logging.LogRecord) -> bool:
    """After 0.6, detectron2 logs a traceback before it raises for a loss that is not finite. Our one line says more."""
    return not (record.exc_info and isinstance(record.exc_info[1], FloatingPointError))


def _usable_layout_sets(cfg: CfgNode, vocabulary: Vocabulary) -> list[str]:
    """DATASETS.LAYOUT without the sets that have another vocabulary, as when a V-COCO config is given new data."""
    usable = []
    for name in cfg.DATASETS.LAYOUT:
        if get_vocabulary(name).keys == vocabulary.keys:
            usable.append(name)
        else:
            logger.warning("%s of DATASETS.LAYOUT is not used: it lists other classes or actions than the model", name)
    return usable
