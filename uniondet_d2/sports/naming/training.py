"""Fitting a sport classifier to a folder of photos."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.class_weight import compute_sample_weight

from ...data.photos import photo_digest, photo_size
from ...errors import UserError, first_few
from ...outputs import StrPath
from ..backbone import TOKEN_WIDTH
from ..scene import SceneReader
from .classifier import SportClassifier
from .copies import without_copies
from .features import FeatureBlocks, extract_features, join_blocks, normalise_rows, signatures, with_posteriors
from .folders import NO_SPORT, Examples, read_folder, split_examples, sports_in

# The classifiers' settings were chosen by leave-one-out runs on training photos.
RIDGE_PENALTY = 0.2
PAPER_BLOCKS = ("photo_hog", "player_hog", "colours", "co_occurrence", "pose", "geometry")
BLOCK_WEIGHTS = {"player_hog": 2.0, "pose": 0.3, "geometry": 0.2, "bayes": 0.1}
"""The total variance that a block is scaled to. A block that is not listed gets 1."""
VARIANCE_SMOOTHING = 0.01
"""Each feature's variance is raised by this share of its block's mean, so that none is scaled up without bound."""

CLEAR_MARGIN = 0.2
"""A training photo is unclear if, when it is left out, its own sport wins by less than this."""
MAX_UNCLEAR_SHARE = 0.04
"""If more of the training photos than this are unclear, the default recipe looks at the player too."""

SIMILARITY_ALLOWANCE = 0.18
"""How much less similar to a sport's photos a new photo may be than they typically are to each other."""
SIMILARITY_LIMITS = (0.3, 0.7)
"""The lowest and the highest similarity that a sport may ask of a new photo."""
MAX_MEMBERS = 200
"""The most signatures that are kept for each sport."""


def train(
    folder: StrPath,
    *,
    recipe: str = "default",
    train_per_class: int | None = None,
    seed: int = 0,
    hold_out: bool = True,
) -> SportClassifier:
    """Learn the sports in a folder, from its train/ photos or, if it is not split, three quarters of each sport.

    Args:
        folder: holds SPORT/, SPORT/train/ or train/SPORT/ for each sport. A "sport" named none holds photos to
            turn away.
        recipe: "default", or "paper" for the published method.
        train_per_class: train on at most this many photos of each sport instead.
        seed: chooses the training photos, wherever they are not all used.
        hold_out: whether to keep photos back for `evaluate`. If False, every photo may be used, those in test/ too.

    Returns:
        The classifier. Nothing is written until its `save` is called.

    Raises:
        UserError: if the folder has too few sports or photos, or a file in it is no photo.

    Example:
        Two folders of crops from the demo photo stand in for the photos of two sports.

        >>> import os
        >>> import cv2
        >>> from uniondet_d2.sports import train
        >>> photo = cv2.imread("demo/football.jpg")
        >>> for name, part in {"football": photo, "crowd": photo[:60]}.items():
        ...     os.makedirs(f"photos/{name}")
        ...     for index in range(4):
        ...         _ = cv2.imwrite(f"photos/{name}/{index}.jpg", part[:, 10 * index :])
        >>> model = train("photos")
        >>> model.sports
        ['crowd', 'football']
        >>> len(model.trained_on)
        6
        >>> model.save("mine.safetensors")
    """
    if train_per_class is not None and train_per_class < 2:
        raise UserError(f"the number of training photos per class must be at least 2, not {train_per_class}")
    photos = read_folder(folder)
    examples = photos.unsplit + photos.train
    if not hold_out:
        examples += photos.test
    if train_per_class is not None or (photos.unsplit and hold_out):
        examples, _ = split_examples(examples, seed, train_per_class)
    if hold_out:
        trained_sports = {*sports_in(examples), NO_SPORT}
        untrained = [sport for sport in sports_in(photos.test) if sport not in trained_sports]
        if untrained:
            raise UserError(f"{folder} has test photos but no training photos of {first_few(untrained)}")
        examples = without_copies(examples, photos.test)
    return fit_classifier(examples, recipe)


def fit_classifier(examples: Examples, recipe: str = "default") -> SportClassifier:
    """Train a classifier on all the photos in a list.

    Args:
        examples: at least two photos each of at least two sports. Those of the sport "none" teach the default
            recipe what to turn away.
        recipe: "default" or "paper".

    Returns:
        The classifier.

    Raises:
        UserError: if there are too few sports or photos, or a file is no photo.
    """
    reader = SceneReader(recipe, max_players=1)
    outsider_paths = [path for path, sport in examples if sport == NO_SPORT]
    examples = [(path, sport) for path, sport in examples if sport != NO_SPORT]
    _check_examples(examples, outsider_paths, recipe)
    paths = [path for path, _ in examples]
    sports = sports_in(examples)
    labels = np.array([sports.index(sport) for _, sport in examples])

    fit_recipe = _fit_paper_recipe if recipe == "paper" else _fit_default_recipe
    blocks, arrays = fit_recipe(reader, paths, labels)
    classifier = SportClassifier(recipe, sports, blocks, arrays, trained_on=[photo_digest(path) for path in paths])
    if not outsider_paths:
        return classifier
    outsider_features = extract_features(reader, outsider_paths, ["photo"])["photo"]
    return classifier.with_outsiders(outsider_features, [photo_digest(path) for path in outsider_paths])


