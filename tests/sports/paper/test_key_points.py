import math

from uniondet_d2.sports import fit_ellipses
from uniondet_d2.sports.body.key_points import KEY_POINT_NAMES
from uniondet_d2.sports.paper.key_points import key_points_from_ellipses


def test_a_figures_key_points_are_named(figure):
    points = dict(zip(KEY_POINT_NAMES, key_points_from_ellipses(fit_ellipses(figure).ellipses), strict=True))
    drawn = {"nose": (60, 22), "left_wrist": (91, 70), "right_wrist": (29, 70), "left_ankle": (78, 144)}
    for name, position in drawn.items():
        assert math.dist(points[name], position) < 8, name
