"""Fitting `SiglipScorer`'s probe: a logistic regression on frozen inputs, which takes seconds once they are known."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase
from torch import Tensor
from torch.nn import functional as F

from ..data import get_records, get_vocabulary, require_photos
from ..data.records import Record
from ..errors import UserError, first_few
from ..modeling import UnionDet
from ..modeling.appearance.phrases import general_rivals
from ..modeling.scoring.siglip.probe_scorer import ActionProbe
from ..structures import Vocabulary
from ..structures.tensors import take
from .layout_prior import without_photos
from .processes import fit_in_main_process
from .seen_people import seen_people

MAX_PHOTOS = 5000
"""The most photos of one data set that the probe is fitted on. Each must go through the detector and SigLIP."""

# The fit changes the weights that it starts from. These penalise the square of each change, against the summed loss.
EMBEDDING_PENALTY = 0.06
OWN_EVIDENCE_PENALTY = 50.0
"""On how far one action's weight of the evidence moves from that of the others."""
SHARED_PENALTY = 1.0
"""On the two weights that all actions change together: those of the prior and of the evidence."""
BIAS_PENALTY = 0.02
KNOWN_ACTION_STEP = 0.2
"""An action that has been fitted before changes by this share of what the same penalty would buy a new one. Its weights
of the prior and the evidence do not change at all, since they were balanced over photos of several kinds."""
TEXT_SPREAD_POWER = 0.25
"""A direction of the embedding is easier to learn by this power of the variance that the rivals' sentences have along
it. Those directions tell actions apart, and the others mostly tell photos apart."""
MAX_STEPS = 200

logger = logging.getLogger(__name__)

LabelledPhotos = tuple[list[Record], Vocabulary]


class ProbeExamples(NamedTuple):
    """One row for each of K people.

    Attributes:
        prior_logits: (K, A).
        embeddings: (K, E).
        labels: (K, A) from 0 to 1.
        known: (K, A) 1 where the person's data set has the action. The other labels are unknown, and not negative.
    """

    prior_logits: Tensor
    embeddings: Tensor
    labels: Tensor
    known: Tensor


