"""One player's body, from the silhouette to the key points, by either recipe (sections 3.1 to 3.6)."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from torch import Tensor

from .body.head import BodyHead, body_window
from .body.key_points import KEY_POINT_NAMES, key_points_from_ellipses
from .paper.saliency import saliency_map
from .paper.silhouette import main_pieces, merge_silhouette, skin_mask
from .shapes.ellipses import AIC_PENALTY, EllipseFit, fit_ellipses
from .shapes.outline import Outline, trace_outline
from .shapes.window import Window


@dataclass(frozen=True, eq=False)
class Player:
    """`mask` and `stages` are pictures of `window`. All coordinates are the photo's."""

    box: np.ndarray
    window: Window
    mask: np.ndarray
    stages: dict[str, np.ndarray]
    """The maps, in [0, 1], that the mask was made from."""
    outline: Outline | None
    """None if the mask is empty."""
    fit: EllipseFit
    key_points: np.ndarray
    """(17, 3) x, y and score. The paper recipe's score is 1, or 0 with NaN places if the mask is empty."""

    def silhouette(self, shape: tuple[int, ...]) -> np.ndarray:
        """The mask over a whole photo of `shape` = (height, width)."""
        return self.window.paste(self.mask * np.uint8(255), shape) > 127

    def to_record(self) -> dict[str, Any]:
        return {
            "box": self.box,
            "silhouette_area": self.mask.sum() * self.window.scale.prod(),
            "outline": self.outline and self.outline.to_record(),
            "shape_complexity": self.fit.complexity,
            "ellipses": [
                {"center": row[:2], "semi_axes": row[2:4], "angle": np.degrees(row[4])} for row in self.fit.ellipses
            ],
            "coverage": self.fit.coverage,
            "key_points": dict(zip(KEY_POINT_NAMES, self.key_points, strict=True)),
        }


def paper_player(photo: np.ndarray, box: np.ndarray) -> Player:
    # Saliency needs some background to tell the player from.
    window = Window.around(box, 0.3, 160)
    crop = window.cut(photo)
    saliency, skin = saliency_map(crop), skin_mask(crop)
    mask = merge_silhouette(saliency, skin, window.covers(box))
    fit = fit_ellipses(mask, AIC_PENALTY).in_photo(window)
    key_points = np.column_stack([key_points_from_ellipses(fit.ellipses), np.full(17, float(len(fit.ellipses) > 0))])
    return Player(box, window, mask, {"saliency": saliency, "skin": skin}, outline_in(mask, window), fit, key_points)


def learnt_player(head: BodyHead, tokens: Tensor, box: np.ndarray, shape: tuple[int, ...]) -> Player:
    """From the backbone's `tokens` of the box's `body_window`, in a photo of `shape`."""
    chances, key_points, seen = head.predict(tokens, body_window(box))
    window = Window.around(box, 0.15, 256)
    chances = window.inside(seen).cut(chances, cv2.BORDER_CONSTANT) * window.covers((0, 0, *shape[1::-1]))
    mask = main_pieces(chances > 0.5)
    fit = fit_ellipses(mask).in_photo(window)
    return Player(box, window, mask, {"body head": chances}, outline_in(mask, window), fit, key_points)


def outline_in(mask: np.ndarray, window: Window) -> Outline | None:
    outline = trace_outline(mask)
    return outline and outline.in_photo(window)
