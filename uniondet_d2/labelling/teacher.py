"""The teacher: the frozen detector, SigLIP and, given labels, a layout prior and a probe."""

from collections.abc import Callable, Sequence

import torch
from detectron2.config import CfgNode
from detectron2.structures import BoxMode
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
from .judges import Examples, LabelProbabilities, ProbeJudge, ZeroShotJudge, join
from .observer import Observation, Observer
from .siglip import DEFAULT_TEACHER, Siglip

MIN_ACTION_SCORE = 1e-4
MIN_ROLE_SCORE = 0.02
MIN_BOX_SCORE = 0.5
"""A fainter box is written only if an interaction needs it."""
MAX_PROBE_PHOTOS = 5000


class Teacher:
    def __init__(
        self,
        cfg: CfgNode,
        vocabulary: Vocabulary,
        *,
        siglip: str = DEFAULT_TEACHER,
        labelled: Sequence[Record] = (),
        layouts: Sequence[Record] = (),
    ) -> None:
        """`cfg` gives the detector. `labelled` records have photos and fit the probe; `layouts` need none."""
        labelled = labelled[:: len(labelled) // MAX_PROBE_PHOTOS + 1]
        require_photos(labelled)
        cfg = cfg.clone()
        cfg.MODEL.UNIONDET.HEAD.NAME = ""
        model = UnionDet(cfg, vocabulary).to(cfg.MODEL.DEVICE).eval()
        viewer = Siglip(siglip, model.device, model.runtime_options)
        self._vocabulary = vocabulary
        self._judge: Callable[[Observation], LabelProbabilities] = ZeroShotJudge(vocabulary)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # A resumed run must get the same teacher.
            prior = None
            if labelled or layouts:
                prior = LayoutPrior(vocabulary)
                steps = min(cfg.SOLVER.LAYOUT_STEPS, 100 + 2 * len(layouts or labelled))
                fit_layout_prior(prior, unseen_layouts(layouts or labelled, labelled, ()), vocabulary, steps)
            self.observe = Observer(model, viewer, prior)
            if prior is not None:
                self._judge = judge = ProbeJudge(vocabulary, prior, viewer.size)
                if labelled:
                    judge.fit(self.examples(labelled))

    def examples(self, records: Sequence[Record]) -> Examples:
        found = []
        for record in tqdm(records, "Fitting the probe", unit="photo"):
            if (seen := self.observe(map_for_testing(record)["image"])) is not None:
                truth = GroundTruth.from_record(record, self._vocabulary)
                found.append(Examples.label(seen, truth, self._vocabulary.person))
        if not any(len(examples.actions) for examples in found):
            raise UserError("the detector finds none of the labelled people, so no probe can be fitted")
        return join(found)

    @torch.no_grad()
    def __call__(self, image: Tensor) -> tuple[list[Annotation], list[Interaction]]:
        """The boxes and scored rows of a (3, H, W) BGR image; none without a person large enough to judge."""
        if (seen := self.observe(image)) is None:
            return [], []
        verdict, people = self._judge(seen), seen.people[:, 0].tolist()
        boxes, scores, classes, _ = (part[0] for part in seen.detections)
        chosen = verdict.roles >= MIN_ROLE_SCORE
        kept = ((scores >= MIN_BOX_SCORE) | chosen[:, :-1].any(0).any(-1)).nonzero()[:, 0].tolist()
        places = {index: place for place, index in enumerate(kept)} | {len(boxes): -1}
        annotations: list[Annotation] = [
            {
                "bbox": boxes[index].double().round(decimals=2).tolist(),
                "bbox_mode": BoxMode.XYXY_ABS,
                "category_id": int(classes[index]),
                "actions_labelled": index in people or int(classes[index]) != self._vocabulary.person,
            }
            for index in kept
        ]

        def row(person: int, target: int, action: int, role: int, score: Tensor) -> Interaction:
            rounded = float(f"{float(score):.4g}")
            return {
                "person": places[people[person]],
                "object": target,
                "action": action,
                "role": role,
                "score": rounded,
            }

        interactions = [
            row(person, -1, action, -1, verdict.actions[person, action])
            for person, action in (verdict.actions >= MIN_ACTION_SCORE).nonzero().tolist()
        ] + [
            row(person, places[target], self._vocabulary.role_actions[role], role, verdict.roles[person, target, role])
            for person, target, role in chosen.nonzero().tolist()
        ]
        return annotations, interactions
