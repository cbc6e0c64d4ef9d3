"""F = L + S: features split into a low-rank background and a tree-sparse salient part (section 3.1).

This is the structured matrix decomposition of Peng et al. (2017), solved by ADMM:

    minimise ||L||_* + alpha sum_G w_G ||S_G|| + beta tr(S M S')   subject to F = L + S
"""

from collections.abc import Sequence

import numpy as np

ALPHA, BETA = 0.35, 1.1


def shrink_singular_values(matrix: np.ndarray, amount: float) -> np.ndarray:
    """The proximal step of the nuclear norm, through the Gram matrix, which is small for a wide matrix."""
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    kept = 1 - amount / np.sqrt(np.maximum(squares, amount**2))
    return (vectors * kept) @ vectors.T @ matrix


def shrink_groups(matrix: np.ndarray, tree: Sequence[np.ndarray], amounts: Sequence[np.ndarray]) -> np.ndarray:
    """Scale each group's columns by max(0, 1 - amount / ||group||_1), from the tree's finest level up."""
    norms = np.abs(matrix).sum(0)
    factors = np.ones_like(norms)
    for groups, amount in zip(tree, amounts, strict=True):
        totals = np.maximum(np.bincount(groups, norms * factors), 1e-12)
        factors *= np.maximum(0, 1 - amount / totals)[groups]
    return matrix * factors


def decompose(
    features: np.ndarray,
    tree: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    laplacian: np.ndarray,
    tolerance: float = 1e-3,
) -> tuple[np.ndarray, np.ndarray]:
    """L and S of (D, N) `features`. Each level of `tree` gives every column's group, `weights` each group's w."""
    eigenvalues, basis = np.linalg.eigh(laplacian)
    low_rank, sparse, sum_dual, copy_dual = np.zeros((4, *features.shape))
    mu, limit = 0.1, tolerance * np.linalg.norm(features)
    for _ in range(1000):
        before = low_rank, sparse
        low_rank = shrink_singular_values(features - sparse + sum_dual / mu, 1 / mu)
        smooth = ((mu * sparse + copy_dual) @ basis / (2 * BETA * eigenvalues + mu)) @ basis.T
        target = (features - low_rank + smooth + (sum_dual - copy_dual) / mu) / 2
        sparse = shrink_groups(target, tree, [ALPHA / (2 * mu) * weight for weight in weights])
        residual = features - low_rank - sparse
        sum_dual += mu * residual
        copy_dual += mu * (sparse - smooth)
        mu = min(1.1 * mu, 1e10)
        if max(map(np.linalg.norm, (residual, low_rank - before[0], sparse - before[1]))) <= limit:
            break
    return low_rank, sparse
