"""The `DatasetEvaluator` for any HOI data set."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm

from ..data.catalog import load_dataset
from ..errors import UserError, first_few
from ..outputs import StrPath, check_outputs
from ..structures import Interactions
from .formats.jsonl import write_jsonl
from .names import Labels
from .protocols import PROTOCOLS, choose_protocol
from .results import Results
from .triplets import NO_BOX, Triplets

logger = logging.getLogger(__name__)


class HOIEvaluator(DatasetEvaluator):
    """Scores `outputs[i]["interactions"]` over all processes. A photo that is seen twice counts once.

    Args:
        output_dir: where to write detections.jsonl and results.json.
        image_ids: score only these photos of the data set.
        protocol: a name in `PROTOCOLS`, in place of the data set's own.
    """

    def __init__(
        self,
        dataset_name: StrPath,
        output_dir: StrPath | None = None,
        *,
        image_ids: Iterable[int | str] | None = None,
        protocol: str | None = None,
    ) -> None:
        self._name = dataset_name
        self._dataset = load_dataset(dataset_name)
        if image_ids is not None:
            wanted = set(image_ids)
            records = [record for record in self._dataset.records if record["image_id"] in wanted]
            if absent := list(wanted - {record["image_id"] for record in records}):
                raise UserError(f"{dataset_name} has no photos with the ids {first_few(absent)}")
            self._dataset = replace(self._dataset, records=records)
        self._protocol = choose_protocol(self._dataset, protocol)
        self._files = [Path(output_dir, name) for name in ("detections.jsonl", "results.json")] if output_dir else []
        check_outputs(self._files, self._dataset.input_files(), overwrite=True)
        self._positions = {record["image_id"]: index for index, record in enumerate(self._dataset.records)}
        self._labels = Labels(self._dataset.vocabulary, ignore_unknown=True, any_object=self._protocol == "vcoco")
        self.reset()

    def reset(self) -> None:
        self._found: dict[int, Triplets] = {}
        self.results: Results | None = None
        """After `evaluate`, on the main process: the AP of each class and more."""

    def process(self, inputs: Sequence[dict[str, Any]], outputs: Sequence[dict[str, Any]]) -> None:
        for record, output in zip(inputs, outputs, strict=True):
            if (photo := self._positions.get(record["image_id"])) is None:
                raise UserError(f"photo {record.get('file_name', record['image_id'])} is not among those scored")
            self._found[photo] = self._to_triplets(photo, output["interactions"].to("cpu"))

    def _to_triplets(self, photo: int, found: Interactions) -> Triplets:
        # Rounded as in a detections file, which then scores the same. The last row is for "no object".
        boxes = np.vstack([found.instances.pred_boxes.tensor.detach().double().numpy().round(3), NO_BOX])
        pairs = boxes[found.person_indices.numpy()], boxes[found.object_indices.numpy()]
        scores = found.scores.detach().double().numpy()
        own_labels = np.stack([found.actions, found.roles, found.object_classes], axis=1)
        rows = Triplets.from_columns(photo, own_labels, scores, *pairs)
        _, firsts, kinds = np.unique(rows.label_keys, return_index=True, return_inverse=True)
        labels = np.array(self._labels.of_records(rows[firsts].with_names(found.vocabulary))).reshape(-1, 3)
        rows = Triplets.from_columns(photo, labels[kinds], scores, *pairs)
        return rows[(rows.actions >= 0) & np.isfinite(scores)]

    def evaluate(self) -> dict[str, dict[str, float]]:
        shares = comm.gather((self._found, self._labels.ignored), dst=0)
        if not comm.is_main_process():
            return {}
        found = {photo: rows for share, _ in shares for photo, rows in share.items()}
        records = self._dataset.records
        if unseen := [record["file_name"] for photo, record in enumerate(records) if photo not in found]:
            raise UserError(f"no output for {len(unseen):,} photos of {self._name}: {first_few(unseen)}")
        detections = Triplets.concatenate(found[photo] for photo in range(len(records)))
        self.results = results = PROTOCOLS[self._protocol](self._dataset, detections)
        results.note_ignored(name for _, names in shares for name in names)
        logger.info("%s by class:\n%s", self._name, results.format_classes())
        logger.info("%s:\n%s", self._name, results.format_summary())
        if self._files:
            write_jsonl(self._files[0], self._dataset, detections)
            results.save(self._files[1])
        return {"hoi": dict(results.summary)}


build_evaluator = HOIEvaluator
"""The name that a trainer's `build_evaluator` forwards to."""
