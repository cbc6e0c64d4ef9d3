import numpy as np

from uniondet_d2.sports.paper.saliency import adjacency, merge_tree


def test_the_merge_tree_joins_alike_regions_first():
    touching = adjacency(np.arange(4)[None])
    distances = np.abs(np.subtract.outer(*[np.array([0, 0.1, 0.6, 0.7])] * 2))
    tree = merge_tree(distances, touching, np.full(4, 1000.0))
    assert [level.tolist() for level in tree] == [[0, 1, 2, 3], [0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]
