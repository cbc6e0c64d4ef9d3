"""Reading YAML and setting a config's values, for input as people type it."""

import difflib
import os
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode

from ..errors import UserError
from ..registries import IMPORT_REMEDY
from .defaults import flatten

_MERGE_TAG = "tag:yaml.org,2002:merge"


class _JoiningLoader(yaml.SafeLoader):
    """Joins two sections of one name, of which YAML's own loader would keep only the second."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        for key_node, value_node in node.value:
            if key_node.tag != _MERGE_TAG:
                key = self.construct_scalar(key_node)
                own = _joined(own, {key: self.construct_object(value_node, deep=True)}, key_node.start_mark.line + 1)
        # What a `<<` brings in may be set again, as YAML intends.
        return {str(key): value for key, value in super().construct_mapping(node, deep=True).items()} | own


def _joined(first: dict[str, Any], second: dict[str, Any], line: int) -> dict[str, Any]:
    joined = dict(first)
    for key, value in second.items():
        if isinstance(first.get(key), dict) and isinstance(value, dict):
            value = _joined(first[key], value, line)
        elif None in (first.get(key), value):  # A section may have nothing in it.
            value = first.get(key) if value is None else value
        elif first[key] != value:
            raise yaml.YAMLError(f"{key} is set to {first[key]!r}, and from line {line} on again to {value!r}")
        joined[key] = value
    return joined


def read_yaml(path: Path) -> dict[str, Any]:
    """Parse a config file, in which no tag runs code.

    Args:
        path: the file.

    Returns:
        Its nested keys. Sections that occur twice are joined.

    Raises:
        UserError: if it is not YAML, has no keys, or gives one key two values.
    """
    try:
        content = yaml.load(path.read_bytes(), _JoiningLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not a readable config: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a config: it has no keys")
    return content


def set_value(cfg: CfgNode, key: str, value: Any, where: str = "") -> None:
    """Set one `key` of `cfg` to a `value`, or say what is wrong. `where` names the file for a message."""
    values = dict(flatten(cfg))
    if key not in values:
        guesses = difflib.get_close_matches(str(key).upper(), values, n=1, cutoff=0.7)
        guess = f"did you mean {guesses[0]}? If" if guesses else "if"
        raise UserError(f"unknown config key {key}{where}; {guess} it is your own, {IMPORT_REMEDY}")
    current = values[key]
    if value is None and current is not None:
        raise UserError(f"{key}{where} has no value; it takes one like {current!r}")

    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(current, str) and isinstance(value, str):  # noqa: SIM108
        # yacs evaluates text, which would turn a folder named 2024 into a number.
        value = repr(value)
    else:
        value = CfgNode._decode_cfg_value(value)
    if isinstance(current, float) and type(value) is int:
        value = float(value)
    elif isinstance(current, tuple) and isinstance(value, str | int):
        value = (value,)
    try:
        cfg.merge_from_list([key, value])
    except ValueError as error:
        raise UserError(f"{key}{where} takes a value like {current!r}, not {value!r}") from error
