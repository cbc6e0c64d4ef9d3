import numpy as np
import pytest

from tests.sports.helpers import iou
from uniondet_d2.sports.paper.objects import segment_object
from uniondet_d2.sports.players import paper_player


def test_the_paper_recipe_finds_a_painted_figure(paint, figure):
    assert iou(paper_player(paint(), np.array([25, 10, 95, 150])).silhouette(figure.shape), figure) > 0.7


@pytest.mark.parametrize("box", [[5, 5, 30, 30], [10, 0, 11, 40], [39, 39, 39, 39]])
def test_a_blank_photo_and_odd_boxes_give_defined_results(box):
    blank = np.zeros((40, 40, 3), np.uint8)
    player = paper_player(blank, np.array(box))
    assert (player.outline, len(player.fit.ellipses), player.key_points[:, 2].sum()) == (None, 0, 0)
    mask, labels, _ = segment_object(blank, box)
    assert mask.shape == labels.shape
