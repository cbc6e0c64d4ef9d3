"""Ellipses as rows of an array, and which pixels they hold.

An ellipse is a row (x, y, a, b, angle): its centre, its semi-axes with a >= b, and the direction of a, in radians
from the x axis toward the y axis.

The functions here take points as their `monomials`. An ellipse's equation and a region's moments are both linear in
those, so each step of the fit is one matrix product.
"""

import numpy as np

PIXEL_VARIANCE = 1 / 12
"""The variance of a unit square along either axis."""


def monomials(points: np.ndarray) -> np.ndarray:
    """Expand points into the terms of a quadratic.

    Args:
        points: (N, 2) x and y.

    Returns:
        (N, 6) rows of 1, x, y, xx, xy and yy.
    """
    x, y = points.T
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)


def squared_distances(terms: np.ndarray, ellipses: np.ndarray) -> np.ndarray:
    """Compute (p - c)' M (p - c) for each point p and each ellipse with centre c and shape matrix M.

    The paper's membership P of a point in an ellipse is exp(-this).

    Args:
        terms: (N, 6) the `monomials` of the points.
        ellipses: (K, 5).

    Returns:
        (N, K) values, which are 0 at an ellipse's centre and 1 on its outline.
    """
    x, y, a, b, angle = ellipses.T
    cos = np.cos(angle)
    sin = np.sin(angle)
    along = a**-2
    across = b**-2

    # M = R diag(1 / a^2, 1 / b^2) R', where R rotates by the angle.
    m_xx = along * cos**2 + across * sin**2
    m_xy = (along - across) * cos * sin
    m_yy = along * sin**2 + across * cos**2

    # Multiplied out, the distance is c'Mc - 2 p'Mc + p'Mp, which has one coefficient for each monomial of p.
    mc_x = m_xx * x + m_xy * y
    mc_y = m_xy * x + m_yy * y
    coefficients = np.array([mc_x * x + mc_y * y, -2 * mc_x, -2 * mc_y, m_xx, 2 * m_xy, m_yy])
    return terms @ coefficients


def coverage(terms: np.ndarray, ellipses: np.ndarray) -> float:
    """Measure the paper's alpha: how much of a shape the ellipses cover.

    Args:
        terms: (N, 6) the `monomials` of the shape's pixels.
        ellipses: (K, 5).

    Returns:
        The share of the pixels that lie in at least one ellipse.
    """
    is_inside = squared_distances(terms, ellipses) <= 1
    return float(is_inside.any(1).mean())


def equal_area_ellipses(sums: np.ndarray) -> np.ndarray:
    """Find the ellipse that has each region's centre, direction, elongation and area.

    Args:
        sums: (K, 6) the `monomials` of each region's pixels, summed. No region may be empty.

    Returns:
        (K, 5) ellipses.
    """
    area = sums[:, 0]
    _, x, y, mean_xx, mean_xy, mean_yy = sums.T / area
    # Counting each pixel as a square instead of a point keeps a region one pixel wide from having no width.
    variance_x = mean_xx - x * x + PIXEL_VARIANCE
    variance_y = mean_yy - y * y + PIXEL_VARIANCE
    covariance = mean_xy - x * y

    # The eigenvalues of the covariance matrix are middle + spread and middle - spread.
    middle = (variance_x + variance_y) / 2
    spread = np.hypot((variance_x - variance_y) / 2, covariance)
    elongation = np.sqrt((middle + spread) / (middle - spread))

    a = np.sqrt(elongation * area / np.pi)
    b = a / elongation
    angle = np.arctan2(2 * covariance, variance_x - variance_y) / 2
    return np.array([x, y, a, b, angle]).T
