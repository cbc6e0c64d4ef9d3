"""F = L + S: features split into a low-rank background and a tree-sparse salient part (section 3.1).

This is the structured matrix decomposition of Peng et al. (2017):

    minimise ||L||_* + alpha sum_G w_G ||S_G|| + beta tr(S M S')   subject to F = L + S

The first term makes the background L repetitive. The second lets S be non-zero in only a few groups G of regions.
The third, in which M is a graph Laplacian, makes S alike in similar regions. It is solved by the alternating
direction method of multipliers (ADMM).
"""

from collections.abc import Sequence

import numpy as np

ALPHA = 0.35
"""The weight of the sparsity term."""
BETA = 1.1
"""The weight of the smoothness term."""

# ADMM's penalty mu on broken constraints starts small and grows each round, up to a limit.
INITIAL_MU = 0.1
MU_GROWTH = 1.1
MAX_MU = 1e10
MAX_ROUNDS = 1000


def decompose(
    features: np.ndarray,
    tree: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    laplacian: np.ndarray,
    tolerance: float = 1e-3,
) -> tuple[np.ndarray, np.ndarray]:
    """Split the features of a picture's regions into background and salient parts.

    Args:
        features: F, (D, N), with a column for each region.
        tree: for each level, finest first, the (N,) group of every region, numbered from 0.
        weights: for each level, the w of each of its groups. A group with a high w is unlikely to be salient.
        laplacian: M, (N, N), of the graph that links similar regions.
        tolerance: stop when the residual and the changes of L and S are all below this share of F's norm.

    Returns:
        The low-rank L and the sparse S, each (D, N).
    """
    # In the Laplacian's eigenbasis, the matrix that each round must invert is diagonal.
    eigenvalues, basis = np.linalg.eigh(laplacian)
    low_rank = np.zeros(features.shape)
    sparse = np.zeros(features.shape)
    # The smoothness term acts on a copy Z of S. These are the multipliers of F = L + S and of S = Z.
    sum_dual = np.zeros(features.shape)
    copy_dual = np.zeros(features.shape)
    mu = INITIAL_MU
    limit = tolerance * np.linalg.norm(features)

    for _ in range(MAX_ROUNDS):
        previous_low_rank = low_rank
        previous_sparse = sparse
        low_rank = shrink_singular_values(features - sparse + sum_dual / mu, 1 / mu)
        smooth_copy = ((mu * sparse + copy_dual) @ basis / (2 * BETA * eigenvalues + mu)) @ basis.T
        target = (features - low_rank + smooth_copy + (sum_dual - copy_dual) / mu) / 2
        sparse = shrink_groups(target, tree, [ALPHA / (2 * mu) * weight for weight in weights])

        residual = features - low_rank - sparse
        sum_dual += mu * residual
        copy_dual += mu * (sparse - smooth_copy)
        mu = min(MU_GROWTH * mu, MAX_MU)

        errors = (residual, low_rank - previous_low_rank, sparse - previous_sparse)
        if max(map(np.linalg.norm, errors)) <= limit:
            break
    return low_rank, sparse


def shrink_singular_values(matrix: np.ndarray, amount: float) -> np.ndarray:
    """Take the proximal step of the nuclear norm.

    It goes through the (D, D) Gram matrix, which is small for a wide matrix, instead of through an SVD.

    Args:
        matrix: (D, N).
        amount: how much each singular value is lowered. None goes below zero.

    Returns:
        (D, N), with the same singular vectors.
    """
    squared_values, vectors = np.linalg.eigh(matrix @ matrix.T)
    factors = 1 - amount / np.sqrt(np.maximum(squared_values, amount**2))
    return (vectors * factors) @ vectors.T @ matrix


def shrink_groups(matrix: np.ndarray, tree: Sequence[np.ndarray], amounts: Sequence[np.ndarray]) -> np.ndarray:
    """Scale each group's columns by max(0, 1 - amount / ||group||_1), from the tree's finest level up.

    Args:
        matrix: (D, N).
        tree: for each level, finest first, the (N,) group of every column.
        amounts: for each level, how much of its norm each group loses.

    Returns:
        (D, N), in which the weak groups are zero.
    """
    column_norms = np.abs(matrix).sum(0)
    factors = np.ones_like(column_norms)
    for groups, amount in zip(tree, amounts, strict=True):
        group_norms = np.maximum(np.bincount(groups, column_norms * factors), 1e-12)
        factors *= np.maximum(0, 1 - amount / group_norms)[groups]
    return matrix * factors
