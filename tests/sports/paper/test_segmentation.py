"""Saliency, skin, the silhouette and object masks."""

import cv2
import numpy as np
import pytest
from scipy.sparse import csgraph
from sklearn.cluster import KMeans

from uniondet_d2.sports.paper import decomposition, objects, saliency, silhouette, texture
from uniondet_d2.sports.players import paper_player


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def test_singular_value_shrinking_agrees_with_the_svd():
    matrix = np.random.default_rng(0).normal(size=(6, 20))
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    assert decomposition.shrink_singular_values(matrix, 4) == pytest.approx(left * np.maximum(values - 4, 0) @ right)


def test_group_shrinking_by_hand():
    # Alone, columns of norm 4, 1 and 3 lose 1 each. Together they then have 5, and lose half.
    tree, amounts = [np.arange(3), np.zeros(3, int)], [np.ones(3), np.array([2.5])]
    shrunk = decomposition.shrink_groups(np.array([[2, 1, 3], [-2, 0, 0.0]]), tree, amounts)
    assert shrunk == pytest.approx(np.array([[0.75, 0, 1], [-0.75, 0, 0]]))


def test_decomposition_finds_columns_planted_in_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 80))
    features[:, :5] += rng.normal(size=(20, 5))
    laplacian = csgraph.laplacian(np.zeros((80, 80)))
    low_rank, sparse = decomposition.decompose(features, [np.arange(80)], [np.full(80, 4.0)], laplacian, 1e-6)
    assert low_rank + sparse == pytest.approx(features, abs=1e-3)
    assert set(np.argsort(-np.abs(sparse).sum(0))[:5]) == set(range(5))


def test_stripes_excite_the_gabor_filter_of_their_period_and_direction():
    stripes = np.uint8(128 + 100 * np.sin(np.arange(64) * 2 * np.pi / 8))[:, None, None] * np.ones((1, 64, 3), np.uint8)
    features = texture.pixel_features(stripes)
    assert features.shape == (53, 64, 64)
    assert features[17:, 32, 32].argmax() == 12 + 6
    assert features[17 + 18, 32, 32] == pytest.approx(100 / 255, abs=0.02)


def test_the_merge_tree_joins_alike_regions_first():
    touching = saliency.adjacency(np.arange(4)[None])
    distances = np.abs(np.subtract.outer(*[np.array([0, 0.1, 0.6, 0.7])] * 2))
    tree = saliency.merge_tree(distances, touching, np.full(4, 1000.0))
    assert [level.tolist() for level in tree] == [[0, 1, 2, 3], [0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]


def test_skin_tones():
    light, dark, grass, sky, grey = (150, 180, 235), (50, 75, 120), (40, 160, 40), (235, 190, 130), (128, 128, 128)
    assert silhouette.skin_mask(np.uint8([[light, dark, grass, sky, grey]])).tolist() == [[True, True] + [False] * 3]


def test_merging_thresholds_at_30_fills_holes_and_ignores_sand():
    salient, skin, inside, expected = np.zeros((4, 60, 60), bool)
    inside[5:55, 5:55] = salient[20:40, 10:50] = skin[8:20, 20:40] = True
    expected |= salient | skin
    salient[26:34, 26:34] = False
    skin[48:] = True
    assert iou(silhouette.merge_silhouette(np.where(salient, 33, 28) / 255, skin, inside), expected) > 0.95


def test_the_paper_recipe_finds_a_painted_figure(paint, figure):
    assert iou(paper_player(paint(), np.array([25, 10, 95, 150])).silhouette(figure.shape), figure) > 0.7


@pytest.mark.parametrize("box", [[5, 5, 30, 30], [10, 0, 11, 40], [39, 39, 39, 39]])
def test_a_blank_photo_and_odd_boxes_give_defined_results(box):
    blank = np.zeros((40, 40, 3), np.uint8)
    player = paper_player(blank, np.array(box))
    assert (player.outline, len(player.fit.ellipses), player.key_points[:, 2].sum()) == (None, 0, 0)
    mask, labels, _ = objects.segment_object(blank, box)
    assert mask.shape == labels.shape


def test_k_means_agrees_with_scikit_learn():
    points = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], 30, axis=0)
    labels = np.repeat([0, 1, 2], [40, 25, 25])
    expected = KMeans(3, init=points[::30], n_init=1).fit(points).cluster_centers_
    assert objects.k_means(points, labels) == pytest.approx(expected, abs=1e-4)


def test_fuzzy_memberships_by_hand():
    memberships = objects.fuzzy_memberships(np.array([[1.0], [0.0]]), np.array([[0.0], [3.0]]), fuzziness=2)
    assert memberships == pytest.approx(np.array([[0.8, 0.2], [1, 0]]), abs=1e-5)


def test_a_ball_is_cut_out_of_its_box():
    ball = cv2.circle(np.zeros((100, 100), np.uint8), (50, 50), 20, 1, -1) > 0
    photo = np.where(ball[..., None], (0, 220, 240), (40, 140, 40)) + np.random.default_rng(0).integers(
        0, 9, (100, 100, 3)
    )
    mask, _, window = objects.segment_object(photo.astype(np.uint8), [30, 30, 71, 71])
    assert iou(window.paste(mask * np.uint8(255), ball.shape) > 127, ball) > 0.9  # The box itself has 0.75.
