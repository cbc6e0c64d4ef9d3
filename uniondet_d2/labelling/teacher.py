"""The teacher model: a frozen detector, SigLIP and a scorer, which together label one photo."""

from collections.abc import Callable, Sequence

import torch
from detectron2.config import CfgNode
from torch import Tensor
from tqdm import tqdm

from ..data import require_photos
from ..data.mapper import map_for_testing
from ..data.records import Annotation, Interaction, Record
from ..errors import UserError
from ..modeling import UnionDet
from ..modeling.scoring.learned.layout_prior import LayoutPrior
from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..training.layout_prior import fit_layout_prior, unseen_layouts
from .annotations import LabelProbabilities, to_annotations
from .features import PersonFeatureExtractor, PersonFeatures
from .linear_probe import LinearProbeScorer, ProbeTrainingSet
from .rows import concatenate_rows
from .siglip import DEFAULT_TEACHER, SiglipEncoder
from .zero_shot import ZeroShotScorer

MAX_PROBE_PHOTOS = 5000
"""The most labelled photos that the probe is fitted on. Each must go through the detector and SigLIP."""

# The layout prior's training grows with the labels, up to SOLVER.LAYOUT_STEPS, so that a few labels are fitted quickly.
PRIOR_BASE_STEPS = 100
PRIOR_STEPS_PER_RECORD = 2


class Teacher:
    """Labels photos. Without any labels it uses `ZeroShotScorer`; with some, it fits a `LinearProbeScorer` first.

    Args:
        cfg: gives the detector, the device and the feature cache. It is not changed.
        vocabulary: the actions and roles to label.
        siglip: a SigLIP model's name on the Hugging Face hub, or its folder.
        labelled: records with photos, indexed by `vocabulary`, on which to fit the linear probe. They also fit the
            layout prior if `layouts` is empty.
        layouts: records, which need no photos, on which to fit the layout prior.

    Raises:
        UserError: if SigLIP cannot be loaded, a labelled photo is missing, or the labels have no usable person.
    """

    def __init__(
        self,
        cfg: CfgNode,
        vocabulary: Vocabulary,
        *,
        siglip: str = DEFAULT_TEACHER,
        labelled: Sequence[Record] = (),
        layouts: Sequence[Record] = (),
    ) -> None:
        stride = len(labelled) // MAX_PROBE_PHOTOS + 1
        labelled = labelled[::stride]
        require_photos(labelled)
        self._vocabulary = vocabulary

        cfg = cfg.clone()
        cfg.MODEL.UNIONDET.HEAD.NAME = ""  # Only the detector is used, so no interaction head is built.
        model = UnionDet(cfg, vocabulary).to(cfg.MODEL.DEVICE).eval()
        encoder = SiglipEncoder(siglip, model.device, model.runtime_options)

        # A resumed run must get the same teacher, so fitting is seeded. The caller's random state is put back.
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            prior = None
            if labelled or layouts:
                prior = self._fit_prior(layouts or labelled, labelled, max_steps=cfg.SOLVER.LAYOUT_STEPS)
            self._extract_features = PersonFeatureExtractor(model, encoder, prior)

            self._scorer: Callable[[PersonFeatures], LabelProbabilities]
            if prior is None:
                self._scorer = ZeroShotScorer(vocabulary)
            else:
                scorer = LinearProbeScorer(vocabulary, prior, encoder.embedding_size)
                if labelled:
                    scorer.fit(self._training_set(labelled))
                self._scorer = scorer

    @torch.no_grad()
    def __call__(self, image: Tensor) -> tuple[list[Annotation], list[Interaction]]:
        """Label one photo.

        Args:
            image: (3, H, W) uint8 BGR, at the photo's own size.

        Returns:
            The "annotations" and the scored "interactions" of the photo's record. Both are empty if the photo has
            nobody large and certain enough to label.
        """
        features = self._extract_features(image)
        if features is None:
            return [], []
        return to_annotations(features, self._scorer(features), self._vocabulary)

    def _fit_prior(self, records: Sequence[Record], probe_records: Sequence[Record], max_steps: int) -> LayoutPrior:
        """Fit a layout prior. The probe's photos are left out if possible, so that it sees the prior's real errors."""
        prior = LayoutPrior(self._vocabulary)
        steps = min(max_steps, PRIOR_BASE_STEPS + PRIOR_STEPS_PER_RECORD * len(records))
        fit_layout_prior(prior, unseen_layouts(records, probe_records, ()), self._vocabulary, steps)
        return prior

    def _training_set(self, records: Sequence[Record]) -> ProbeTrainingSet:
        """Extract the features of the labelled people in these photos."""
        photos = []
        for record in tqdm(records, desc="Fitting the probe", unit="photo"):
            features = self._extract_features(map_for_testing(record)["image"])
            if features is not None:
                truth = GroundTruth.from_record(record, self._vocabulary)
                photos.append(ProbeTrainingSet.from_photo(features, truth, self._vocabulary.person))
        if not any(len(photo.actions) for photo in photos):
            raise UserError("the detector finds none of the labelled people, so no probe can be fitted")
        return concatenate_rows(photos)
