"""Scoring a sport classifier on photos that it was not trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from ...data.photos import photo_digest, read_photo
from ...errors import UserError, first_few, printable
from ...outputs import StrPath, atomic_path
from ..scene import SceneReader
from .classifier import SportClassifier, Verdict, as_classifier
from .folders import NO_SPORT, Examples, read_folder, sports_in

# The side of the confusion matrix's picture, in inches: room for the labels, a cell for each sport, and a limit.
_LABEL_INCHES = 3
_CELL_INCHES = 0.45
_MAX_INCHES = 30


@dataclass(frozen=True)
class Evaluation:
    """A classifier's answers for some photos, and the figures that follow from them.

    Accuracy goes by the closest sport, as in the literature. Photos that were turned away are counted apart.

    Attributes:
        sports: the S sports that the classifier knows.
        examples: the photos that were scored, with their true sports.
        verdicts: the answer for each of them.
        skipped: the number of photos that were left out because the classifier was trained on them.
    """

    sports: list[str]
    examples: Examples
    verdicts: list[Verdict]
    skipped: int

    @property
    def confusion(self) -> np.ndarray:
        """(S, S) counts by true sport (rows) and closest sport (columns). Photos of no sport are left out."""
        counts = np.zeros((len(self.sports), len(self.sports)), int)
        for (_, sport), verdict in zip(self.examples, self.verdicts, strict=True):
            if sport != NO_SPORT:
                counts[self.sports.index(sport), self.sports.index(verdict.closest)] += 1
        return counts

    def to_record(self) -> dict[str, Any]:
        """Return the figures, in percent, as plain values that JSON can hold. docs/sports.md lists the keys."""
        return {
            "summary": self._summary(),
            "photos": len(self.examples),
            "skipped_training_photos": self.skipped,
            "per_class": self._per_class(),
            "confusion": {"sports": self.sports, "counts": self.confusion.tolist()},
            "mistakes": self._mistakes(),
        }

    def format(self) -> str:
        """Return a table for the terminal: each sport's accuracy, and then the summary."""
        rows = []
        for sport, figures in self._per_class().items():
            rows.append((printable(sport), f"{figures['accuracy']:5.1f}  of {figures['photos']} photos"))
        for name, percentage in self._summary().items():
            rows.append((name, f"{percentage:5.1f}"))
        width = max(len(name) for name, _ in rows)
        lines = [f"{name:{width}}  {text}" for name, text in rows]
        if self.skipped:
            lines.insert(0, f"Left out {self.skipped} photos that the model was trained on.")
        return "\n".join(lines)

    def save_picture(self, path: StrPath) -> None:
        """Draw the confusion matrix, as in the paper's Tables 5 and 6. The suffix of `path` chooses the format."""
        counts = self.confusion
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        side = min(_LABEL_INCHES + _CELL_INCHES * len(counts), _MAX_INCHES)
        figure = Figure(figsize=(side, side), layout="constrained")
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        # The names come from the user's folders, so a "$" in one must not start a formula.
        ticks = range(len(self.sports))
        axes.set_xticks(ticks, self.sports, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(ticks, self.sports, parse_math=False)
        axes.set(xlabel="named", ylabel="true", title=f"Accuracy {counts.trace() / counts.sum():.1%}")
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
        with atomic_path(path) as partial:
            figure.savefig(partial)

    def _per_class(self) -> dict[str, dict[str, float]]:
        """Compute the accuracy and the precision of each sport that has photos."""
        counts = self.confusion
        per_class = {}
        for index, sport in enumerate(self.sports):
            num_right = counts[index, index]
            num_photos = counts[index].sum()
            num_named = counts[:, index].sum()
            if num_photos:
                per_class[sport] = {
                    "accuracy": 100 * float(num_right / num_photos),
                    "precision": 100 * float(num_right / max(num_named, 1)),
                    "photos": int(num_photos),
                }
        return per_class

    def _summary(self) -> dict[str, float]:
        """Compute the overall accuracies, and how often each kind of photo was turned away."""
        counts = self.confusion
        class_accuracies = [figures["accuracy"] for figures in self._per_class().values()]
        summary = {
            "accuracy": 100 * float(counts.trace() / counts.sum()),
            "mean_class_accuracy": float(np.mean(class_accuracies)),
        }
        has_sport = np.array([sport != NO_SPORT for _, sport in self.examples])
        is_turned_away = np.array([verdict.sport is None for verdict in self.verdicts])
        if has_sport.any():
            summary["turned_away"] = 100 * float(is_turned_away[has_sport].mean())
        if not has_sport.all():
            summary["none_turned_away"] = 100 * float(is_turned_away[~has_sport].mean())
        return summary

    def _mistakes(self) -> list[dict[str, str]]:
        """List the photos whose closest sport is wrong, and the photos of no sport that were given one."""
        mistakes = []
        for (path, sport), verdict in zip(self.examples, self.verdicts, strict=True):
            is_right = verdict.sport is None if sport == NO_SPORT else verdict.closest == sport
            if not is_right:
                mistakes.append({"file_name": str(path), "sport": sport, "closest": verdict.closest})
        return mistakes


def evaluate(folder: StrPath, model: SportClassifier | StrPath | None = None) -> Evaluation:
    """Score a classifier on a folder's test/ photos, or on all of them if it is not split.

    Photos that the classifier was trained on are left out, so the folder may be the one that `train` was given.

    Args:
        folder: holds SPORT/, SPORT/test/ or test/SPORT/ for each sport.
        model: a classifier or its file; by default the shipped one.

    Returns:
        The answers and their figures.

    Raises:
        UserError: if the folder has a sport that the classifier does not know, or no photo is left to score.

    Example:
        Two folders of crops from the demo photo stand in for the photos of two sports.

        >>> import os
        >>> import cv2
        >>> from uniondet_d2.sports import evaluate, train
        >>> photo = cv2.imread("demo/football.jpg")
        >>> for name, part in {"football": photo, "crowd": photo[:60]}.items():
        ...     os.makedirs(f"photos/{name}")
        ...     for index in range(4):
        ...         _ = cv2.imwrite(f"photos/{name}/{index}.jpg", part[:, 10 * index :])
        >>> result = evaluate("photos", train("photos"))
        >>> print(result.format())
        Left out 6 photos that the model was trained on.
        crowd                100.0  of 1 photos
        football             100.0  of 1 photos
        accuracy             100.0
        mean_class_accuracy  100.0
        turned_away            0.0
    """
    classifier = as_classifier(model)
    photos = read_folder(folder)
    examples = photos.test or photos.unsplit
    if not examples:
        raise UserError(f"{folder} has train folders but no test photos")
    return score_examples(examples, classifier)


def score_examples(examples: Examples, classifier: SportClassifier) -> Evaluation:
    """Score a classifier on a list of photos.

    Args:
        examples: the photos with their true sports. Those that the classifier was trained on are left out.
        classifier: the model to score.

    Returns:
        The answers and their figures.

    Raises:
        UserError: if there is a sport that the classifier does not know, or no photo of a sport is left.
    """
    unknown = [sport for sport in sports_in(examples) if sport not in (*classifier.sports, NO_SPORT)]
    if unknown:
        raise UserError(f"the model does not know {first_few(unknown)}; it knows {first_few(classifier.sports, 15)}")
    trained_on = set(classifier.trained_on)
    unseen = [(path, sport) for path, sport in examples if photo_digest(path) not in trained_on]
    if all(sport == NO_SPORT for _, sport in unseen):
        raise UserError("no photo of a sport is left that the model was not trained on; evaluate it on other photos")

    reader = SceneReader(classifier.recipe, max_players=1)
    verdicts = []
    for path, _ in tqdm(unseen, unit="photo", disable=None):
        scene = reader(read_photo(path))
        verdicts.append(classifier(scene))
    return Evaluation(classifier.sports, unseen, verdicts, skipped=len(examples) - len(unseen))
