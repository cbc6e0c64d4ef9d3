"""The whole analysis of one photo."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.photos import read_photo
from ..errors import UserError
from ..outputs import StrPath
from .naming.classifier import SportClassifier, Verdict
from .players import Player
from .scene import MAX_PLAYERS, SceneObject, SceneReader
from .sheet import draw_sheet


@dataclass(frozen=True, eq=False)
class Analysis:
    photo: np.ndarray
    recipe: str
    verdict: Verdict
    players: list[Player]
    """The main player first; empty if the photo shows nobody."""
    objects: list[SceneObject]
    co_occurrences: list[dict[str, Any]]
    interactions: list[dict[str, Any]]
    """As in a detections file."""

    @property
    def sport(self) -> str | None:
        """None if it is none of the sports that the classifier knows."""
        return self.verdict.sport

    @property
    def headline(self) -> str:
        if self.sport is None:
            return f"none of the {len(self.verdict.scores)} known sports"
        return f"{self.sport} {self.verdict.scores[self.sport]:.2f}"

    def to_record(self) -> dict[str, Any]:
        """Every number, as plain values that JSON can hold."""
        measured = {
            "sport_scores": self.verdict.scores,
            "players": [player.to_record() for player in self.players],
            "objects": [found.to_record() for found in self.objects],
            "co_occurrences": self.co_occurrences,
        }
        height, width = self.photo.shape[:2]
        facts = {"width": width, "height": height, "recipe": self.recipe, "sport": self.sport}
        return facts | _plain(measured) | {"interactions": self.interactions}

    def draw(self) -> np.ndarray:
        """The interactions and the stages on one BGR sheet."""
        return draw_sheet(self)


class SportsAnalyzer:
    """Analyses photos, each a path or an (H, W, 3) uint8 BGR array. Keep one for many photos.

    Args:
        model: a classifier or its file; by default the shipped one.
        recipe: how bodies are analysed, "default" or "paper"; by default as the model was trained.
    """

    def __init__(
        self,
        model: SportClassifier | StrPath | None = None,
        *,
        recipe: str | None = None,
        max_players: int = MAX_PLAYERS,
    ) -> None:
        self.classifier = model if isinstance(model, SportClassifier) else SportClassifier.load(model)
        self.reader = SceneReader(recipe or self.classifier.recipe, max_players)
        if self.classifier.recipe == "paper" and self.reader.recipe != "paper":
            raise UserError("this model was trained on the paper recipe's features, so it needs that recipe")

    def __call__(self, photo: np.ndarray | StrPath) -> Analysis:
        scene = self.reader(read_photo(photo) if isinstance(photo, str | os.PathLike) else photo)
        interactions = scene.detections.interactions  # First, because the detector checks the array.
        verdict, recipe = self.classifier(scene), self.reader.recipe
        return Analysis(
            scene.photo, recipe, verdict, scene.players, scene.objects, scene.co_occurrences(), interactions
        )


def analyze(
    photo: np.ndarray | StrPath, model: SportClassifier | StrPath | None = None, *, recipe: str | None = None
) -> Analysis:
    """One photo's analysis. It loads the models each time, which a `SportsAnalyzer` does once."""
    return SportsAnalyzer(model, recipe=recipe)(photo)


def _plain(value: Any) -> Any:
    """Arrays as lists, floats to three decimals, and NaN as None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else round(value, 3)
    return value
