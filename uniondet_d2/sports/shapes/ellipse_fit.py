"""Algorithm 1: cover a silhouette with up to 12 ellipses whose areas sum to its own (section 3.6).

Ellipses are added one at a time. Each starts as one of the silhouette's inscribed circles, and then all are refitted
by expectation maximisation (EM). An information criterion says how many are worth keeping.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .ellipses import coverage, equal_area_ellipses, monomials, squared_distances
from .masks import pixel_centres
from .skeleton import Skeleton, inscribed_circles, medial_axis, shape_complexity
from .window import Window

MAX_ELLIPSES = 12
AIC_PENALTY = 2.0
"""What Akaike's information criterion, which the paper uses, charges for an ellipse."""
DEFAULT_PENALTY = 0.5
"""What the default recipe charges. The paper's penalty often leaves a limb in one piece."""
MAX_COVERAGE = 0.99
"""Coverage beyond this earns nothing. It is where Algorithm 1 sets its bound."""

MAX_AREA = 6000
"""Larger silhouettes are shrunk to this many pixels, so neither time nor complexity depends on their size."""
SAMPLE_STRIDE = 2
"""EM sees only every second pixel of every second row, if that leaves more than `MIN_SAMPLES` of them."""
MIN_SAMPLES = 1000
MAX_EM_ROUNDS = 40
EM_TOLERANCE = 0.005
"""EM stops when less than this share of the pixels moves to another ellipse."""

# Circles on a grid of pixels pass exactly through some, and lie exactly as far from others. Each library's rounding
# would settle those ties in its own way, and lead EM elsewhere. This shift of x, y and the radius leaves no tie.
_TIE_BREAKER = 1e-4 * np.sqrt([2, 3, 29])


@dataclass(frozen=True, eq=False)
class EllipseFit:
    """The ellipses that cover a silhouette, and what they were found from.

    Attributes:
        ellipses: (K, 5) rows of x, y, long semi-axis, short semi-axis and angle, largest first. The angle is that
            of the long axis, in radians from the x axis toward the y axis.
        coverage: the share of the silhouette that lies in an ellipse.
        complexity: the silhouette's `shape_complexity`.
        skeleton: its medial axis.
        circles: (N, 3) x, y and radius of the inscribed circles that an ellipse could start from.
    """

    ellipses: np.ndarray
    coverage: float
    complexity: float
    skeleton: Skeleton
    circles: np.ndarray

    def in_photo(self, window: Window) -> "EllipseFit":
        """Move the fit from a window's coordinates to the photo's.

        Args:
            window: what the fitted mask was a picture of. Its pixels must be square.

        Returns:
            The same fit, with every position and length in the photo's pixels.
        """
        scale = window.scale[0]
        ellipses = self.ellipses * (1, 1, scale, scale, 1)
        ellipses[:, :2] = window.to_photo(ellipses[:, :2])
        circles = self.circles * (1, 1, scale)
        circles[:, :2] = window.to_photo(circles[:, :2])
        points = window.to_photo(self.skeleton.points)
        skeleton = replace(self.skeleton, points=points, radii=self.skeleton.radii * scale)
        return replace(self, ellipses=ellipses, circles=circles, skeleton=skeleton)


def fit_ellipses(mask: np.ndarray, penalty: float = DEFAULT_PENALTY) -> EllipseFit:
    """Cover a silhouette with up to 12 ellipses whose areas sum to its own.

    Args:
        mask: (H, W); any value but zero counts as set.
        penalty: what an ellipse costs in the `information_criterion`. A higher one gives fewer ellipses. The
            paper's is 2.

    Returns:
        The fit with the lowest criterion, in the mask's coordinates. An empty mask has no ellipses, and coverage 0.

    Example:
        >>> import cv2
        >>> import numpy as np
        >>> from uniondet_d2.sports import fit_ellipses
        >>> mask = np.zeros((100, 200), np.uint8)
        >>> mask = cv2.ellipse(mask, (50, 40), (35, 15), 30, 0, 360, 255, cv2.FILLED)
        >>> mask = cv2.ellipse(mask, (140, 60), (25, 8), -60, 0, 360, 255, cv2.FILLED)
        >>> fit = fit_ellipses(mask)
        >>> for x, y, a, b, angle in fit.ellipses:
        ...     print(f"centre ({x:.1f}, {y:.1f}), semi-axes {a:.0f} and {b:.0f}, {np.degrees(angle):.0f} degrees")
        centre (50.5, 40.5), semi-axes 36 and 15, 30 degrees
        centre (140.5, 60.5), semi-axes 26 and 8, -60 degrees
        >>> fit.coverage > 0.95
        True
    """
    shape, window = _crop_and_shrink(mask)
    skeleton = medial_axis(shape)
    complexity = shape_complexity(skeleton)
    circles = inscribed_circles(skeleton)
    if not len(circles):
        return EllipseFit(np.empty((0, 5)), 0.0, complexity, skeleton, circles)

    # The search runs on a sample of the pixels. A point p of the shape lies at (p + shift) / stride in the sample.
    has_enough_samples = np.count_nonzero(shape[::SAMPLE_STRIDE, ::SAMPLE_STRIDE]) > MIN_SAMPLES
    stride = SAMPLE_STRIDE if has_enough_samples else 1
    shift = (stride - 1) / 2
    sample = monomials(pixel_centres(shape[::stride, ::stride]))
    x, y, radius = ((circles + np.array([shift, shift, 0])) / stride).T
    x, y, radius = np.array([x, y, radius]) + _TIE_BREAKER[:, None]
    candidates = np.column_stack([x, y, radius, radius, np.zeros(len(circles))])
    ellipses = _search(sample, candidates, complexity, penalty)
    ellipses = ellipses * (stride, stride, stride, stride, 1) - (shift, shift, 0, 0, 0)

    largest_first = np.argsort(-ellipses[:, 2] * ellipses[:, 3])
    ellipses = ellipses[largest_first]
    covered = coverage(monomials(pixel_centres(shape)), ellipses)
    return EllipseFit(ellipses, covered, complexity, skeleton, circles).in_photo(window)


