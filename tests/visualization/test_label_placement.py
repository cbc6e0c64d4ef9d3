import numpy as np

from uniondet_d2.visualization.label_placement import LabelPlacer


def test_a_label_takes_the_nearest_free_place():
    placer = LabelPlacer(100, 200, gap=2)
    assert placer.place(10, 50, (20, -5)) == (20, 0)
    assert placer.place(10, 50, (20, 0)) == (20, 12)
    placer.avoid((120, 50, 130, 60))
    assert placer.place(10, 50, (100, 48)) == (100, 40)
    assert placer.place(101, 50, (0, 0)) is None


def test_labels_never_overlap_or_leave_the_picture():
    rng = np.random.default_rng(0)
    for _ in range(10):
        placer = LabelPlacer(200, 300, gap=1)
        covered = np.zeros((200, 300), int)
        for height, width in rng.integers((10, 30), (40, 120), size=(60, 2)):
            corner = placer.place(height, width, rng.normal((150, 100), 30))
            if corner is not None:
                x, y = corner
                assert 0 <= x <= 300 - width and 0 <= y <= 200 - height
                covered[y : y + height, x : x + width] += 1
        assert covered.max() == 1 and covered.mean() > 0.5
