import numpy as np
import pytest

from tests.sports.helpers import ellipse_mask
from uniondet_d2.sports.shapes.masks import pixel_centres
from uniondet_d2.sports.shapes.window import Window


@pytest.mark.parametrize("long_side", [40, 100, 300])
def test_a_window_keeps_positions_whether_it_shrinks_or_enlarges(long_side):
    mask = ellipse_mask([(40, 30, 20, 10, 0)], (90, 80))
    window = Window.around([-10, 5, 70, 60], 0.2, long_side)
    seen = window.cut(mask * np.uint8(255))
    assert window.to_photo(pixel_centres(seen > 127).mean(0)) == pytest.approx([40, 30], abs=0.4)
    assert ((window.paste(seen, mask.shape) > 127) != mask).sum() < 0.05 * mask.sum()
