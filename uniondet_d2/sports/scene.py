"""A photo's players, the objects near them and their interactions: everything but the name of the sport."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from torch import Tensor

from ..config import get_config
from ..config.loading import ONE_PASS_CONFIG
from ..errors import UserError
from ..inference.predictor import Predictor
from . import backbone
from .body.head import BodyHead, body_window
from .detections import OBJECT_THRESHOLDS, SceneDetections, choose_objects, choose_players
from .paper.objects import segment_object
from .players import Player, learnt_player, paper_player
from .shapes.outline import Outline, trace_outline
from .shapes.window import Window, centre_and_extent, whole_photo_box

RECIPES = ("default", "paper")
MAX_PLAYERS = 6
MAX_OBJECTS = 3

# Players are large, so the detector can look at a small picture.
DETECTOR_SHORT_EDGE = 320
DETECTOR_LONG_EDGE = 448


@dataclass(frozen=True, eq=False)
class SceneObject:
    """One segmented object. All coordinates are the photo's, but `mask` and `superpixels` are pictures of `window`.

    Attributes:
        name: its COCO class.
        score: the detector's confidence, in [0, 1].
        box: (4,) XYXY.
        window: the part of the photo around the box.
        mask: bool: the pixels of the object.
        superpixels: the number of each pixel's superpixel. The mask was chosen from those.
        outline: the mask's centroid, boundary and peaks; None if the mask is empty.
    """

    name: str
    score: float
    box: np.ndarray
    window: Window
    mask: np.ndarray
    superpixels: np.ndarray
    outline: Outline | None

    def to_record(self) -> dict[str, Any]:
        """Return the measurements under their keys in an analysis's JSON. Arrays stay arrays."""
        outline = None if self.outline is None else self.outline.to_record()
        return {"name": self.name, "score": self.score, "box": self.box, "outline": outline}


class SceneReader:
    """Turns photos into scenes. It holds the models, each of which loads when a scene first needs it.

    Args:
        recipe: how bodies are analysed: "default" or "paper".
        max_players: the most players that a scene has.

    Raises:
        UserError: if the recipe is unknown, or `max_players` is less than 1.
    """

    def __init__(self, recipe: str = "default", max_players: int = MAX_PLAYERS) -> None:
        if recipe not in RECIPES:
            raise UserError(f"unknown recipe {recipe!r}; the recipes are {' and '.join(RECIPES)}")
        if max_players < 1:
            raise UserError(f"the number of players must be at least 1, not {max_players}")
        self.recipe = recipe
        self.max_players = max_players

    def __call__(self, photo: np.ndarray) -> "Scene":
        """Return the scene of an (H, W, 3) uint8 BGR `photo`. Nothing is computed yet."""
        return Scene(self, photo)

    @cached_property
    def head(self) -> BodyHead:
        """The shipped body head."""
        return BodyHead.load()

    @cached_property
    def predictor(self) -> Predictor:
        """The one-pass model, set to a small picture size."""
        sizes = {"MODEL.UNIONDET.SHORT_EDGE": DETECTOR_SHORT_EDGE, "INPUT.MAX_SIZE_TEST": DETECTOR_LONG_EDGE}
        # The shipped classifiers were fitted on detections in fp32.
        return Predictor(get_config(ONE_PASS_CONFIG, {**sizes, "MODEL.UNIONDET.PRECISION": "fp32"}))

    def detect(self, photo: np.ndarray) -> SceneDetections:
        """Run the detector.

        Args:
            photo: (H, W, 3) uint8 BGR.

        Returns:
            Its people, objects and interactions.

        Raises:
            UserError: if the array is no such photo.
        """
        output = self.predictor(photo)
        instances = output["instances"]
        class_names = np.array(self.predictor.vocabulary.objects)
        return SceneDetections(
            boxes=instances.pred_boxes.tensor.numpy(),
            scores=instances.scores.numpy(),
            names=class_names[instances.pred_classes.numpy()],
            interactions=output["interactions"].to_records(),
        )


