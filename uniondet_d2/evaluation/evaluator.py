"""The detectron2 `DatasetEvaluator` for any data set of human-object interactions."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm

from ..data.catalog import load_dataset
from ..data.dataset import HoiDataset
from ..data.detections import DETECTIONS_KIND
from ..errors import UserError, first_few
from ..outputs import OutputFile, StrPath, check_outputs, claim_outputs
from ..structures import Interactions
from ..structures.interactions import BOX_DECIMALS
from .formats.jsonl import write_jsonl
from .names import LabelIndex
from .protocols import PROTOCOLS, choose_protocol, compares_object_classes
from .results import RESULTS_KIND, Results
from .triplets import NO_BOX, Triplets

logger = logging.getLogger(__name__)

_DETECTIONS_FILE = "detections.jsonl"
_RESULTS_FILE = "results.json"


class HOIEvaluator(DatasetEvaluator):
    """Scores the "interactions" in a model's outputs. `build_evaluator` is another name for it.

    The model's vocabulary is matched to the data set's by name. Detections with a name that the data set lacks
    are dropped, and the names are listed in the log. Under `torch.distributed` the outputs of all processes are
    gathered. A photo that is seen twice counts once.

    Args:
        dataset_name: a registered name, or the path of a .json file. The photos themselves are not needed.
        output_dir: the folder in which `evaluate` writes detections.jsonl and results.json; None writes nothing.
        image_ids: score only the photos with these ids; by default all.
        protocol: "vcoco", "hico", "hico-qpic" or "triplet", in place of the data set's own metric.

    Attributes:
        results: the `Results`, with the AP of each class. It is None until `evaluate` has run, and stays so on all
            but the main process.

    Raises:
        UserError: if the data set lacks one of `image_ids`, the protocol cannot score it, or an output would replace
            anything but an earlier result.

    Example:
        A data set of one photo, in which a person rides a horse:

        >>> from uniondet_d2.outputs import write_json
        >>> write_json("riding.json", {
        ...     "images": [{"id": 1, "file_name": "a.jpg"}],
        ...     "annotations": [
        ...         {"id": 1, "image_id": 1, "category": "person", "bbox": [10, 10, 30, 60]},
        ...         {"id": 2, "image_id": 1, "category": "horse", "bbox": [5, 30, 85, 50]},
        ...     ],
        ...     "interactions": [{"person": 1, "action": "ride", "object": 2}],
        ... })

        What a model might output for it:

        >>> from detectron2.structures import Boxes, Instances
        >>> from torch import tensor
        >>> from uniondet_d2 import Interactions, Role, Vocabulary
        >>> vocabulary = Vocabulary(objects=("person", "horse"), actions=("ride",), roles=(Role("ride"),))
        >>> boxes = Boxes(tensor([[11, 9, 41, 70], [5, 32, 88, 80]]))
        >>> instances = Instances((80, 100), pred_boxes=boxes, pred_classes=tensor([0, 1]))
        >>> interactions = Interactions(
        ...     instances, vocabulary, person_indices=tensor([0]), object_indices=tensor([1]),
        ...     actions=tensor([0]), roles=tensor([0]), scores=tensor([0.9]),
        ... )

        Its score:

        >>> from uniondet_d2.evaluation import build_evaluator
        >>> evaluator = build_evaluator("riding.json")
        >>> evaluator.process([{"image_id": 1}], [{"interactions": interactions}])
        >>> evaluator.evaluate()
        {'hoi': {'mAP': 100.0}}
        >>> evaluator.results.per_class
        {'triplet': {'ride horse': 100.0}}
    """

    def __init__(
        self,
        dataset_name: StrPath,
        output_dir: StrPath | None = None,
        *,
        image_ids: Iterable[int | str] | None = None,
        protocol: str | None = None,
    ) -> None:
        dataset = load_dataset(dataset_name)
        if image_ids is not None:
            dataset = _select_photos(dataset, dataset_name, set(image_ids))
        self._dataset_name = dataset_name
        self._dataset = dataset
        self._protocol = choose_protocol(dataset, protocol)

        self._outputs = []
        if output_dir:
            self._outputs.append(OutputFile(Path(output_dir, _DETECTIONS_FILE), DETECTIONS_KIND))
            self._outputs.append(OutputFile(Path(output_dir, _RESULTS_FILE), RESULTS_KIND))
        check_outputs(self._outputs, dataset.input_files())

        self._photo_by_id = {record["image_id"]: photo for photo, record in enumerate(dataset.records)}
        self._label_index = LabelIndex(
            dataset.vocabulary, ignore_unknown=True, keep_unknown_objects=not compares_object_classes(self._protocol)
        )
        self.reset()

    def reset(self) -> None:
        """Forget all outputs and the last results, to start another round."""
        self._detections_by_photo: dict[int, Triplets] = {}
        self.results: Results | None = None

    def process(self, inputs: Sequence[dict[str, Any]], outputs: Sequence[dict[str, Any]]) -> None:
        """Keep the outputs of one batch.

        Args:
            inputs: the model's input for each photo. Only its "image_id" is needed.
            outputs: the model's output for each photo. Its "interactions" are `Interactions`, on any device, with
                boxes in the pixels of the original photo. AP needs the low scores too, so the model's own threshold
                is not applied.

        Raises:
            UserError: for a photo that is not among those to score.
        """
        for record, output in zip(inputs, outputs, strict=True):
            photo = self._photo_by_id.get(record["image_id"])
            if photo is None:
                raise UserError(f"photo {record.get('file_name', record['image_id'])} is not among those scored")
            interactions = output["interactions"]
            if interactions.before_threshold is not None:
                interactions = interactions.before_threshold
            self._detections_by_photo[photo] = self._to_triplets(photo, interactions.to("cpu"))

    def _to_triplets(self, photo: int, interactions: Interactions) -> Triplets:
        """Convert one photo's output to the data set's indices, without unknown names or non-finite scores."""
        # Boxes are rounded as in a detections file, so that a model and its file score the same.
        boxes = interactions.instances.pred_boxes.tensor.detach().double().numpy().round(BOX_DECIMALS)
        boxes = np.vstack([boxes, NO_BOX])  # The object index -1, for no object, picks this last row.
        person_boxes = boxes[interactions.person_indices.numpy()]
        object_boxes = boxes[interactions.object_indices.numpy()]
        scores = interactions.scores.detach().double().numpy()
        # As in a detections file, an object without a box counts as no object, whatever its name.
        object_classes = interactions.object_classes.where(interactions.object_indices >= 0, -1)
        model_labels = np.stack([interactions.actions, interactions.roles, object_classes], axis=1)
        model_triplets = Triplets.from_columns(photo, model_labels, scores, person_boxes, object_boxes)

        # Going through names is slow, so each distinct label is translated only once.
        _, first_rows, label_of_row = np.unique(model_triplets.label_keys, return_index=True, return_inverse=True)
        named_rows = model_triplets[first_rows].with_names(interactions.vocabulary)
        dataset_labels = np.array(self._label_index.labels_of(named_rows)).reshape(-1, 3)

        triplets = Triplets.from_columns(photo, dataset_labels[label_of_row], scores, person_boxes, object_boxes)
        is_known = triplets.actions >= 0
        return triplets[is_known & np.isfinite(scores)]

    def evaluate(self) -> dict[str, dict[str, float]]:
        """Score all outputs, log the tables and write the files. Every process must call it.

        Returns:
            `{"hoi": {metric: percent}}` on the main process, and an empty dict on the others.

        Raises:
            UserError: if a photo has no output, or if the data set lacks a name of every detection.
        """
        gathered = comm.gather((self._detections_by_photo, self._label_index.ignored), dst=0)
        if not comm.is_main_process():
            return {}
        detections_by_photo: dict[int, Triplets] = {}
        unknown_names: set[str] = set()
        for process_detections, process_names in gathered:
            detections_by_photo.update(process_detections)
            unknown_names.update(process_names)

        records = self._dataset.records
        unseen = [record["file_name"] for photo, record in enumerate(records) if photo not in detections_by_photo]
        if unseen:
            raise UserError(f"no output for {len(unseen):,} photos of {self._dataset_name}: {first_few(unseen)}")
        detections = Triplets.concatenate(detections_by_photo[photo] for photo in range(len(records)))

        results = PROTOCOLS[self._protocol](self._dataset, detections)
        self.results = results
        results.note_unknown_names(unknown_names)
        results.notes += self._label_index.notes()
        logger.info("%s by class:\n%s", self._dataset_name, results.format_classes())
        logger.info("%s:\n%s", self._dataset_name, results.format_summary())
        if self._outputs:
            detections_file, results_file = self._outputs
            with claim_outputs(self._outputs, self._dataset.input_files()):
                write_jsonl(detections_file.path, self._dataset, detections)
                results.save(results_file.path)
        return {"hoi": dict(results.summary)}


build_evaluator = HOIEvaluator
"""`HOIEvaluator` under the name that detectron2's training scripts use. See there for its arguments and an example."""


def _select_photos(dataset: HoiDataset, dataset_name: StrPath, image_ids: set[int | str]) -> HoiDataset:
    """Copy a data set with only some of its photos, in its own order."""
    records = [record for record in dataset.records if record["image_id"] in image_ids]
    absent_ids = list(image_ids - {record["image_id"] for record in records})
    if absent_ids:
        raise UserError(f"{dataset_name} has no photos with the ids {first_few(absent_ids)}")
    return replace(dataset, records=records)
