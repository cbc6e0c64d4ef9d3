import numpy as np
import pytest

from uniondet_d2.sports.paper.texture import pixel_features


def test_stripes_excite_the_gabor_filter_of_their_period_and_direction():
    stripes = np.uint8(128 + 100 * np.sin(np.arange(64) * 2 * np.pi / 8))[:, None, None] * np.ones((1, 64, 3), np.uint8)
    features = pixel_features(stripes)
    assert features.shape == (53, 64, 64)
    assert features[17:, 32, 32].argmax() == 12 + 6
    assert features[17 + 18, 32, 32] == pytest.approx(100 / 255, abs=0.02)