class Scene:
    """The parts of one photo's analysis.

    Each part is computed once, when it is first asked for. So naming a sport runs only the stages that it uses.

    Args:
        reader: supplies the recipe and the models.
        photo: (H, W, 3) uint8 BGR.
    """

    def __init__(self, reader: SceneReader, photo: np.ndarray) -> None:
        self.reader = reader
        self.photo = photo
        self._tokens_by_box: dict[tuple[float, ...], Tensor] = {}

    @cached_property
    def detections(self) -> SceneDetections:
        """Everything that the detector finds in the photo."""
        return self.reader.detect(self.photo)

    @cached_property
    def player_boxes(self) -> np.ndarray:
        """(P, 4) the XYXY boxes of the players, the main player first."""
        return choose_players(self.detections, self.photo.shape)[: self.reader.max_players]

    @property
    def main_box(self) -> np.ndarray:
        """The main player's XYXY box; the whole photo's if there is no player."""
        return self.player_boxes[0] if len(self.player_boxes) else whole_photo_box(self.photo.shape)

    @cached_property
    def players(self) -> list[Player]:
        """The players' bodies, the main player first."""
        return [self.player(box) for box in self.player_boxes]

    @cached_property
    def objects(self) -> list[SceneObject]:
        """Up to `MAX_OBJECTS` segmented objects, by score and nearness to a player."""
        ranked = choose_objects(self.detections, self.player_boxes, OBJECT_THRESHOLDS[self.reader.recipe])
        objects = []
        for index in ranked[:MAX_OBJECTS]:
            name = str(self.detections.names[index])
            score = float(self.detections.scores[index])
            box = self.detections.boxes[index]
            mask, superpixels, window = segment_object(self.photo, box)
            objects.append(SceneObject(name, score, box, window, mask, superpixels, trace_outline(mask, window)))
        return objects

    def player(self, box: np.ndarray) -> Player:
        """Analyse the body in a box, by the reader's recipe.

        Args:
            box: (4,) XYXY. It need not be one that the detector found.

        Returns:
            The silhouette, outline, ellipses and key points.
        """
        if self.reader.recipe == "paper":
            return paper_player(self.photo, box)
        return learnt_player(self.reader.head, self.tokens(box), box, self.photo.shape)

    def tokens(self, box: np.ndarray) -> Tensor:
        """Run the backbone on a person's crop, once for both the body head and the classifier.

        Args:
            box: (4,) the person's XYXY box.

        Returns:
            (12, 1 + patches, 384) the `layer_tokens` of the box's `body_window`.
        """
        key = tuple(box)
        if key not in self._tokens_by_box:
            crop = body_window(box).cut(self.photo, cv2.BORDER_CONSTANT)
            self._tokens_by_box[key] = backbone.layer_tokens(crop)
        return self._tokens_by_box[key]

    def co_occurrences(self) -> list[dict[str, Any]]:
        """Pair each object with its nearest player (section 3.7).

        Returns:
            For each object: the indices `player` and `object`, the `point` midway between the centres of their
            boxes, the `vector` from there to the player, and the `distance` between the centres. Empty if there is
            no player.
        """
        if not (self.players and self.objects):
            return []
        player_centres = np.array([centre_and_extent(player.box)[0] for player in self.players])
        object_centres = np.array([centre_and_extent(item.box)[0] for item in self.objects])
        nearest_players = cdist(object_centres, player_centres).argmin(1).tolist()
        pairs = []
        for object_index, player_index in enumerate(nearest_players):
            player_centre = player_centres[player_index]
            object_centre = object_centres[object_index]
            pairs.append(
                {
                    "player": player_index,
                    "object": object_index,
                    "point": (player_centre + object_centre) / 2,
                    "vector": (player_centre - object_centre) / 2,
                    "distance": np.linalg.norm(player_centre - object_centre),
                }
            )
        return pairs
