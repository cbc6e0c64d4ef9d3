"""What a protocol gives: the AP of each class, their means, and what a reader must know about them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from tabulate import tabulate

from ..data.dataset import HoiDataset
from ..errors import UserError, first_few, printable
from ..outputs import StrPath, write_json
from .average_precision import PrecisionRecallCurve
from .triplets import Triplets

RESULTS_VERSION = 1
"""The version of the JSON file that `Results.save` writes."""
RESULTS_KIND = rb'\A\{\s*"version": \d+,\s*"protocol": "[\w-]+",\s*"summary":'
"""How that file starts."""

METRIC_DESCRIPTIONS = {
    "AP_agent": "the person's action alone, 26 actions",
    "AP_role1": "scenario 1, 24 roles (no point): what papers report",
    "AP_role2": "scenario 2, 24 roles (no point)",
    "AP_role1_with_point": "scenario 1, 25 roles: what the official script prints",
    "AP_role2_with_point": "scenario 2, 25 roles",
    "mAP_full": "Default, all 600 classes",
    "mAP_rare": "Default, 138 rare classes",
    "mAP_nonrare": "Default, the other 462",
    "mAP_full_known_object": "Known Object, all 600 classes",
    "mAP_rare_known_object": "Known Object, 138 rare classes",
    "mAP_nonrare_known_object": "Known Object, the other 462",
    "mAP": "mean over the (action, object) classes",
    "precision": "the share of the detections that are right",
    "recall": "the share of the labels that are found",
}
"""What is printed beside each metric of the summary."""


@dataclass(frozen=True)
class APTable:
    """A list of classes, scored in one setting, such as V-COCO's roles in scenario 1.

    Attributes:
        class_names: all different.
        curves: one for each class.
        average_precision: turns a curve into an AP from 0 to 1.
    """

    class_names: Sequence[str]
    curves: Sequence[PrecisionRecallCurve]
    average_precision: Callable[[PrecisionRecallCurve], float]

    @property
    def curves_by_name(self) -> dict[str, PrecisionRecallCurve]:
        """Each class's curve, in the order of the classes."""
        return dict(zip(self.class_names, self.curves, strict=True))

    def ap_by_class(self) -> dict[str, float | None]:
        """Compute each class's AP in percent. A class without positives has no AP, and gets None."""
        return {
            name: 100 * float(self.average_precision(curve)) if curve.num_positives else None
            for name, curve in self.curves_by_name.items()
        }