def probe_photos(cfg: CfgNode, vocabulary: Vocabulary) -> list[LabelledPhotos]:
    """Choose the photos to fit on, from DATASETS.TRAIN and DATASETS.PROBE.

    The photos of DATASETS.TEST are left out of DATASETS.PROBE. Model labels are taken only if there are no others.

    Args:
        cfg: the training config.
        vocabulary: the model's.

    Returns:
        The records and the vocabulary of each data set.

    Raises:
        UserError: if a photo is missing, or a data set has an action that the model lacks.
    """
    tested = [record for name in cfg.DATASETS.TEST for record in get_records(name)]
    sets = [(without_photos(get_records(name), tested), get_vocabulary(name)) for name in cfg.DATASETS.PROBE]
    sets += [(get_records(name), get_vocabulary(name)) for name in cfg.DATASETS.TRAIN]
    has_human_labels = any(not record.get("model_labelled") for records, _ in sets for record in records)
    chosen = []
    for records, own_vocabulary in sets:
        unknown = [key for key in own_vocabulary.keys["actions"] if key not in vocabulary.keys["actions"]]
        if unknown:
            raise UserError(f"a set in DATASETS.PROBE has actions that the model lacks: {first_few(unknown)}")
        records = [record for record in records if not (has_human_labels and record.get("model_labelled"))]
        records = records[:: len(records) // (MAX_PHOTOS + 1) + 1]
        require_photos(records)
        chosen.append((records, own_vocabulary))
    return chosen


@torch.no_grad()
def gather_examples(model: UnionDet, sets: Sequence[LabelledPhotos]) -> ProbeExamples | None:
    """Return the examples of the `sets`, as a `model` in evaluation mode sees them; None if it finds nobody."""
    examples = []
    for records, vocabulary in sets:
        columns = [model.vocabulary.action_index(action) for action in vocabulary.actions]
        for seen in seen_people(model, records, vocabulary):
            prior_logits = model.network.scorer.prior(seen.detections, seen.people).action_logits[0]
            labels = torch.zeros_like(prior_logits)
            labels[:, columns] = take(seen.truth.actions, seen.true_people)[0]
            known = torch.zeros_like(prior_logits)
            known[:, columns] = 1
            examples.append((prior_logits, seen.embeddings[0], labels, known))
    return ProbeExamples(*map(torch.cat, zip(*examples, strict=True))) if examples else None


def fit_probe(probe: ActionProbe, examples: ProbeExamples, *, keep_known: bool = True) -> None:
    """Fit a probe by L-BFGS. It moves from its present weights only as far as the examples ask, so it forgets little.

    Args:
        probe: it is changed in place.
        examples: on the probe's device.
        keep_known: whether the actions that have been fitted before are held more firmly than new ones.
    """
    start_logits = probe(examples.prior_logits, examples.embeddings)
    evidence = probe.evidence(examples.embeddings)
    mean_embedding = examples.embeddings.mean(0)
    basis = _embedding_basis(probe)
    inputs = (examples.embeddings - mean_embedding) @ basis

    is_new = ~(probe.linear.weight.any(1) & keep_known)
    steps = torch.where(is_new, 1.0, KNOWN_ACTION_STEP)
    action_count = start_logits.shape[1]
    shapes = [(basis.shape[1], action_count), (action_count,), (2,), (action_count,)]
    changes = [start_logits.new_zeros(shape, requires_grad=True) for shape in shapes]
    weights, own_evidence, shared, bias = changes
    penalties = (EMBEDDING_PENALTY, OWN_EVIDENCE_PENALTY, SHARED_PENALTY, BIAS_PENALTY)
    optimizer = torch.optim.LBFGS(changes, max_iter=MAX_STEPS, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        logits = start_logits + steps * (inputs @ weights + bias)
        logits = logits + is_new * (shared[0] * examples.prior_logits + (shared[1] + own_evidence) * evidence)
        loss = F.binary_cross_entropy_with_logits(logits, examples.labels, examples.known, reduction="sum")
        loss = loss + sum(penalty * change.square().sum() for penalty, change in zip(penalties, changes, strict=True))
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    with torch.no_grad():
        probe.linear.weight += (steps * (basis @ weights)).T
        probe.linear.bias += steps * (bias - mean_embedding @ basis @ weights)
        probe.prior_weight += is_new * shared[0]
        probe.evidence_weight += is_new * (shared[1] + own_evidence)


def _embedding_basis(probe: ActionProbe) -> Tensor:
    """The principal axes (E, E) of the general rivals' sentences, each as long as it is to be easy to learn."""
    variances, axes = torch.linalg.eigh(probe.evidence.sentences[: len(general_rivals())].T.cov())
    lengths = variances.clamp(min=0) ** TEXT_SPREAD_POWER
    return axes * lengths / (lengths.square() @ variances / variances.sum()).sqrt()


class ProbeFitting(HookBase):
    """Fits the probe after the last step, when the layout prior and the detector are final.

    Args:
        cfg: the training config.
        model: what is being trained, with a `SiglipScorer`.

    Raises:
        UserError: as `probe_photos` does, so that a run does not fail only at its end.
    """

    def __init__(self, cfg: CfgNode, model: UnionDet) -> None:
        self._model = model
        self._keep_known = cfg.SOLVER.KEEP_KNOWN > 0
        self._sets = probe_photos(cfg, model.vocabulary)

    def after_step(self) -> None:
        """Fit the probe if that was the last step."""
        if self.trainer.iter + 1 == self.trainer.max_iter:
            fit_in_main_process(self._model.network.scorer.probe, self._fit)

    def _fit(self) -> None:
        logger.info("Fitting the probe on %d photos", sum(len(records) for records, _ in self._sets))
        with self._model.predicting_everything():
            examples = gather_examples(self._model, self._sets)
        if examples is None:
            logger.warning("SigLIP can look at none of the labelled people, so it goes by the actions' names alone")
        else:
            fit_probe(self._model.network.scorer.probe, examples, keep_known=self._keep_known)
