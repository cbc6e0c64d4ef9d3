import numpy as np

from uniondet_d2.sports.shapes.outline import trace_outline


def test_outline_of_a_rectangle():
    mask = np.zeros((20, 20), bool)
    mask[2:7, 3:12] = True
    outline = trace_outline(mask)
    assert outline.centroid.tolist() == [7.5, 4.5]
    assert (outline.width, outline.height, outline.area, len(outline.boundary)) == (9, 5, 45, 24)
    assert (outline.peaks - 0.5).tolist() == [[11, 4], [11, 6], [7, 6], [3, 6], [3, 4], [3, 2], [7, 2], [11, 2]]
    assert outline.extreme_distances.tolist() == [4, 2, 4, 2]
    assert trace_outline(np.zeros((3, 3))) is None