@dataclass
class Results:
    """The scores of one set of detections on one data set.

    `score_file` returns one, and `HOIEvaluator.results` holds one. Most callers need only `summary`, `per_class`
    and `notes`. A protocol fills them through `add_table` and `add_mean`.

    Attributes:
        protocol: the name of the metric, such as "vcoco".
        dataset: the photos that were scored.
        detections: what was scored. The `rows` of every curve point into it.
        truth: the M rows of ground truth that count in the headline table. The `matches` of that table's curves
            point into it.
        truth_classes: (M,) the class of each of those rows in the headline table.
        tables: the curves of each setting, by the setting's name. The headline table is the first.
        per_class: for each setting, each class's AP in percent; None for a class without positives.
        summary: each metric in percent, by its name.
        notes: sentences on what was left out, or on why a figure is not the official one.
        threshold: the score at which the detections were cut, or 0. Above 0, all of these hold no AP; see `cut_at`.

    Example:
        >>> from uniondet_d2.data import load_dataset
        >>> from uniondet_d2.evaluation import score_file
        >>> from uniondet_d2.outputs import write_json
        >>> write_json("park.json", {
        ...     "images": [{"id": 1, "file_name": "a.jpg"}],
        ...     "annotations": [{"id": 1, "image_id": 1, "category": "person", "bbox": [10, 10, 30, 60]}],
        ...     "interactions": [{"person": 1, "action": "smile"}, {"person": 1, "action": "walk"}],
        ... })
        >>> walk = {"action": "walk", "score": 0.9, "person_box": [10, 10, 40, 70]}
        >>> write_json("detections.jsonl", {"file_name": "a.jpg", "interactions": [walk]})
        >>> results = score_file("detections.jsonl", load_dataset("park.json"))
        >>> results.summary
        {'mAP': 50.0}
        >>> results.per_class
        {'triplet': {'smile': 0.0, 'walk': 100.0}}
        >>> print(results.format_classes())
        | class   |   positives |   triplet |
        |:--------|------------:|----------:|
        | smile   |           1 |      0.00 |
        | walk    |           1 |    100.00 |
        >>> results.save("results.json")
    """

    protocol: str
    dataset: HoiDataset
    detections: Triplets
    truth: Triplets
    truth_classes: np.ndarray
    tables: dict[str, APTable] = field(default_factory=dict)
    per_class: dict[str, dict[str, float | None]] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    threshold: float = 0.0

    @property
    def headline_table(self) -> APTable:
        """The table behind the metric that papers report."""
        return next(iter(self.tables.values()))

    def add_table(self, setting: str, table: APTable) -> None:
        """Add the classes of one setting, and compute their APs.

        Args:
            setting: its key in `tables`, `per_class` and the JSON file.
            table: its curves. The first one added is the headline table, whose classes without positives get a note.
        """
        if not self.tables:
            without_positives = [name for name, curve in table.curves_by_name.items() if not curve.num_positives]
            if without_positives:
                self.notes.append(f"Left out of the means, having no positives here: {first_few(without_positives)}.")
        self.tables[setting] = table
        self.per_class[setting] = table.ap_by_class()

    def add_mean(self, metric: str, setting: str, class_names: Iterable[str] | None = None) -> None:
        """Add a mean AP to the summary, over those classes that have positives. If none has, add nothing.

        Args:
            metric: its key in `summary`.
            setting: the table to take the APs from, which must have been added.
            class_names: the classes to average; by default all of the table's.
        """
        ap_by_class = self.per_class[setting]
        if class_names is None:
            class_names = ap_by_class.keys()
        aps = [ap_by_class[name] for name in class_names]
        defined_aps = [ap for ap in aps if ap is not None]
        if defined_aps:
            self.summary[metric] = sum(defined_aps) / len(defined_aps)

    def cut_at(self, threshold: float) -> None:
        """Replace every AP by the precision and the recall of the headline table, which a threshold does not falsify.

        Args:
            threshold: the score below which the detections were left out.
        """
        table = self.headline_table
        self.threshold = threshold
        self.tables = {
            "precision": replace(table, average_precision=lambda curve: _share(curve.true_positives)),
            "recall": replace(table, average_precision=lambda curve: curve.true_positives.sum() / curve.num_positives),
        }
        self.per_class = {setting: table.ap_by_class() for setting, table in self.tables.items()}
        true_positives = np.concatenate([curve.true_positives for curve in table.curves])
        positives = sum(curve.num_positives for curve in table.curves)
        self.summary = {
            "precision": 100 * _share(true_positives),
            "recall": 100 * int(true_positives.sum()) / max(1, positives),
        }
        self.notes.append(
            f"No AP: the file lacks the detections that score under {threshold:g}. For the AP, run "
            "`uniondet evaluate --config C --dataset D`, or `detect` with --threshold 0."
        )

    def note_unknown_names(self, names: Iterable[str]) -> None:
        """Add a note on the names that the detections use and the data set lacks, if there are any.

        Args:
            names: of actions, roles and objects, in any order and with repeats.

        Raises:
            UserError: if no detection is left, which points to a model made for another data set.
        """
        listed_names = first_few(sorted(set(names)))
        if not listed_names:
            return
        if not len(self.detections):
            raise UserError(f"no detection has the names of {self.dataset.files[0]}, which lacks {listed_names}")
        self.notes.append(f"Not scored, as the data set lacks them: {listed_names}.")

    def to_json(self) -> dict[str, Any]:
        """Give the scores as plain values.

        Returns:
            "version", "protocol", "summary", "notes" and "threshold"; each setting's APs under the setting's name; and
            "positives", the number of true instances of each class.
        """
        positives = {}
        for table in self.tables.values():
            for name, curve in table.curves_by_name.items():
                positives[name] = curve.num_positives
        return {
            "version": RESULTS_VERSION,
            "protocol": self.protocol,
            "summary": self.summary,
            "notes": self.notes,
            "threshold": self.threshold,
            **self.per_class,
            "positives": positives,
        }

    def save(self, path: StrPath) -> None:
        """Write `to_json` to a file, as `uniondet evaluate --json` does.

        Args:
            path: the file, which is replaced if it exists.
        """
        write_json(path, self.to_json(), indent=2)

    def settings_by_classes(self) -> list[list[str]]:
        """Group the settings that score the same classes, and so can be shown as columns of one table.

        Returns:
            Lists of keys of `tables`. The first list starts with the headline table's key.
        """
        groups: dict[tuple[str, ...], list[str]] = {}
        for setting, table in self.tables.items():
            groups.setdefault(tuple(table.class_names), []).append(setting)
        return list(groups.values())

    def format_summary(self) -> str:
        """Format the metrics as a Markdown table, with the notes below it."""
        rows = [[metric, value, METRIC_DESCRIPTIONS.get(metric, "")] for metric, value in self.summary.items()]
        table = format_table(rows, ["metric", "%", f"protocol: {self.protocol}"])
        return "\n".join([table, *map(printable, self.notes)])

    def format_classes(self) -> str:
        """Format each class's number of positives and its APs as Markdown tables."""
        texts = []
        for settings in self.settings_by_classes():
            rows = []
            for name, curve in self.tables[settings[0]].curves_by_name.items():
                aps = [self.per_class[setting][name] for setting in settings]
                rows.append([name, curve.num_positives, *aps])
            texts.append(format_table(rows, ["class", "positives", *settings]))
        return "\n\n".join(texts)


def _share(is_right: np.ndarray) -> float:
    return int(is_right.sum()) / max(1, len(is_right))


def format_table(rows: Sequence[Sequence[Any]], headers: Sequence[str]) -> str:
    """Format a Markdown table for the terminal.

    Args:
        rows: the cells. The first of each row is a name, and stays as it is even if it looks like a number.
        headers: the title of each column.

    Returns:
        The table, with two decimals for floats and "-" for None.
    """
    # tabulate fails if a column is singled out in a table without rows.
    rows = [[printable(name), *cells] for name, *cells in rows]
    text_columns = [0] if rows else True
    return tabulate(rows, headers, "pipe", floatfmt=".2f", missingval="-", disable_numparse=text_columns)
