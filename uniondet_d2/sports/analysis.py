"""The whole analysis of one photo: its sport, its players' bodies, its objects and their interactions."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.photos import read_photo
from ..errors import UserError
from ..outputs import StrPath
from .naming.classifier import SportClassifier, Verdict, as_classifier
from .players import Player
from .scene import MAX_PLAYERS, SceneObject, SceneReader
from .sheet import draw_sheet

RECORD_DECIMALS = 3
"""The decimals that `Analysis.to_record` keeps of each measurement."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """What was found in one photo. All coordinates are in the photo's pixels.

    Attributes:
        photo: (H, W, 3) uint8 BGR.
        recipe: how the bodies were analysed: "default" or "paper".
        verdict: the classifier's answer, with its score for each sport.
        players: the main player first; empty if the photo shows nobody.
        objects: up to three, by score and nearness to a player.
        co_occurrences: each object with its nearest player. See `Scene.co_occurrences`.
        interactions: rows as in a detections file.

    Example:
        >>> from uniondet_d2.sports import analyze
        >>> result = analyze("demo/football.jpg")
        >>> player = result.players[0]
        >>> player.key_points.shape
        (17, 3)
        >>> player.silhouette(result.photo.shape).shape
        (342, 548)
        >>> result.to_record()["objects"][0]["name"]
        'sports ball'
        >>> import cv2
        >>> cv2.imwrite("sheet.jpg", result.draw())
        True
    """

    photo: np.ndarray
    recipe: str
    verdict: Verdict
    players: list[Player]
    objects: list[SceneObject]
    co_occurrences: list[dict[str, Any]]
    interactions: list[dict[str, Any]]

    @property
    def sport(self) -> str | None:
        """The name of the sport; None if it is none of those that the classifier knows."""
        return self.verdict.sport

    @property
    def headline(self) -> str:
        """The sport and its score in a few words, such as "tennis_serve 0.93"."""
        if self.sport is None:
            return f"none of the {len(self.verdict.scores)} known sports"
        return f"{self.sport} {self.verdict.scores[self.sport]:.2f}"

    def to_record(self) -> dict[str, Any]:
        """Return every number as plain values that JSON can hold. docs/sports.md lists the keys."""
        height, width = self.photo.shape[:2]
        return {
            "width": width,
            "height": height,
            "recipe": self.recipe,
            "sport": self.sport,
            "sport_scores": _to_plain(self.verdict.scores),
            "players": _to_plain([player.to_record() for player in self.players]),
            "objects": _to_plain([item.to_record() for item in self.objects]),
            "co_occurrences": _to_plain(self.co_occurrences),
            "interactions": self.interactions,
        }

    def draw(self) -> np.ndarray:
        """Return an (H, W, 3) uint8 BGR sheet that shows the interactions and each stage of the analysis."""
        return draw_sheet(self)


class SportsAnalyzer:
    """Analyses photos. It loads its models once, so keep one for many photos.

    Args:
        model: a classifier or its file; by default the shipped one.
        recipe: how bodies are analysed, "default" or "paper"; by default as the model was trained.
        max_players: the most players analysed in a photo.

    Raises:
        UserError: if the model cannot be read or needs another recipe, or if an option is out of range.

    Example:
        >>> import cv2
        >>> from uniondet_d2.sports import SportsAnalyzer
        >>> analyzer = SportsAnalyzer(max_players=1)
        >>> result = analyzer(cv2.imread("demo/football.jpg"))
        >>> len(result.players)
        1
        >>> "kick" in [row["action"] for row in result.interactions]
        True
    """

    def __init__(
        self,
        model: SportClassifier | StrPath | None = None,
        *,
        recipe: str | None = None,
        max_players: int = MAX_PLAYERS,
    ) -> None:
        self.classifier = as_classifier(model)
        self.reader = SceneReader(recipe or self.classifier.recipe, max_players)
        if self.classifier.recipe == "paper" and self.reader.recipe != "paper":
            raise UserError("this model was trained on the paper recipe's features, so it needs that recipe")

    def __call__(self, photo: np.ndarray | StrPath) -> Analysis:
        """Analyse one photo.

        Args:
            photo: its file, or an (H, W, 3) uint8 BGR array.

        Returns:
            Its sport, players, objects and interactions.

        Raises:
            UserError: if the file cannot be read, or the array is no such photo.
        """
        if isinstance(photo, str | os.PathLike):
            photo = read_photo(photo)
        scene = self.reader(photo)
        # The detector runs first, because it is the stage that checks the array and explains what is wrong with it.
        interactions = scene.detections.interactions
        return Analysis(
            photo=scene.photo,
            recipe=self.reader.recipe,
            verdict=self.classifier(scene),
            players=scene.players,
            objects=scene.objects,
            co_occurrences=scene.co_occurrences(),
            interactions=interactions,
        )


def analyze(
    photo: np.ndarray | StrPath, model: SportClassifier | StrPath | None = None, *, recipe: str | None = None
) -> Analysis:
    """Analyse a single photo. This loads the models on each call, so use a `SportsAnalyzer` for many.

    Args:
        photo: its file, or an (H, W, 3) uint8 BGR array.
        model: a classifier or its file; by default the shipped one.
        recipe: how bodies are analysed, "default" or "paper"; by default as the model was trained.

    Returns:
        The photo's sport, players, objects and interactions.

    Example:
        >>> from uniondet_d2.sports import analyze
        >>> result = analyze("demo/football.jpg", recipe="paper")
        >>> result.headline  # The shipped model does not know football.
        'none of the 13 known sports'
        >>> list(result.players[0].stages)
        ['saliency', 'skin']
    """
    return SportsAnalyzer(model, recipe=recipe)(photo)


def _to_plain(value: Any) -> Any:
    """Turn arrays into lists, round floats, and turn NaN into None, at any depth."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _to_plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_plain(item) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else round(value, RECORD_DECIMALS)
    return value
