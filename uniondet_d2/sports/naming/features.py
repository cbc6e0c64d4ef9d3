"""The classifier's input: named blocks of features, and how they are joined into one row for each photo."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from ...data.photos import read_photo
from ..scene import Scene, SceneReader
from . import learnt_features, paper_features

FeatureBlocks = dict[str, np.ndarray]
"""The (N, D) features of N photos, by the name of their block. D differs from block to block."""

BLOCKS: dict[str, Callable[[Scene], np.ndarray]] = {
    "photo": learnt_features.photo_features,
    "player": learnt_features.player_features,
    "photo_hog": paper_features.photo_hog,
    "player_hog": paper_features.player_hog,
    "colours": paper_features.colours,
    "co_occurrence": paper_features.co_occurrence,
    "pose": paper_features.pose,
    "geometry": paper_features.geometry,
}
"""The function that computes each block's (D,) features. Model files store these names."""


def extract_features(reader: SceneReader, paths: Sequence[Path], blocks: Sequence[str]) -> FeatureBlocks:
    """Read photos and compute their features, with a progress bar.

    Args:
        reader: supplies the recipe and the models.
        paths: at least one photo.
        blocks: the names of the `BLOCKS` to compute.

    Returns:
        The (N, D) features of each block, with a row for each photo.
    """
    rows: dict[str, list[np.ndarray]] = {name: [] for name in blocks}
    for path in tqdm(paths, f"{blocks[0]} features", unit="photo", disable=None):
        scene = reader(read_photo(path))
        for name in blocks:
            rows[name].append(BLOCKS[name](scene))
    return {name: np.array(rows[name]) for name in blocks}


def with_posteriors(features: FeatureBlocks, arrays: Mapping[str, np.ndarray]) -> FeatureBlocks:
    """Add naive Bayes' posteriors, which the paper recipe computes from the geometry, as one more block.

    Args:
        features: the blocks of N photos.
        arrays: a classifier's `bayes_means` and `bayes_variances`. They are read only if there is a "geometry" block.

    Returns:
        The blocks, followed by the (N, sports) block "bayes" if they include "geometry".
    """
    if "geometry" not in features:
        return features
    posteriors = naive_bayes(features["geometry"], arrays["bayes_means"], arrays["bayes_variances"])
    return {**features, "bayes": posteriors}


def naive_bayes(rows: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Compute the posteriors of equally likely classes whose features are independent Gaussians.

    Args:
        rows: (N, D) features.
        means: (C, D) each feature's mean in each class.
        variances: (C, D) likewise.

    Returns:
        (N, C) probabilities. Each row sums to 1.
    """
    squared_errors = (rows[:, None] - means) ** 2 / variances
    log_likelihoods = -(squared_errors + np.log(variances)).sum(2) / 2
    return softmax(log_likelihoods, axis=1)


def join_blocks(features: FeatureBlocks) -> np.ndarray:
    """Return the blocks of `features` side by side, in their order, as one (N, D) array."""
    return np.hstack(list(features.values()))


def normalise_rows(rows: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Prepare joined features for the linear classifier, in the same way for training and for prediction.

    Args:
        rows: (N, D) from `join_blocks`.
        mean: (D,) each feature's mean over the training photos.
        scale: (D,) the factor of each feature.

    Returns:
        (N, D) centred and scaled, and then brought to unit length.
    """
    return unit_rows((rows - mean) * scale)


def signatures(photo_features: np.ndarray) -> np.ndarray:
    """Reduce photos to vectors whose dot product, a cosine, says how alike their scenes are.

    Args:
        photo_features: (N, D) the block "photo".

    Returns:
        (N, 384) the backbone's last class token, at unit length.
    """
    return unit_rows(learnt_features.last_class_token(photo_features))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
