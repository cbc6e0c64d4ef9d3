"""Knowing a photo by its contents, whatever its name, so that no model is scored on a photo that it was trained on."""

from ...data.photos import photo_digest
from .folders import Examples


def without_copies(examples: Examples, others: Examples) -> Examples:
    """Drop the examples that are also in another list. PAMI'09, for one, has a photo in both train and test.

    Args:
        examples: the photos to choose from.
        others: the photos to keep out.

    Returns:
        Those of `examples` whose file is no copy of one of `others`, in their order.
    """
    excluded = {photo_digest(path) for path, _ in others}
    return [(path, sport) for path, sport in examples if photo_digest(path) not in excluded]
