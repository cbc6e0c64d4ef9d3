"""A saliency map from superpixels, their graph, priors and the matrix decomposition (section 3.1).

The method and most of its settings are those of Peng et al. (2017). N is the number of superpixels throughout.
"""

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from skimage.segmentation import slic

from ..shapes.masks import region_means
from .decomposition import decompose
from .texture import pixel_features

NUM_SUPERPIXELS = 250
SLIC_COMPACTNESS = 20

# Each of R, G and B becomes RGB_GAIN * (value - RGB_MEDIAN_SHARE * its median), so that unusual colours stand out.
RGB_GAIN = 1.5
RGB_MEDIAN_SHARE = 1.2

AFFINITY_SCALE = 0.1
"""The colour distance, on a scale of 0 to 1, at which the link between two superpixels weakens to 1 / e."""
SMOOTHING = 1.0
"""How strongly the final map is smoothed over the graph of superpixels."""

MERGE_SCALES = (300, 600, 2000)
"""Felzenszwalb's k for each level of the tree of groups. A larger one makes larger groups."""
MERGE_REFERENCE_AREA = 400 * 300
"""The picture size, in pixels, that the merge scales refer to."""

CENTRE_SIGMA = 0.25
"""The width of the centre prior, as a share of the picture's side."""
REDNESS_START = 0.2
"""The red chromaticity at which the colour prior starts to rise. It stops `REDNESS_RANGE` higher."""
REDNESS_RANGE = 0.3
GEODESIC_SIGMA = 0.12
"""The colour change along a path, on a scale of 0 to 1, within which superpixels count as one surface."""
CONNECTIVITY_SIGMA = 0.3
"""The contact with the border, on a scale of 0 to 1, beyond which a surface counts as background."""


def saliency_map(bgr: np.ndarray) -> np.ndarray:
    """Estimate how much each pixel stands out from the background.

    Args:
        bgr: (H, W, 3) uint8: a small crop with the subject near its middle and background along its border.

    Returns:
        (H, W) in [0, 1], constant within each superpixel.
    """
    labels = slic(bgr[..., ::-1], NUM_SUPERPIXELS, compactness=SLIC_COMPACTNESS, start_label=0)
    features = region_means(labels, pixel_features(bgr))
    rgb = features[:3].T.copy()
    medians = np.median(features[:3], axis=1, keepdims=True)
    features[:3] = RGB_GAIN * (features[:3] - RGB_MEDIAN_SHARE * medians)

    lab = rgb2lab(rgb)
    distances = cdist(lab, lab)
    touching = adjacency(labels)
    border_labels = [*labels[0], *labels[-1], *labels[:, 0], *labels[:, -1]]
    on_border = np.isin(np.arange(len(lab)), border_labels)
    laplacian = _graph_laplacian(distances, touching, on_border)

    prior = _centre_prior(labels) * _colour_prior(rgb) * _background_prior(distances, touching, on_border)
    prior = _rescale(prior)

    sizes = np.bincount(labels.ravel()) * MERGE_REFERENCE_AREA / labels.size
    tree = merge_tree(_rescale(distances * touching), touching, sizes)
    # A group pays little for being salient if the prior favours any of its superpixels.
    weights = [1 - ndimage.maximum(prior, groups, np.arange(groups.max() + 1)) for groups in tree]

    _, sparse = decompose(features * prior, tree, weights, laplacian)
    saliency = np.abs(sparse).sum(0)
    smoothed = np.linalg.solve(np.eye(len(lab)) + SMOOTHING * laplacian, saliency)
    return _rescale(smoothed)[labels]


def adjacency(labels: np.ndarray) -> np.ndarray:
    """Find which regions touch.

    Args:
        labels: (H, W) the region of each pixel, from 0 to N - 1.

    Returns:
        (N, N) bool, symmetric. Each region touches itself.
    """
    touching = np.eye(labels.max() + 1, dtype=bool)
    touching[labels[1:], labels[:-1]] = True
    touching[labels[:, 1:], labels[:, :-1]] = True
    return touching | touching.T


