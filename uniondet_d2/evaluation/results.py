"""What a protocol gives: AP by class, their means, and what a reader must know about them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
from tabulate import tabulate

from ..data.dataset import HoiDataset
from ..errors import UserError, first_few
from ..outputs import StrPath, atomic_path
from .matching import Curve
from .triplets import Triplets

RESULTS_VERSION = 1


@dataclass(frozen=True)
class Table:
    """One way of scoring a list of classes."""

    names: Sequence[str]
    curves: Sequence[Curve]
    average_precision: Callable[[Curve], float]

    def by_class(self) -> dict[str, float | None]:
        """AP in percent; None for a class without positives, which has none."""
        scores = (100 * self.average_precision(curve) if curve.positives else None for curve in self.curves)
        return dict(zip(self.names, scores, strict=True))


@dataclass
class Results:
    protocol: str
    dataset: HoiDataset
    detections: Triplets
    truth: Triplets
    """The labels that count in the first table, whose curves' targets index them."""
    truth_classes: np.ndarray
    tables: dict[str, Table] = field(default_factory=dict)
    """The headline metric's table is first."""
    per_class: dict[str, dict[str, float | None]] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_table(self, name: str, table: Table) -> None:
        if not self.tables and (
            empty := [n for n, c in zip(table.names, table.curves, strict=True) if not c.positives]
        ):
            self.notes.append(f"Left out of the means, having no positives here: {first_few(empty)}.")
        self.tables[name] = table
        self.per_class[name] = table.by_class()

    def add_mean(self, metric: str, table: str, names: Iterable[str] | None = None) -> None:
        """The mean AP over those of the classes that have positives. With none, the metric is left out."""
        scores = self.per_class[table]
        if values := [ap for name in (scores if names is None else names) if (ap := scores[name]) is not None]:
            self.summary[metric] = sum(values) / len(values)

    def note_ignored(self, names: Iterable[str]) -> None:
        """Tell of the detections' names that the data set lacks."""
        if ignored := first_few(sorted(set(names))):
            if not len(self.detections):
                raise UserError(f"no detection has the names of {self.dataset.files[0]}, which lacks {ignored}")
            self.notes.append(f"Not scored, as the data set lacks them: {ignored}.")

    def to_json(self) -> dict[str, Any]:
        positives = {
            name: curve.positives
            for table in self.tables.values()
            for name, curve in zip(table.names, table.curves, strict=True)
        }
        head = {"version": RESULTS_VERSION, "protocol": self.protocol, "summary": self.summary, "notes": self.notes}
        return {**head, **self.per_class, "positives": positives}

    def save(self, path: StrPath) -> None:
        with atomic_path(path) as partial:
            partial.write_bytes(orjson.dumps(self.to_json(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))

    def format_summary(self) -> str:
        rows = [[metric, value, MEANINGS.get(metric, "")] for metric, value in self.summary.items()]
        return "\n".join([format_table(rows, ["metric", "%", f"protocol: {self.protocol}"]), *self.notes])

    def table_groups(self) -> list[list[str]]:
        """The names of the tables, together where they score the same classes."""
        by_classes: dict[tuple[str, ...], list[str]] = {}
        for name, table in self.tables.items():
            by_classes.setdefault(tuple(table.names), []).append(name)
        return list(by_classes.values())

    def format_classes(self) -> str:
        texts = []
        for names in self.table_groups():
            table = self.tables[names[0]]
            rows = [
                [label, curve.positives, *(self.per_class[name][label] for name in names)]
                for label, curve in zip(table.names, table.curves, strict=True)
            ]
            texts.append(format_table(rows, ["class", "positives", *names]))
        return "\n\n".join(texts)


def format_table(rows: Sequence[Sequence[Any]], headers: Sequence[str]) -> str:
    """The first column holds names, even those that look like numbers."""
    return tabulate(rows, headers, "pipe", floatfmt=".2f", missingval="-", disable_numparse=[0] if rows else True)


MEANINGS = {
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
}
