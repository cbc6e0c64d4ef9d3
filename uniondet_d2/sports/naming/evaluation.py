"""Scoring a sport classifier on photos that it was not trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from ...data.photos import read_photo
from ...errors import UserError, first_few
from ...outputs import StrPath, atomic_path
from ..scene import SceneReader
from .classifier import SportClassifier, Verdict
from .folders import NONE, Examples, read_folder, sports_in
from .training import digest


@dataclass(frozen=True)
class Evaluation:
    sports: list[str]
    examples: Examples
    verdicts: list[Verdict]
    skipped: int
    """Photos left out because the classifier was trained on them."""

    @property
    def confusion(self) -> np.ndarray:
        """Counts by true sport (rows) and closest sport (columns)."""
        counts = np.zeros((len(self.sports),) * 2, int)
        for (_, sport), verdict in zip(self.examples, self.verdicts, strict=True):
            if sport != NONE:
                counts[self.sports.index(sport), self.sports.index(verdict.closest)] += 1
        return counts

    def to_record(self) -> dict[str, Any]:
        """Percentages. Accuracy goes by the closest sport, as in the literature; `turned_away` is counted apart."""
        counts = self.confusion
        per_class = {
            sport: {
                "accuracy": 100 * float(counts[index, index] / counts[index].sum()),
                "precision": 100 * float(counts[index, index] / max(counts[:, index].sum(), 1)),
                "photos": int(counts[index].sum()),
            }
            for index, sport in enumerate(self.sports)
            if counts[index].any()
        }
        outcomes = list(zip(self.examples, self.verdicts, strict=True))
        summary = {
            "accuracy": 100 * float(counts.trace() / counts.sum()),
            "mean_class_accuracy": float(np.mean([row["accuracy"] for row in per_class.values()])),
        }
        for name, outsiders in (("turned_away", False), ("none_turned_away", True)):
            if refusals := [verdict.sport is None for (_, sport), verdict in outcomes if (sport == NONE) == outsiders]:
                summary[name] = 100 * float(np.mean(refusals))
        return {
            "summary": summary,
            "photos": len(outcomes),
            "skipped_training_photos": self.skipped,
            "per_class": per_class,
            "confusion": {"sports": self.sports, "counts": counts.tolist()},
            "mistakes": [
                {"file_name": str(path), "sport": sport, "closest": verdict.closest}
                for (path, sport), verdict in outcomes
                if (verdict.sport is not None if sport == NONE else verdict.closest != sport)
            ],
        }

    def format(self) -> str:
        record = self.to_record()
        rows = [
            (sport, f"{row['accuracy']:5.1f}  of {row['photos']} photos") for sport, row in record["per_class"].items()
        ]
        rows += [(name, f"{value:5.1f}") for name, value in record["summary"].items()]
        width = max(len(name) for name, _ in rows)
        note = [f"Left out {self.skipped} photos that the model was trained on."] if self.skipped else []
        return "\n".join([*note, *(f"{name:{width}}  {figure}" for name, figure in rows)])

    def save_picture(self, path: StrPath) -> None:
        """The confusion matrix, as in the paper's Tables 5 and 6."""
        counts, places = self.confusion, range(len(self.sports))
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        figure = Figure(figsize=(min(3 + 0.45 * len(counts), 30),) * 2, layout="constrained")
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(places, self.sports, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(places, self.sports, parse_math=False)
        axes.set(xlabel="named", ylabel="true", title=f"Accuracy {counts.trace() / counts.sum():.1%}")
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
        with atomic_path(path) as partial:
            figure.savefig(partial)


def evaluate(folder: StrPath, model: SportClassifier | StrPath | None = None) -> Evaluation:
    """Score a classifier, by default the shipped one, on the folder's test/ photos, or on all if it is not split."""
    classifier = model if isinstance(model, SportClassifier) else SportClassifier.load(model)
    found = read_folder(folder)
    if not (examples := found.test or found.unsplit):
        raise UserError(f"{folder} has train folders but no test photos")
    return score_examples(examples, classifier)


def score_examples(examples: Examples, classifier: SportClassifier) -> Evaluation:
    if unknown := [sport for sport in sports_in(examples) if sport not in (*classifier.sports, NONE)]:
        raise UserError(f"the model does not know {first_few(unknown)}; it knows {first_few(classifier.sports, 15)}")
    seen = set(classifier.trained_on)
    unseen = [example for example in examples if digest(example[0]) not in seen]
    if all(sport == NONE for _, sport in unseen):
        raise UserError("no photo of a sport is left that the model was not trained on; evaluate it on other photos")
    reader = SceneReader(classifier.recipe, max_players=1)
    verdicts = [classifier(reader(read_photo(path))) for path, _ in tqdm(unseen, unit="photo", disable=None)]
    return Evaluation(classifier.sports, unseen, verdicts, len(examples) - len(unseen))
