import math

import pytest
from skimage import measure

from uniondet_d2.sports.shapes.ellipses import equal_area_ellipses, monomials
from uniondet_d2.sports.shapes.masks import pixel_centres


def test_the_m_step_agrees_with_scikit_image(figure):
    x, y, a, b, _ = equal_area_ellipses(monomials(pixel_centres(figure)).sum(0, keepdims=True))[0]
    (region,) = measure.regionprops(figure.astype(int))
    assert (y - 0.5, x - 0.5) == pytest.approx(region.centroid)
    assert a / b == pytest.approx(region.axis_major_length / region.axis_minor_length, rel=1e-3)
    assert math.pi * a * b == pytest.approx(region.area)
