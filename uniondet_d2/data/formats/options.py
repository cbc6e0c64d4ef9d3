"""What an annotation file does not say about itself, and the settings file that says it without code."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures import name_key
from ..reading import require_version


@dataclass(frozen=True)
class Options:
    image_root: Path | None = None
    verb_order: str | Mapping[Any, str] | None = None
    objects: str | Mapping[Any, str] | None = None
    pixel_base: int | str | None = None
    split: str | None = None
    skip_faulty: bool | None = None


def beside(file: Path, relative: str) -> Path:
    """A path that is written in `file`."""
    return Path(os.path.normpath(file.parent / os.path.expanduser(relative.strip().replace("\\", "/"))))


def read_settings(content: dict[str, Any], path: Path, given: Options) -> tuple[Path, Options]:
    """The annotation file that a settings file names, and its options. Those already `given` win."""
    settings = {name_key(key): value for key, value in content.items()}
    require_version(settings.pop("version", 1), 1)
    target = beside(path, settings.pop("annotation_file"))
    known = [field.name for field in fields(Options)]
    if unknown := [key for key in settings if key not in known]:
        raise UserError(f'unknown setting "{unknown[0]}"; the settings are {", ".join(known)}')
    if settings.get("skip_faulty") not in (True, False, None):
        raise UserError('"skip_faulty" must be true or false')
    if settings.get("image_root") is not None:
        settings["image_root"] = beside(path, settings["image_root"])
    return target, replace(Options(**settings), **{key: v for key, v in vars(given).items() if v is not None})
