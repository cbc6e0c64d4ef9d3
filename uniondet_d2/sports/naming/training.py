"""Fitting a sport classifier to a folder of photos."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.class_weight import compute_sample_weight
from tqdm import tqdm

from ...data.photos import photo_size, read_photo
from ...errors import UserError, first_few
from ...outputs import StrPath
from ..backbone import WIDTH
from ..scene import SceneReader
from .classifier import BLOCKS, Features, SportClassifier, joined, signatures, unit_rows, with_posteriors
from .folders import NONE, Examples, read_folder, split_examples, sports_in

# These settings come from leave-one-out runs on training photos.
RIDGE = 0.2
PAPER_BLOCKS = ("photo_hog", "player_hog", "colours", "co_occurrence", "pose", "geometry")
BLOCK_WEIGHTS = {"player_hog": 2.0, "pose": 0.3, "geometry": 0.2, "bayes": 0.1}
"""A block's share of the variance, if not 1."""
CLEAR_MARGIN, MOST_UNCLEAR = 0.2, 0.04
SIMILARITY_ALLOWANCE = 0.18
MAX_MEMBERS = 200
"""Signatures kept for each sport."""


def train(
    folder: StrPath,
    *,
    recipe: str = "default",
    train_per_class: int | None = None,
    seed: int = 0,
    hold_out: bool = True,
) -> SportClassifier:
    """Train on the folder's train/ photos or, if it is not split, on a seeded three quarters of each sport.

    `train_per_class` sets that number instead. With `hold_out=False` every photo is used, test/ too.
    """
    if train_per_class is not None and train_per_class < 2:
        raise UserError(f"the number of training photos per class must be at least 2, not {train_per_class}")
    found = read_folder(folder)
    examples = found.unsplit + found.train + ([] if hold_out else found.test)
    if train_per_class is not None or (found.unsplit and hold_out):
        examples = split_examples(examples, seed, train_per_class)[0]
    if hold_out:
        if untrained := sorted(set(sports_in(found.test)) - {*sports_in(examples), NONE}):
            raise UserError(f"{folder} has test photos but no training photos of {first_few(untrained)}")
        examples = without_copies(examples, found.test)
    return fit_classifier(examples, recipe)


def fit_classifier(examples: Examples, recipe: str = "default") -> SportClassifier:
    """Examples of the sport "none" teach the default recipe what to turn away."""
    reader = SceneReader(recipe, max_players=1)
    others = [path for path, sport in examples if sport == NONE]
    examples = [example for example in examples if example[1] != NONE]
    paths, sports = [path for path, _ in examples], sports_in(examples)
    if len(sports) < 2:
        raise UserError(f"training needs photos of at least two sports; found {first_few(sports) or 'none'}")
    if scarce := [sport for sport, count in Counter(sport for _, sport in examples).items() if count < 2]:
        raise UserError(f"training needs at least two photos of each sport; {first_few(scarce)} has one")
    if others and recipe == "paper":
        raise UserError(f'the paper recipe always names a sport, so it cannot learn from the folder "{NONE}"')
    for path in paths + others:
        photo_size(path)  # A file that is no photo is reported before the slow part.

    labels = np.array([sports.index(sport) for _, sport in examples])
    features = describe(reader, paths, PAPER_BLOCKS if recipe == "paper" else ["photo"])
    arrays, margins = fit_linear(features, labels, standardise=recipe == "default")
    # A close look at the player costs four times as much, so it is taken only where the scene does not tell.
    if recipe == "default" and np.mean(margins < CLEAR_MARGIN) > MOST_UNCLEAR:
        features |= describe(reader, paths, ["player"])
        arrays, _ = fit_linear(features, labels, standardise=True)
    if recipe == "default":
        arrays |= fit_membership(features["photo"], labels)
    classifier = SportClassifier(recipe, sports, list(features), arrays, list(map(digest, paths)))
    if others:
        return classifier.with_outsiders(describe(reader, others, ["photo"])["photo"], list(map(digest, others)))
    return classifier


def describe(reader: SceneReader, paths: Sequence[Path], blocks: Sequence[str]) -> dict[str, np.ndarray]:
    scenes = (reader(read_photo(path)) for path in tqdm(paths, f"{blocks[0]} features", unit="photo", disable=None))
    rows = [[BLOCKS[name](scene) for name in blocks] for scene in scenes]
    return {name: np.array(block) for name, block in zip(blocks, zip(*rows, strict=True), strict=True)}


def fit_linear(features: Features, labels: np.ndarray, standardise: bool) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The classifier's arrays, and by how much each photo's own sport wins when the photo is left out."""
    arrays = {}
    if "geometry" in features:
        bayes = GaussianNB(var_smoothing=0.01).fit(features["geometry"], labels)
        arrays = {"bayes_means": bayes.theta_, "bayes_variances": bayes.var_ + 1e-6}
    scales = []
    for name, block in with_posteriors(features, arrays).items():
        variances = block.var(0) + 1e-9
        # Rare objects and empty bins have almost no variance, so the paper's features share one scale.
        variances = variances + 0.01 * variances.mean() if standardise else np.full_like(variances, variances.mean())
        scales.append(np.sqrt(BLOCK_WEIGHTS.get(name, 1) / len(variances) / variances))
    rows, truth = joined(features, arrays), np.eye(labels.max() + 1)[labels]
    arrays |= {"mean": rows.mean(0), "scale": np.concatenate(scales)}
    ridge = RidgeCV([RIDGE], scoring="neg_mean_squared_error", store_cv_results=True)
    rows = unit_rows((rows - arrays["mean"]) * arrays["scale"]).astype(np.float64)
    left_out = ridge.fit(rows, truth, compute_sample_weight("balanced", labels)).cv_results_[..., 0]
    margins = left_out[truth == 1] - np.where(truth == 1, -np.inf, left_out).max(1)
    arrays |= {"weights": ridge.coef_, "bias": ridge.intercept_}
    return {name: array.astype(np.float32) for name, array in arrays.items()}, margins


def fit_membership(photo_features: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Signatures of training photos, and how similar to each a photo must be to share its sport.

    The bar follows each sport's own spread: cricket photos are far more alike than climbing photos.
    """
    members, bars = [], []
    for label in np.unique(labels):
        own = signatures(photo_features[labels == label])
        own = own[:: math.ceil(len(own) / MAX_MEMBERS)]
        typical = np.median((own @ own.T - 2 * np.eye(len(own))).max(1))
        members.append(own)
        # Frames of one video are all alike, and would set the bar too high for any other photo.
        bars.append(np.full(len(own), np.clip(typical - SIMILARITY_ALLOWANCE, 0.3, 0.7)))
    return {
        "members": np.vstack(members).astype(np.float16),
        "outsiders": np.empty((0, WIDTH), np.float16),
        "least_similarity": np.concatenate(bars).astype(np.float16),
    }


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def without_copies(examples: Examples, others: Examples) -> Examples:
    """The examples whose file is no copy of one of `others`. PAMI'09 has a photo in both train and test."""
    taken = {digest(path) for path, _ in others}
    return [example for example in examples if digest(example[0]) not in taken]
