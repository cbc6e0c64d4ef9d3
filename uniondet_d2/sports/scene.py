"""A photo's players, the objects near them and their interactions: all but the name of the sport."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from torch import Tensor

from ..config import get_config
from ..errors import UserError
from ..inference.predictor import Predictor
from . import backbone
from .body.head import BodyHead, body_window
from .paper.objects import segment_object
from .players import Player, learnt_player, outline_in, paper_player
from .shapes.outline import Outline
from .shapes.window import Window, centre_and_extent

RECIPES = ("default", "paper")
SHORT_EDGE, LONG_EDGE = 320, 448
"""Players are large, so the detector can look at a small picture."""
PERSON_THRESHOLD = 0.4
OBJECT_THRESHOLD = {"default": 0.5, "paper": 0.1}
MAX_PLAYERS, MAX_OBJECTS = 6, 3
SPECTATOR = 0.25
"""People with less than this share of the main player's prominence are no players."""


@dataclass(frozen=True, eq=False)
class SceneDetections:
    boxes: np.ndarray
    scores: np.ndarray
    names: np.ndarray
    interactions: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class SceneObject:
    """`mask` and `superpixels` are pictures of `window`. All coordinates are the photo's."""

    name: str
    score: float
    box: np.ndarray
    window: Window
    mask: np.ndarray
    superpixels: np.ndarray
    outline: Outline | None

    def to_record(self) -> dict[str, Any]:
        outline = self.outline and self.outline.to_record()
        return {"name": self.name, "score": self.score, "box": self.box, "outline": outline}


class SceneReader:
    """Holds a recipe's models, which load when a scene first needs them."""

    def __init__(self, recipe: str = "default", max_players: int = MAX_PLAYERS) -> None:
        if recipe not in RECIPES:
            raise UserError(f"unknown recipe {recipe!r}; the recipes are {' and '.join(RECIPES)}")
        if max_players < 1:
            raise UserError(f"the number of players must be at least 1, not {max_players}")
        self.recipe, self.max_players = recipe, max_players

    def __call__(self, photo: np.ndarray) -> "Scene":
        return Scene(self, photo)

    @cached_property
    def head(self) -> BodyHead:
        return BodyHead.load()

    @cached_property
    def predictor(self) -> Predictor:
        sizes = {"MODEL.UNIONDET.SHORT_EDGE": SHORT_EDGE, "INPUT.MAX_SIZE_TEST": LONG_EDGE}
        return Predictor(get_config(overrides=sizes))

    def detect(self, photo: np.ndarray) -> SceneDetections:
        output = self.predictor(photo)
        found, rows = output["instances"], output["interactions"].to_records()
        names = np.array(self.predictor.vocabulary.objects)[found.pred_classes.numpy()]
        return SceneDetections(found.pred_boxes.tensor.numpy(), found.scores.numpy(), names, rows)


class Scene:
    """Each part is computed once, when first asked for, so naming a sport runs only the stages that it uses."""

    def __init__(self, reader: SceneReader, photo: np.ndarray) -> None:
        self.reader, self.photo = reader, photo
        self._tokens: dict[tuple[float, ...], Tensor] = {}

    @cached_property
    def detections(self) -> SceneDetections:
        return self.reader.detect(self.photo)

    @cached_property
    def player_boxes(self) -> np.ndarray:
        return choose_players(self.detections, self.photo.shape)[: self.reader.max_players]

    @property
    def main_box(self) -> np.ndarray:
        """The main player's box; the whole photo if there is no player."""
        return self.player_boxes[0] if len(self.player_boxes) else np.array([0, 0, *self.photo.shape[1::-1]])

    def tokens(self, box: np.ndarray) -> Tensor:
        """The backbone's view of a person, which the body head and the classifier share."""
        if (key := tuple(box)) not in self._tokens:
            self._tokens[key] = backbone.block_tokens(body_window(box).cut(self.photo, cv2.BORDER_CONSTANT))
        return self._tokens[key]

    def player(self, box: np.ndarray) -> Player:
        """The body in any XYXY box."""
        if self.reader.recipe == "paper":
            return paper_player(self.photo, box)
        return learnt_player(self.reader.head, self.tokens(box), box, self.photo.shape)

    @cached_property
    def players(self) -> list[Player]:
        """The main player first."""
        return [self.player(box) for box in self.player_boxes]

    @cached_property
    def objects(self) -> list[SceneObject]:
        found, objects = self.detections, []
        for index in choose_objects(found, self.player_boxes, OBJECT_THRESHOLD[self.reader.recipe])[:MAX_OBJECTS]:
            name, score, box = str(found.names[index]), float(found.scores[index]), found.boxes[index]
            mask, superpixels, window = segment_object(self.photo, box)
            objects.append(SceneObject(name, score, box, window, mask, superpixels, outline_in(mask, window)))
        return objects

    def co_occurrences(self) -> list[dict[str, Any]]:
        """Each object with its nearest player: the point midway, and the vector from there to the player."""
        if not (self.players and self.objects):
            return []
        players, objects = (
            np.array([centre_and_extent(found.box)[0] for found in group]) for group in (self.players, self.objects)
        )
        return [
            {
                "player": player,
                "object": index,
                "point": (players[player] + objects[index]) / 2,
                "vector": (players[player] - objects[index]) / 2,
                "distance": np.linalg.norm(players[player] - objects[index]),
            }
            for index, player in enumerate(cdist(objects, players).argmin(1).tolist())
        ]


def choose_players(found: SceneDetections, shape: tuple[int, ...]) -> np.ndarray:
    """The boxes of the players, by falling prominence: large, surely a person, and near the middle."""
    people = (found.names == "person") & (found.scores >= PERSON_THRESHOLD)
    starts, stops = found.boxes[people, :2], found.boxes[people, 2:]
    off_centre = np.linalg.norm((starts + stops) / 2 / shape[1::-1] - 0.5, axis=1)
    prominence = (stops - starts).prod(1) * found.scores[people] * (1 - off_centre)
    order = np.argsort(-prominence)
    return found.boxes[people][order[prominence[order] > SPECTATOR * prominence.max(initial=0)]]


def choose_objects(found: SceneDetections, players: np.ndarray, threshold: float) -> list[int]:
    """Indices of the objects, best first: by score, which falls with the gap to the nearest player."""
    gaps = np.maximum(found.boxes[:, None, :2] - players[:, 2:], players[:, :2] - found.boxes[:, None, 2:]).clip(0)
    sizes = np.linalg.norm(players[:, 2:] - players[:, :2], axis=1)
    order = np.argsort(-found.scores / (1 + (np.linalg.norm(gaps, axis=2) / sizes).min(1, initial=10)))
    return [index for index in order.tolist() if found.names[index] != "person" and found.scores[index] >= threshold]
