"""Naming the sport: a linear classifier over blocks of features, and a test for "none of these"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...config.package_files import WEIGHTS_DIR
from ...outputs import StrPath
from ..scene import Scene
from ..storage import load_model, save_model
from .features import BLOCKS, join_blocks, normalise_rows, signatures, unit_rows, with_posteriors

SHIPPED_CLASSIFIER = WEIGHTS_DIR / "sports_classes.safetensors"
_KIND = "sport classifier"


@dataclass(frozen=True)
class Verdict:
    """A classifier's answer for one photo.

    Attributes:
        sport: the best-scoring sport; None if the photo shows none of the classifier's sports.
        scores: each sport's score in [0, 1], best first, supposing that the photo shows one of them.
    """

    sport: str | None
    scores: dict[str, float]

    @property
    def closest(self) -> str:
        """The best-scoring sport, even if the photo was turned away."""
        return next(iter(self.scores))


@dataclass(frozen=True, eq=False)
class SportClassifier:
    """A trained model that names a photo's sport. `train` makes one, and `load` reads one.

    A linear layer scores the sports. The default recipe then compares the photo's signature with those of its
    training photos, the "members", and of photos of no known sport, the "outsiders". See `recognises`.

    Attributes:
        recipe: what it was trained with: "default" or "paper".
        sports: the names of its S classes, sorted.
        blocks: the names of the feature `BLOCKS` that it reads, which have D features together.
        arrays: its parameters. Every classifier has `mean` (D,), `scale` (D,), `weights` (S, D) and `bias` (S,).
            The paper recipe adds `bayes_means` and `bayes_variances`, each (S, 50), and its D includes their S
            posteriors. The default recipe adds the signatures `members` (M, 384) and `outsiders` (O, 384), and each
            member's `least_similarity` (M,).
        trained_on: the digests of the training photos, which evaluation leaves out.

    Example:
        >>> from uniondet_d2.sports import SportClassifier
        >>> shipped = SportClassifier.load()
        >>> shipped.sports[:3]
        ['bowling', 'cricket_batting', 'cricket_bowling']
        >>> shipped.save("copy.safetensors")
        >>> SportClassifier.load("copy.safetensors").recipe
        'default'
    """

    recipe: str
    sports: list[str]
    blocks: list[str]
    arrays: dict[str, np.ndarray]
    trained_on: list[str]

    def __call__(self, scene: Scene) -> Verdict:
        """Name the sport of one photo.

        Args:
            scene: of the photo. Only the stages that this classifier's blocks need are run.

        Returns:
            The sport and all the scores. The paper recipe always names a sport.
        """
        features = {name: BLOCKS[name](scene)[None] for name in self.blocks}
        rows = join_blocks(with_posteriors(features, self.arrays))
        rows = normalise_rows(rows, self.arrays["mean"], self.arrays["scale"])
        (scores,) = rows @ self.arrays["weights"].T + self.arrays["bias"]

        best_first = np.argsort(-scores)
        ranked = {self.sports[index]: float(scores[index].clip(0, 1)) for index in best_first}
        is_known = self.recipe == "paper" or self.recognises(features["photo"])[0]
        sport = self.sports[best_first[0]] if is_known else None
        return Verdict(sport, ranked)

    def recognises(self, photo_features: np.ndarray, slack: float = 0) -> np.ndarray:
        """Decide which photos show one of the known sports. Only the default recipe can.

        A photo passes if its nearest member is similar enough, and no outsider is more similar than that member.

        Args:
            photo_features: (N, D) the block "photo".
            slack: how far below the member's `least_similarity` a photo may fall, and still pass.

        Returns:
            (N,) bool.
        """
        photos = signatures(photo_features)
        # Stored in 16 bits, a signature is not quite of length 1, which would decide between two that are alike.
        to_members = photos @ unit_rows(self.arrays["members"].astype(float)).T
        to_outsiders = photos @ unit_rows(self.arrays["outsiders"].astype(float)).T
        thresholds = self.arrays["least_similarity"][to_members.argmax(1)] - slack
        to_nearest_outsider = to_outsiders.max(1, initial=-1)  # There may be none, and no cosine is below -1.
        return to_members.max(1) >= np.maximum(to_nearest_outsider, thresholds)

    def with_outsiders(self, photo_features: np.ndarray, digests: Sequence[str]) -> "SportClassifier":
        """Teach the classifier some photos that show none of its sports.

        Args:
            photo_features: (N, D) their block "photo".
            digests: the `photo_digest` of each.

        Returns:
            A new classifier, which also turns away photos like these.
        """
        outsiders = np.vstack([self.arrays["outsiders"], signatures(photo_features)]).astype(np.float16)
        return replace(self, arrays=self.arrays | {"outsiders": outsiders}, trained_on=[*self.trained_on, *digests])

    def save(self, path: StrPath) -> None:
        """Write the classifier to the safetensors file `path`, replacing any file there."""
        save_model(
            path,
            _KIND,
            self.arrays,
            recipe=self.recipe,
            sports=self.sports,
            blocks=self.blocks,
            trained_on=self.trained_on,
        )

    @classmethod
    def load(cls, path: StrPath | None = None) -> "SportClassifier":
        """Read a classifier that `save` wrote.

        Args:
            path: its file; by default the shipped one.

        Returns:
            The classifier.

        Raises:
            UserError: if the file is missing or damaged, or holds another kind of model or another format version.
        """
        arrays, fields = load_model(SHIPPED_CLASSIFIER if path is None else path, _KIND)
        return cls(arrays=arrays, **fields)


def as_classifier(model: SportClassifier | StrPath | None) -> SportClassifier:
    """Return `model` if it is a classifier. Otherwise load that file, or the shipped one for None."""
    return model if isinstance(model, SportClassifier) else SportClassifier.load(model)