def fit_linear(
    features: FeatureBlocks, labels: np.ndarray, standardise: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Fit the linear classifier, by ridge regression to one-hot labels. Each sport has the same total weight.

    Args:
        features: the blocks of N photos.
        labels: (N,) the index of each photo's sport.
        standardise: whether each feature is scaled by its own variance, instead of by the mean of its block.

    Returns:
        The float32 arrays that score the sports (see `SportClassifier`), and the (N,) margins: by how much each
        photo's own sport beats the best other one when that photo is left out of the fit.
    """
    arrays = {}
    if "geometry" in features:
        bayes = GaussianNB(var_smoothing=0.01).fit(features["geometry"], labels)
        arrays["bayes_means"] = bayes.theta_
        arrays["bayes_variances"] = bayes.var_ + 1e-6
    features = with_posteriors(features, arrays)

    rows = join_blocks(features)
    arrays["mean"] = rows.mean(0)
    arrays["scale"] = np.concatenate([_block_scale(name, block, standardise) for name, block in features.items()])
    rows = normalise_rows(rows, arrays["mean"], arrays["scale"]).astype(np.float64)

    # RidgeCV has only one penalty to choose from. It is used because, when it is given a `scoring`, it also stores
    # what it would predict for each photo if that were left out.
    targets = np.eye(labels.max() + 1)[labels]
    ridge = RidgeCV([RIDGE_PENALTY], scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit(rows, targets, compute_sample_weight("balanced", labels))
    arrays["weights"] = ridge.coef_
    arrays["bias"] = ridge.intercept_

    left_out_scores = ridge.cv_results_[..., 0]
    is_own_sport = targets == 1
    best_other_scores = np.where(is_own_sport, -np.inf, left_out_scores).max(1)
    margins = left_out_scores[is_own_sport] - best_other_scores
    return {name: array.astype(np.float32) for name, array in arrays.items()}, margins


def fit_membership(photo_features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Fit the test for "none of these": keep the photos' signatures, and set how similar a new photo must be.

    The threshold follows each sport's own spread, since cricket photos are far more alike than climbing photos.

    Args:
        photo_features: (N, D) the block "photo" of the training photos.
        labels: (N,) the index of each photo's sport.

    Returns:
        The float16 arrays `members`, `least_similarity` and an empty `outsiders`. See `SportClassifier`.
    """
    members = []
    thresholds = []
    for label in np.unique(labels):
        of_sport = signatures(photo_features[labels == label])
        stride = math.ceil(len(of_sport) / MAX_MEMBERS)
        of_sport = of_sport[::stride]
        # Taking 2 off the diagonal keeps a photo from being its own nearest neighbour.
        similarities = of_sport @ of_sport.T - 2 * np.eye(len(of_sport))
        typical_similarity = np.median(similarities.max(1))
        # Frames of one video are all alike. Without the upper limit, they would let no other photo pass.
        threshold = np.clip(typical_similarity - SIMILARITY_ALLOWANCE, *SIMILARITY_LIMITS)
        members.append(of_sport)
        thresholds.append(np.full(len(of_sport), threshold))
    return {
        "members": np.vstack(members).astype(np.float16),
        "outsiders": np.empty((0, TOKEN_WIDTH), np.float16),
        "least_similarity": np.concatenate(thresholds).astype(np.float16),
    }


def _check_examples(examples: Examples, outsider_paths: list[Path], recipe: str) -> None:
    """Refuse photos that cannot be trained on, before the slow part starts."""
    sports = sports_in(examples)
    if len(sports) < 2:
        raise UserError(f"training needs photos of at least two sports; found {first_few(sports) or 'none'}")
    counts = Counter(sport for _, sport in examples)
    scarce = [sport for sport, count in counts.items() if count < 2]
    if scarce:
        raise UserError(f"training needs at least two photos of each sport; {first_few(scarce)} has one")
    if outsider_paths and recipe == "paper":
        raise UserError(f'the paper recipe always names a sport, so it cannot learn from the folder "{NO_SPORT}"')
    for path in [path for path, _ in examples] + outsider_paths:
        photo_size(path)  # This reads only the header, and raises if the file is no photo.


def _fit_default_recipe(
    reader: SceneReader, paths: list[Path], labels: np.ndarray
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Return the blocks and the arrays of a classifier on the backbone's features."""
    features = extract_features(reader, paths, ["photo"])
    arrays, margins = fit_linear(features, labels, standardise=True)
    # The player's crop makes everything about four times slower, so it is added only if the whole photo is not enough.
    if np.mean(margins < CLEAR_MARGIN) > MAX_UNCLEAR_SHARE:
        features |= extract_features(reader, paths, ["player"])
        arrays, _ = fit_linear(features, labels, standardise=True)
    return list(features), arrays | fit_membership(features["photo"], labels)


def _fit_paper_recipe(
    reader: SceneReader, paths: list[Path], labels: np.ndarray
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Return the blocks and the arrays of a classifier on the paper's features."""
    features = extract_features(reader, paths, PAPER_BLOCKS)
    # Rare objects and empty bins have almost no variance, so the features of a block share one scale.
    arrays, _ = fit_linear(features, labels, standardise=False)
    return list(features), arrays


def _block_scale(name: str, block: np.ndarray, standardise: bool) -> np.ndarray:
    """Find the (D,) factors that bring an (N, D) block's total variance to about its weight, whatever its D."""
    variances = block.var(0) + 1e-9
    if standardise:
        variances = variances + VARIANCE_SMOOTHING * variances.mean()
    else:
        variances = np.full_like(variances, variances.mean())
    return np.sqrt(BLOCK_WEIGHTS.get(name, 1) / len(variances) / variances)
