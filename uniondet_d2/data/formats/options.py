"""What an annotation file does not say about itself, and the settings file that says it without code."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures import name_key
from ..reading import require_version

_SETTINGS_VERSION = 1


@dataclass(frozen=True)
class Options:
    """How to read an annotation file. None means that an option is not given.

    Attributes:
        image_root: the folder of the photos, in place of the one that the file names or the usual one.
        verb_order: for a PPDM-style file, what its verb ids mean: "hico", "vcoco_qpic", "vcoco_ppdm", "hoia", or a
            table from id to name.
        objects: with a table of verbs, what the category ids mean: "coco" (ids 1 to 90), or a table from id to name.
        pixel_base: for a PPDM-style file, how it counts pixels: 0, 1 or "continuous"; see `shift_to_continuous`.
        person: the name or the names of the classes that are people, where the labels do not show that.
        split: "train" or "test", for HICO-DET's anno_bbox.mat, which holds both.
        skip_faulty: whether faulty labels are left out with a warning, instead of being an error.
    """

    image_root: Path | None = None
    verb_order: str | Mapping[Any, str] | None = None
    objects: str | Mapping[Any, str] | None = None
    pixel_base: int | str | None = None
    person: str | list[str] | None = None
    split: str | None = None
    skip_faulty: bool | None = None


def resolve_beside(file: Path, written: str) -> Path:
    """Find what a path that is written in a file refers to.

    Args:
        file: the file that holds the path.
        written: the path, with slashes or backslashes. It is relative to the folder of `file`, unless it is absolute
            or starts with ~.

    Returns:
        The path from the working folder, or an absolute one. It need not exist.
    """
    path = os.path.expanduser(written.strip().replace("\\", "/"))
    return Path(os.path.normpath(file.parent / path))


def read_settings(content: dict[str, Any], path: Path, given: Options) -> tuple[Path, Options]:
    """Read a settings file, which has "annotation_file" and any of the fields of `Options`.

    Args:
        content: the parsed settings file.
        path: the file that it came from, to which its paths are relative.
        given: options from the caller, which win over the file's.

    Returns:
        The annotation file, and the options to read it with.

    Raises:
        UserError: if the version or a setting is unknown, or "skip_faulty" is neither true nor false.
    """
    settings = {name_key(key): value for key, value in content.items()}
    require_version(settings.pop("version", _SETTINGS_VERSION), _SETTINGS_VERSION)
    annotation_file = resolve_beside(path, settings.pop("annotation_file"))
    known = [field.name for field in fields(Options)]
    for key in settings:
        if key not in known:
            raise UserError(f'unknown setting "{key}"; the settings are {", ".join(known)}')
    if settings.get("skip_faulty") not in (True, False, None):
        raise UserError('"skip_faulty" must be true or false')
    if settings.get("image_root") is not None:
        settings["image_root"] = resolve_beside(path, settings["image_root"])
    overrides = {key: value for key, value in vars(given).items() if value is not None}
    return annotation_file, replace(Options(**settings), **overrides)
