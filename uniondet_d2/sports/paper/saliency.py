"""A saliency map from superpixels, their graph, priors and the matrix decomposition (section 3.1)."""

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from skimage.segmentation import slic

from .decomposition import decompose
from .texture import pixel_features, region_means

SUPERPIXELS = 250
MERGE_SCALES = (300, 600, 2000)
SMOOTHING = 1.0
_SCALE_AREA = 400 * 300
"""The picture size that the merge scales refer to."""


def saliency_map(bgr: np.ndarray) -> np.ndarray:
    """(H, W) in [0, 1]."""
    labels = slic(bgr[..., ::-1], SUPERPIXELS, compactness=20, start_label=0)
    features = region_means(labels, pixel_features(bgr))
    rgb = features[:3].T.copy()
    features[:3] = 1.5 * (features[:3] - 1.2 * np.median(features[:3], axis=1, keepdims=True))

    lab = rgb2lab(rgb)
    distances, touching = cdist(lab, lab), adjacency(labels)
    on_border = np.isin(np.arange(len(lab)), [*labels[0], *labels[-1], *labels[:, 0], *labels[:, -1]])
    linked = touching | (touching.astype(np.float32) @ touching > 0) | np.outer(on_border, on_border)
    affinity = np.zeros_like(distances)
    affinity[linked] = np.exp(-rescaled(distances[linked]) / 0.1)
    laplacian = csgraph.laplacian(affinity)

    places = region_means(labels, (np.indices(labels.shape) + 0.5) / np.reshape(labels.shape, (2, 1, 1))).T
    prior = rescaled(centre_prior(places) * colour_prior(rgb) * background_prior(distances, touching, on_border))
    sizes = np.bincount(labels.ravel()) * _SCALE_AREA / labels.size
    tree = merge_tree(rescaled(distances * touching), touching, sizes)
    weights = [1 - ndimage.maximum(prior, groups, np.arange(groups.max() + 1)) for groups in tree]
    _, sparse = decompose(features * prior, tree, weights, laplacian)
    smoothed = np.linalg.solve(np.eye(len(lab)) + SMOOTHING * laplacian, np.abs(sparse).sum(0))
    return rescaled(smoothed)[labels]


def rescaled(values: np.ndarray) -> np.ndarray:
    """Stretched to [0, 1]; zeros if they are all the same."""
    spread = np.ptp(values)
    return (values - values.min()) / spread if spread > 1e-9 else np.zeros_like(values)


def adjacency(labels: np.ndarray) -> np.ndarray:
    """(N, N): which regions touch. Each touches itself."""
    touching = np.eye(labels.max() + 1, dtype=bool)
    touching[labels[1:], labels[:-1]] = touching[labels[:, 1:], labels[:, :-1]] = True
    return touching | touching.T


def centre_prior(places: np.ndarray) -> np.ndarray:
    """`places` are in unit picture coordinates."""
    return np.exp(-((places - 0.5) ** 2).sum(1) / (2 * 0.25**2))


def colour_prior(rgb: np.ndarray) -> np.ndarray:
    """(T + 0.5) / 1.5, with T rising from 0 to 1 with red chromaticity, in place of Peng et al.'s learnt table."""
    redness = (rgb[:, 0] + 0.01) / (rgb.sum(1) + 0.03)
    return (np.clip((redness - 0.2) / 0.3, 0, 1) + 0.5) / 1.5


def background_prior(distances: np.ndarray, touching: np.ndarray, on_border: np.ndarray) -> np.ndarray:
    """Low for regions that reach much of the border without crossing a colour edge."""
    # csgraph takes a zero for "no edge".
    geodesic = rescaled(csgraph.shortest_path((distances + 1e-6) * touching))
    reach = np.exp(-(geodesic**2) / (2 * 0.12**2)) * (geodesic <= 3 * 0.12)
    connectivity = rescaled(reach[:, on_border].sum(1) / np.sqrt(reach.sum(1)))
    return np.exp(-(connectivity**2) / (2 * 0.3**2))


def merge_tree(distances: np.ndarray, touching: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Each region's group at four nested levels: alone, then Felzenszwalb's merging at each of `MERGE_SCALES`."""
    edges = sorted(np.argwhere(np.triu(touching, 1)).tolist(), key=lambda edge: distances[edge[0], edge[1]])
    groups, sizes, widest = np.arange(len(sizes)), sizes.copy(), np.zeros(len(sizes))
    tree = [groups.copy()]
    for scale in MERGE_SCALES:
        for first, second in edges:
            one, other, distance = groups[first], groups[second], distances[first, second]
            if one != other and all(distance <= widest[group] + scale / sizes[group] for group in (one, other)):
                groups[groups == other] = one
                sizes[one] += sizes[other]
                widest[one] = max(widest[one], widest[other], distance)
        tree.append(np.unique(groups, return_inverse=True)[1])
    return tree
