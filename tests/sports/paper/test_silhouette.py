import numpy as np

from tests.sports.helpers import iou
from uniondet_d2.sports.paper.silhouette import merge_silhouette, skin_mask


def test_skin_tones():
    light_skin = (150, 180, 235)
    dark_skin = (50, 75, 120)
    grass = (40, 160, 40)
    sky = (235, 190, 130)
    grey = (128, 128, 128)
    assert skin_mask(np.uint8([[light_skin, dark_skin, grass, sky, grey]])).tolist() == [[True, True] + [False] * 3]


def test_merging_thresholds_at_30_fills_holes_and_ignores_sand():
    salient, skin, inside, expected = np.zeros((4, 60, 60), bool)
    inside[5:55, 5:55] = salient[20:40, 10:50] = skin[8:20, 20:40] = True
    expected |= salient | skin
    salient[26:34, 26:34] = False
    skin[48:] = True
    assert iou(merge_silhouette(np.where(salient, 33, 28) / 255, skin, inside), expected) > 0.95
