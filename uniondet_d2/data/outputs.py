"""A command never writes over an input, and over earlier results only when told to."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from .photos import PHOTO_SUFFIXES, find_files


def require_free(outputs: Sequence[Path], inputs: Sequence[Path] = (), *, overwrite: bool = False) -> None:
    """Called before the work starts. `inputs` are files, and folders of photos."""
    for path in outputs:
        if path.is_dir():
            raise UserError(f"{path} is a folder; name a file")
        if not (parent := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
            raise UserError(f"{parent} is a file, so {path} cannot be written")
        if not path.exists():
            continue
        if any(path.samefile(file) for source in inputs for file in find_files(source, PHOTO_SUFFIXES)):
            raise UserError(f"{path} is an input and would be overwritten; choose another name")
        if not overwrite:
            raise UserError(f"would replace {path}; choose another output, or pass --overwrite")
