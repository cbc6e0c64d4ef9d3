"""Algorithm 1: cover a silhouette with up to 12 ellipses whose areas sum to its own (section 3.6).

An ellipse is a row (x, y, a, b, angle): its centre, its semi-axes with a >= b, and the direction
of a in radians from the x axis toward the y axis.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .outline import pixel_centres
from .skeleton import Skeleton, inscribed_circles, medial_axis, shape_complexity
from .window import Window

MAX_ELLIPSES = 12
AIC_PENALTY = 2.0
SKELETON_AREA = 6000
"""Larger silhouettes are shrunk to this many pixels, so neither time nor complexity depends on their size."""
SAMPLE_STRIDE = 2
"""EM sees every second pixel of every second row of a silhouette of that size."""


@dataclass(frozen=True, eq=False)
class EllipseFit:
    ellipses: np.ndarray
    """(K, 5), largest first."""
    coverage: float
    """The share of the silhouette that lies in an ellipse."""
    complexity: float
    skeleton: Skeleton
    circles: np.ndarray
    """(N, 3): the inscribed circles that the fit could start from."""

    def in_photo(self, window: Window) -> "EllipseFit":
        """`window` has square pixels."""
        scale, axis = window.scale[0], self.skeleton
        ellipses, circles = self.ellipses * (1, 1, scale, scale, 1), self.circles * (1, 1, scale)
        for rows in (ellipses, circles):
            rows[:, :2] = window.to_photo(rows[:, :2])
        skeleton = replace(axis, points=window.to_photo(axis.points), radii=axis.radii * scale)
        return replace(self, ellipses=ellipses, circles=circles, skeleton=skeleton)


def monomials(points: np.ndarray) -> np.ndarray:
    """(N, 6) rows 1, x, y, xx, xy, yy. With them both EM steps are one matrix product."""
    x, y = points.T
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)


def squared_distances(terms: np.ndarray, ellipses: np.ndarray) -> np.ndarray:
    """(N, K) values of (p - c)' M (p - c), 1 on an outline. The paper's membership P is exp(-this)."""
    x, y, a, b, angle = ellipses.T
    cos, sin, along, across = np.cos(angle), np.sin(angle), a**-2, b**-2
    xx, xy, yy = along * cos**2 + across * sin**2, (along - across) * cos * sin, along * sin**2 + across * cos**2
    u, v = xx * x + xy * y, xy * x + yy * y
    return terms @ np.array([u * x + v * y, -2 * u, -2 * v, xx, 2 * xy, yy])


def equal_area_ellipses(sums: np.ndarray) -> np.ndarray:
    """For each region's summed `monomials`, the ellipse with its centre, direction, elongation and area."""
    count = sums[:, 0]
    _, x, y, xx, xy, yy = sums.T / count
    # A pixel is a unit square of variance 1/12, which keeps a one-pixel-wide region from having no width.
    xx, xy, yy = xx - x * x + 1 / 12, xy - x * y, yy - y * y + 1 / 12
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    elongation = np.sqrt((middle + spread) / (middle - spread))
    a = np.sqrt(elongation * count / np.pi)
    return np.array([x, y, a, a / elongation, np.arctan2(2 * xy, xx - yy) / 2]).T


def expectation_maximisation(terms: np.ndarray, ellipses: np.ndarray, rounds: int = 40) -> np.ndarray:
    """Give each pixel to its likeliest ellipse and refit, until under 0.5% of them change hands."""
    owners = np.full(len(terms), -1)
    for _ in range(rounds):
        previous, owners = owners, squared_distances(terms, ellipses).argmin(1)
        sums = np.eye(len(ellipses)).take(owners, axis=0).T @ terms
        ellipses = equal_area_ellipses(sums[sums[:, 0] > 0])
        if np.count_nonzero(owners != previous) < 0.005 * len(terms):
            break
    return ellipses


def coverage(terms: np.ndarray, ellipses: np.ndarray) -> float:
    """Alpha: the share of the pixels that lie in at least one ellipse."""
    return float((squared_distances(terms, ellipses) <= 1).any(1).mean())


def information_criterion(complexity: float, covered: float, count: int, penalty: float = AIC_PENALTY) -> float:
    """AIC = C ln(1 - alpha) + 2k. Coverage counts up to 99%, where Algorithm 1 sets its bound."""
    return complexity * math.log(1 - min(covered, 0.99)) + penalty * count


def select_hypothesis(terms: np.ndarray, candidates: np.ndarray, fitted: np.ndarray) -> int:
    """Which candidate ellipse holds the most pixels that those fitted so far miss."""
    missed = terms[(squared_distances(terms, fitted) > 1).all(1)]
    return int((squared_distances(missed, candidates) <= 1).sum(0).argmax())


def fit_ellipses(mask: np.ndarray, penalty: float = 0.5) -> EllipseFit:
    """The fit with the lowest criterion, in the mask's coordinates. An empty mask has none, and coverage 0.

    `penalty` is the price of an ellipse. The paper's, `AIC_PENALTY`, often leaves a limb in one piece.
    """
    shape, window = _working_shape(mask)
    skeleton = medial_axis(shape)
    complexity, circles = shape_complexity(skeleton), inscribed_circles(skeleton)
    best = EllipseFit(np.empty((0, 5)), 0.0, complexity, skeleton, circles)
    if not len(circles):
        return best
    stride = SAMPLE_STRIDE if np.count_nonzero(shape[::SAMPLE_STRIDE, ::SAMPLE_STRIDE]) > 1000 else 1
    terms = monomials(pixel_centres(shape[::stride, ::stride]))
    shift = np.array([stride - 1, stride - 1, 0]) / 2
    starts = np.column_stack([(circles + shift)[:, [0, 1, 2, 2]] / stride, np.zeros(len(circles))])
    ellipses, lowest = best.ellipses, math.inf
    for count in range(1, min(MAX_ELLIPSES, len(circles)) + 1):
        if information_criterion(complexity, 0.99, count, penalty) >= lowest:
            break
        # Each circle is tried once: one that EM starves of pixels would else be chosen again and again.
        chosen = select_hypothesis(terms, starts, ellipses)
        ellipses = expectation_maximisation(terms, np.vstack([ellipses, starts[chosen]]))
        starts = np.delete(starts, chosen, axis=0)
        criterion = information_criterion(complexity, coverage(terms, ellipses), len(ellipses), penalty)
        if criterion < lowest:
            best, lowest = replace(best, ellipses=ellipses), criterion
    ellipses = best.ellipses * (stride, stride, stride, stride, 1) - (*shift, 0, 0)
    ellipses = ellipses[np.argsort(-ellipses[:, 2] * ellipses[:, 3])]
    covered = coverage(monomials(pixel_centres(shape)), ellipses)
    return replace(best, ellipses=ellipses, coverage=covered).in_photo(window)


def _working_shape(mask: np.ndarray) -> tuple[np.ndarray, Window]:
    """The mask's bounding box with about `SKELETON_AREA` pixels set at most, and where that lies."""
    full = (mask != 0).view(np.uint8)
    x, y, width, height = cv2.boundingRect(full)
    part = full[y : y + max(height, 1), x : x + max(width, 1)]
    step = max(1.0, math.sqrt(np.count_nonzero(part) / SKELETON_AREA))
    size = (math.ceil(part.shape[1] / step), math.ceil(part.shape[0] / step))
    window = Window((x, y, x + size[0] * step, y + size[1] * step), size)
    grey = window.cut(full * np.uint8(255), cv2.BORDER_CONSTANT)
    # Lines thinner than the step would all vanish at a fixed threshold.
    return grey > grey.max() // 2, window