def merge_tree(distances: np.ndarray, touching: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Merge similar neighbours into ever larger groups, by Felzenszwalb's rule.

    Args:
        distances: (N, N) colour distances in [0, 1]. Only those of touching regions are read.
        touching: (N, N) from `adjacency`.
        sizes: (N,) each region's area, as if the picture had `MERGE_REFERENCE_AREA` pixels.

    Returns:
        Four nested levels, each the (N,) group of every region, numbered from 0. In the first each region is
        alone, and the others are the merging at each of `MERGE_SCALES`.
    """
    edges = np.argwhere(np.triu(touching, 1)).tolist()
    edges.sort(key=lambda edge: distances[edge[0], edge[1]])
    groups = np.arange(len(sizes))
    sizes = sizes.copy()
    longest_edges = np.zeros(len(sizes))

    tree = [groups.copy()]
    for scale in MERGE_SCALES:
        for first, second in edges:
            kept = groups[first]
            absorbed = groups[second]
            if kept == absorbed:
                continue
            # Two groups merge if the edge between them is not much longer than the edges within either.
            distance = distances[first, second]
            if all(distance <= longest_edges[group] + scale / sizes[group] for group in (kept, absorbed)):
                groups[groups == absorbed] = kept
                sizes[kept] += sizes[absorbed]
                longest_edges[kept] = max(longest_edges[kept], longest_edges[absorbed], distance)
        _, renumbered = np.unique(groups, return_inverse=True)
        tree.append(renumbered)
    return tree


def _graph_laplacian(distances: np.ndarray, touching: np.ndarray, on_border: np.ndarray) -> np.ndarray:
    """Link superpixels up to two steps apart, and all those on the border, more strongly if their colours match."""
    two_steps_apart = touching.astype(np.float32) @ touching > 0
    linked = touching | two_steps_apart | np.outer(on_border, on_border)
    affinity = np.zeros_like(distances)
    affinity[linked] = np.exp(-_rescale(distances[linked]) / AFFINITY_SCALE)
    return csgraph.laplacian(affinity)


def _centre_prior(labels: np.ndarray) -> np.ndarray:
    """Favour the superpixels near the middle of the picture."""
    unit_coordinates = (np.indices(labels.shape) + 0.5) / np.reshape(labels.shape, (2, 1, 1))
    centres = region_means(labels, unit_coordinates).T
    return np.exp(-((centres - 0.5) ** 2).sum(1) / (2 * CENTRE_SIGMA**2))


def _colour_prior(rgb: np.ndarray) -> np.ndarray:
    """Favour warm colours by (T + 0.5) / 1.5. T is a ramp in red chromaticity, in place of Peng et al.'s table."""
    # The small offsets make black a neutral grey instead of 0 / 0.
    redness = (rgb[:, 0] + 0.01) / (rgb.sum(1) + 0.03)
    ramp = np.clip((redness - REDNESS_START) / REDNESS_RANGE, 0, 1)
    return (ramp + 0.5) / 1.5


def _background_prior(distances: np.ndarray, touching: np.ndarray, on_border: np.ndarray) -> np.ndarray:
    """Give low values to the superpixels that reach much of the border without crossing a colour edge."""
    # csgraph takes a zero for "no edge", so neighbours of the same colour need a tiny distance.
    geodesic = _rescale(csgraph.shortest_path((distances + 1e-6) * touching))
    same_surface = np.exp(-(geodesic**2) / (2 * GEODESIC_SIGMA**2)) * (geodesic <= 3 * GEODESIC_SIGMA)
    length_on_border = same_surface[:, on_border].sum(1)
    area = same_surface.sum(1)
    connectivity = _rescale(length_on_border / np.sqrt(area))
    return np.exp(-(connectivity**2) / (2 * CONNECTIVITY_SIGMA**2))


def _rescale(values: np.ndarray) -> np.ndarray:
    """Stretch values to [0, 1]. If they are all the same, give zeros."""
    spread = np.ptp(values)
    return (values - values.min()) / spread if spread > 1e-9 else np.zeros_like(values)
