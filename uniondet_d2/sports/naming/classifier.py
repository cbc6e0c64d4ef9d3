"""Naming the sport: a linear classifier over blocks of features, and a test for "none of these"."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ...outputs import StrPath
from ..backbone import WIDTH
from ..scene import Scene
from ..storage import SHIPPED, load_model, save_model
from . import learnt_features, paper_features

Features = Mapping[str, np.ndarray]
"""(N, D) rows by the name of their block."""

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
SHIPPED_CLASSIFIER = SHIPPED / "sports_classes.safetensors"
_KIND = "sport classifier"


@dataclass(frozen=True)
class Verdict:
    sport: str | None
    """None if the photo shows none of the classifier's sports."""
    scores: dict[str, float]
    """Each sport's score in [0, 1], best first, supposing that the photo shows one of them."""

    @property
    def closest(self) -> str:
        return next(iter(self.scores))


@dataclass(frozen=True, eq=False)
class SportClassifier:
    recipe: str
    sports: list[str]
    blocks: list[str]
    arrays: dict[str, np.ndarray]
    """`mean`, `scale`, `weights` and `bias`. The paper recipe adds `bayes_means` and `bayes_variances`, and
    the default recipe the signatures of its `members` and `outsiders`, and each member's `least_similarity`."""
    trained_on: list[str]
    """Digests of the training photos, which evaluation leaves out."""

    def __call__(self, scene: Scene) -> Verdict:
        features = {name: BLOCKS[name](scene)[None] for name in self.blocks}
        rows = unit_rows((joined(features, self.arrays) - self.arrays["mean"]) * self.arrays["scale"])
        scores = (rows @ self.arrays["weights"].T + self.arrays["bias"])[0]
        ranked = {self.sports[index]: float(scores[index].clip(0, 1)) for index in np.argsort(-scores)}
        known = self.recipe == "paper" or self.recognises(features["photo"])[0]
        return Verdict(next(iter(ranked)) if known else None, ranked)

    def recognises(self, photo_features: np.ndarray, slack: float = 0) -> np.ndarray:
        """Whether each photo is near a training photo, and nearer to it than to any that shows none of the sports."""
        members, outsiders = (signatures(photo_features) @ self.arrays[group].T for group in ("members", "outsiders"))
        least = self.arrays["least_similarity"][members.argmax(1)] - slack
        return members.max(1) >= np.maximum(outsiders.max(1, initial=-1), least)

    def with_outsiders(self, photo_features: np.ndarray, digests: Sequence[str]) -> "SportClassifier":
        """One that also turns away photos like these."""
        outsiders = np.vstack([self.arrays["outsiders"], signatures(photo_features)]).astype(np.float16)
        return replace(self, arrays=self.arrays | {"outsiders": outsiders}, trained_on=[*self.trained_on, *digests])

    def save(self, path: StrPath) -> None:
        save_model(path, _KIND, **vars(self))

    @classmethod
    def load(cls, path: StrPath | None = None) -> "SportClassifier":
        """A saved classifier; by default the shipped one."""
        arrays, fields = load_model(SHIPPED_CLASSIFIER if path is None else path, _KIND)
        return cls(arrays=arrays, **fields)


def joined(features: Features, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.hstack(list(with_posteriors(features, arrays).values()))


def with_posteriors(features: Features, arrays: Mapping[str, np.ndarray]) -> Features:
    """The blocks, followed by naive Bayes' opinion of the geometry if there is any."""
    if "geometry" not in features:
        return features
    return {**features, "bayes": naive_bayes(features["geometry"], arrays["bayes_means"], arrays["bayes_variances"])}


def naive_bayes(rows: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """(N, classes) posteriors of equally likely classes with independent Gaussian features."""
    return softmax(-((rows[:, None] - means) ** 2 / variances + np.log(variances)).sum(2) / 2, axis=1)


def signatures(photo_features: np.ndarray) -> np.ndarray:
    """The backbone's last class token, at unit length: photos of like scenes have a high dot product."""
    return unit_rows(photo_features[:, -WIDTH:])


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