def information_criterion(complexity: float, covered: float, count: int, penalty: float = AIC_PENALTY) -> float:
    """Weigh a fit's coverage against its number of ellipses: AIC = C ln(1 - alpha) + 2k.

    Args:
        complexity: C, the silhouette's `shape_complexity`.
        covered: alpha, the fit's `coverage`. It counts up to `MAX_COVERAGE`.
        count: k, the number of ellipses.
        penalty: the cost of each ellipse, in place of the 2.

    Returns:
        The criterion. Lower is better.
    """
    return complexity * math.log(1 - min(covered, MAX_COVERAGE)) + penalty * count


def expectation_maximisation(terms: np.ndarray, ellipses: np.ndarray) -> np.ndarray:
    """Give each pixel to its likeliest ellipse and refit the ellipses to their pixels, until they settle.

    Args:
        terms: (N, 6) the `monomials` of the silhouette's pixels.
        ellipses: (K, 5) to start from.

    Returns:
        At most K ellipses: one that is left without pixels is dropped.
    """
    assignment = np.full(len(terms), -1)
    for _ in range(MAX_EM_ROUNDS):
        previous = assignment
        assignment = squared_distances(terms, ellipses).argmin(1)
        one_hot = np.eye(len(ellipses)).take(assignment, axis=0)
        sums = one_hot.T @ terms
        has_pixels = sums[:, 0] > 0
        ellipses = equal_area_ellipses(sums[has_pixels])
        if np.count_nonzero(assignment != previous) < EM_TOLERANCE * len(terms):
            break
    return ellipses


def select_hypothesis(terms: np.ndarray, candidates: np.ndarray, fitted: np.ndarray) -> int:
    """Choose the next ellipse to add to a fit.

    Args:
        terms: (N, 6) the `monomials` of the silhouette's pixels.
        candidates: (C, 5) the ellipses to choose from.
        fitted: (K, 5) the fit so far. It may be empty.

    Returns:
        The index of the candidate that holds the most pixels that the fit misses.
    """
    is_missed = (squared_distances(terms, fitted) > 1).all(1)
    is_held = squared_distances(terms[is_missed], candidates) <= 1
    return int(is_held.sum(0).argmax())


def _search(terms: np.ndarray, candidates: np.ndarray, complexity: float, penalty: float) -> np.ndarray:
    """Run the loop of Algorithm 1, and return the (K, 5) ellipses that had the lowest criterion."""
    ellipses = np.empty((0, 5))
    best_ellipses = ellipses
    best_criterion = math.inf
    for count in range(1, min(MAX_ELLIPSES, len(candidates)) + 1):
        # Stop when even full coverage could not pay for this many ellipses.
        if information_criterion(complexity, MAX_COVERAGE, count, penalty) >= best_criterion:
            break
        chosen = select_hypothesis(terms, candidates, ellipses)
        ellipses = expectation_maximisation(terms, np.vstack([ellipses, candidates[chosen]]))
        # Each candidate is tried once. Otherwise one that EM drops would be chosen again and again.
        candidates = np.delete(candidates, chosen, axis=0)
        criterion = information_criterion(complexity, coverage(terms, ellipses), len(ellipses), penalty)
        if criterion < best_criterion:
            best_ellipses = ellipses
            best_criterion = criterion
    return best_ellipses


def _crop_and_shrink(mask: np.ndarray) -> tuple[np.ndarray, Window]:
    """Cut out the mask's bounding box with about `MAX_AREA` pixels set at most. Return that, and where it lies."""
    binary = (mask != 0).view(np.uint8)
    x, y, width, height = cv2.boundingRect(binary)
    cropped = binary[y : y + max(height, 1), x : x + max(width, 1)]
    scale = max(1.0, math.sqrt(np.count_nonzero(cropped) / MAX_AREA))
    size = (math.ceil(cropped.shape[1] / scale), math.ceil(cropped.shape[0] / scale))
    window = Window((x, y, x + size[0] * scale, y + size[1] * scale), size)
    grey = window.cut(binary * np.uint8(255), cv2.BORDER_CONSTANT)
    # Shrinking makes thin lines faint, so a fixed threshold could erase a mask that has nothing else.
    return grey > grey.max() // 2, window
