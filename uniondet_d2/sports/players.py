"""One player's body, from the silhouette to the key points, by either recipe (sections 3.1 to 3.6)."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from torch import Tensor

from .body.head import BodyHead, body_window
from .body.key_points import KEY_POINT_NAMES, NUM_KEY_POINTS
from .paper.key_points import key_points_from_ellipses
from .paper.saliency import saliency_map
from .paper.silhouette import merge_silhouette, skin_mask
from .shapes.ellipse_fit import AIC_PENALTY, EllipseFit, fit_ellipses
from .shapes.masks import remove_specks
from .shapes.outline import Outline, trace_outline
from .shapes.window import Window, whole_photo_box

# The window in which each recipe makes its mask: the margin around the box, and the pixels along its longer side.
# The paper's margin is wider because saliency needs some background to tell the player from.
PAPER_MARGIN = 0.3
PAPER_SIDE = 160
LEARNT_MARGIN = 0.15
LEARNT_SIDE = 256


@dataclass(frozen=True, eq=False)
class Player:
    """One player's body. All coordinates are the photo's, but `mask` and `stages` are pictures of `window`.

    Attributes:
        box: (4,) XYXY.
        window: the part of the photo around the box.
        mask: the bool silhouette. `silhouette` gives it at the size of the photo.
        stages: the maps, in [0, 1], that the mask was made from, by their titles on the sheet.
        outline: the mask's centroid, boundary and peaks; None if the mask is empty.
        fit: the ellipses that cover the mask.
        key_points: (17, 3) x, y and score, in COCO's order. The paper recipe's score is 1, or 0 with x and y NaN if
            the mask is empty.
    """

    box: np.ndarray
    window: Window
    mask: np.ndarray
    stages: dict[str, np.ndarray]
    outline: Outline | None
    fit: EllipseFit
    key_points: np.ndarray

    def silhouette(self, shape: tuple[int, ...]) -> np.ndarray:
        """Draw the player's mask on the whole photo. `Analysis` has an example.

        Args:
            shape: the photo's (height, width). Any further entries are ignored, so `photo.shape` will do.

        Returns:
            (height, width) bool.
        """
        return self.window.paste(self.mask * np.uint8(255), shape) > 127

    def to_record(self) -> dict[str, Any]:
        """Return the measurements under their keys in an analysis's JSON. Arrays stay arrays."""
        ellipses = [
            {"center": ellipse[:2], "semi_axes": ellipse[2:4], "angle": np.degrees(ellipse[4])}
            for ellipse in self.fit.ellipses
        ]
        return {
            "box": self.box,
            "silhouette_area": self.mask.sum() * self.window.scale.prod(),
            "outline": None if self.outline is None else self.outline.to_record(),
            "shape_complexity": self.fit.complexity,
            "ellipses": ellipses,
            "coverage": self.fit.coverage,
            "key_points": dict(zip(KEY_POINT_NAMES, self.key_points, strict=True)),
        }


def paper_player(photo: np.ndarray, box: np.ndarray) -> Player:
    """Analyse a body as the paper does: a mask from saliency and skin tone, and key points from its ellipses.

    Args:
        photo: (H, W, 3) uint8 BGR.
        box: (4,) the person's XYXY box.

    Returns:
        The player, with the stages "saliency" and "skin".
    """
    window = Window.around(box, PAPER_MARGIN, PAPER_SIDE)
    crop = window.cut(photo)
    saliency = saliency_map(crop)
    skin = skin_mask(crop)
    mask = merge_silhouette(saliency, skin, window.box_mask(box))
    fit = fit_ellipses(mask, AIC_PENALTY).in_photo(window)
    scores = np.full(NUM_KEY_POINTS, 1.0 if len(fit.ellipses) else 0.0)
    return Player(
        box=box,
        window=window,
        mask=mask,
        stages={"saliency": saliency, "skin": skin},
        outline=trace_outline(mask, window),
        fit=fit,
        key_points=np.column_stack([key_points_from_ellipses(fit.ellipses), scores]),
    )


def learnt_player(head: BodyHead, tokens: Tensor, box: np.ndarray, shape: tuple[int, ...]) -> Player:
    """Analyse a body by the default recipe: the mask and the key points both come from the body head.

    Args:
        head: the trained network.
        tokens: (12, 1 + patches, 384) the backbone's `layer_tokens` of the box's `body_window`.
        box: (4,) the person's XYXY box.
        shape: the photo's (height, width, ...). The mask is cut off at the photo's edges.

    Returns:
        The player, with the one stage "body head".
    """
    probabilities, key_points, head_window = head.predict(tokens, body_window(box))
    # The head's window may be stretched, but the ellipses need one with square pixels.
    window = Window.around(box, LEARNT_MARGIN, LEARNT_SIDE)
    probabilities = window.relative_to(head_window).cut(probabilities, cv2.BORDER_CONSTANT)
    probabilities = probabilities * window.box_mask(whole_photo_box(shape))
    mask = remove_specks(probabilities > 0.5)
    return Player(
        box=box,
        window=window,
        mask=mask,
        stages={"body head": probabilities},
        outline=trace_outline(mask, window),
        fit=fit_ellipses(mask).in_photo(window),
        key_points=key_points,
    )
