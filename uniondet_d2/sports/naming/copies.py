"""Knowing a photo by its contents, whatever its name, so that no model is scored on a photo that it was trained on."""

import hashlib
from pathlib import Path

from .folders import Examples

DIGEST_LENGTH = 16
"""The hexadecimal digits that are kept of a SHA-256. Model files store digests of this length."""


def photo_digest(path: Path) -> str:
    """Return a short digest of the bytes in the file `path`. Only an exact copy has the same one."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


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
