"""Loading a config by name or path, with overrides as people type them."""

import difflib
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from detectron2.config import CfgNode, get_cfg

from ..errors import UserError, first_few
from ..outputs import StrPath
from ..registries import IMPORT_REMEDY
from ..structures.typed_actions import TypedActions, read_entries, typed_vocabulary
from .defaults import CONFIG_VERSION, add_uniondet_config, default_values, flatten
from .ignored_keys import SGD_KEYS, changed_keys, find_ignored_keys, refuse_ignored_keys
from .package_files import get_config_file

DEFAULT_CONFIG = "V-COCO/uniondet_detr_R_50_siglip.yaml"
ONE_PASS_CONFIG = "V-COCO/uniondet_detr_R_50.yaml"
TYPED_ACTIONS_CONFIG = "Typed-Actions.yaml"
_ACTIONS_KEY = "MODEL.UNIONDET.ACTIONS"
_VERSION_KEY = "MODEL.UNIONDET.CONFIG_VERSION"

Overrides = Sequence[Any] | Mapping[str, Any]

logger = logging.getLogger(__name__)


def get_config(
    name_or_path: StrPath | None = None, overrides: Overrides | None = None, *, actions: TypedActions | None = None
) -> CfgNode:
    """Make a config for `DefaultPredictor` or `Predictor`, on the best device present unless it names one.

    Args:
        name_or_path: a YAML file, a shipped config such as "V-COCO/uniondet_R_50_FPN", or an exported .onnx file,
            which only `Predictor` runs. The default is `DEFAULT_CONFIG`.
        overrides: values by key, or the same as a flat list of keys and values.
        actions: actions to find in place of the model's own, such as ["smoke", "play: guitar"], or a text file of them.
            They need no training. docs/typed-actions.md gives the rules.

    Returns:
        A new config that is not frozen.

    Raises:
        UserError: for a missing file, an unknown key, a value of the wrong kind, a key that the model would ignore, or
            actions that cannot be read.

    Example:
        >>> from uniondet_d2 import get_config
        >>> cfg = get_config(overrides={"MODEL.UNIONDET.SCORE_THRESH": 0.8})
        >>> cfg.MODEL.META_ARCHITECTURE, cfg.MODEL.UNIONDET.SCORE_THRESH
        ('UnionDet', 0.8)
        >>> get_config(actions=["smoke; play: guitar"]).MODEL.UNIONDET.ACTIONS
        ('smoke', 'play: guitar')
    """
    cfg = get_cfg()
    add_uniondet_config(cfg)
    if actions is not None:
        overrides = {**overrides_by_key(overrides), _ACTIONS_KEY: read_entries(actions)}
    merge_config(cfg, name_or_path, overrides)
    return cfg


def merge_config(cfg: CfgNode, name_or_path: StrPath | None = None, overrides: Overrides | None = None) -> None:
    """Do what `cfg.merge_from_file` and `cfg.merge_from_list` do, for input as people type it.

    A shipped config may go by its name, also as a `_BASE_`. A whole number passes for a float, and one name for a
    list of one. A mistake gets a one-line message, and no YAML tag runs code.

    Args:
        cfg: a config that has all the keys to be set. It is changed in place.
        name_or_path: as for `get_config`.
        overrides: as for `get_config`.

    Raises:
        UserError: as `get_config` does.

    Example:
        >>> from detectron2.config import get_cfg
        >>> from uniondet_d2 import add_uniondet_config, merge_config
        >>> cfg = get_cfg()
        >>> add_uniondet_config(cfg)
        >>> cfg.MY_KEY = 1.5
        >>> merge_config(cfg, "Custom/uniondet_R_50_FPN", ["MY_KEY", "2", "DATASETS.TRAIN", "labels.json"])
        >>> cfg.MY_KEY, cfg.DATASETS.TRAIN
        (2.0, ('labels.json',))
    """
    name = os.fspath(name_or_path or DEFAULT_CONFIG)
    if name.lower().endswith(".onnx"):
        cfg.MODEL.WEIGHTS = name
        cfg.MODEL.DEVICE = "cpu"
        cfg.MODEL.UNIONDET.SCORE_THRESH = -1.0  # This stands for the threshold that the file was exported with.
    else:
        _merge_file(cfg, Path(get_config_file(name)))
    values = dict(overrides_by_key(overrides))
    if _ACTIONS_KEY in values:
        _set_value(cfg, _ACTIONS_KEY, values.pop(_ACTIONS_KEY))
    if cfg.MODEL.UNIONDET.ACTIONS:
        _switch_to_typed_actions(cfg, name)
    for key, value in values.items():
        _set_value(cfg, key, value)
    if cfg.MODEL.DEVICE.startswith("cuda") and not torch.cuda.is_available():
        raise UserError("MODEL.DEVICE is cuda, but this PyTorch sees no GPU; set it to cpu")
    refuse_ignored_keys(cfg)


def score_by_name(cfg: CfgNode, name: str) -> None:
    """Give a config the scorer and the weights that find any actions by their names.

    Args:
        cfg: a whole config with SigLIP. It is changed in place.
        name: what a message calls it.

    Raises:
        UserError: if its model does not look at the people.
    """
    options = cfg.MODEL.UNIONDET
    if options.SCORER.NAME == "SiglipScorer":
        _merge_file(cfg, Path(get_config_file(TYPED_ACTIONS_CONFIG)))
    elif options.SCORER.NAME != "PhraseScorer":
        raise UserError(f"{name} knows only the actions that it was made with; leave it out to type your own")
    options.VOCABULARY = ""


def _switch_to_typed_actions(cfg: CfgNode, name: str) -> None:
    options = cfg.MODEL.UNIONDET
    options.ACTIONS = read_entries(options.ACTIONS)
    typed_vocabulary(options.ACTIONS)  # A mistake is reported now, before anything is downloaded or written.
    score_by_name(cfg, name)


def overrides_by_key(overrides: Overrides | None) -> Mapping[str, Any]:
    """Return `overrides` as a mapping, also if they are a flat list of keys and values."""
    if isinstance(overrides, Mapping):
        return overrides
    words = list(overrides or ())
    if len(words) % 2:
        raise UserError(f"config overrides come as KEY VALUE pairs, but {words[-1]!r} has no partner")
    return dict(zip(words[::2], words[1::2], strict=True))


def _merge_file(cfg: CfgNode, path: Path, derived: tuple[Path, ...] = ()) -> None:
    """Merge a file after its `_BASE_`. `derived` holds the files that led here, so that a circle is noticed."""
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not a readable config: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict) or path.resolve() in derived:
        raise UserError(f"{path} is not a config: it has no keys, or is its own _BASE_")
    base = content.pop("_BASE_", None)
    if base is not None:
        _merge_file(cfg, _find_base(str(base), path), (*derived, path.resolve()))

    values = dict(flatten(content))
    version = values.get(_VERSION_KEY)
    if isinstance(version, int) and version > CONFIG_VERSION:
        raise UserError(f"{path} has format version {version}, from a newer release: upgrade uniondet_d2")
    for key, value in values.items():
        _set_value(cfg, key, value, f" in {path}")
    # Nobody types GLOBAL.HACK: a file that has it is the complete config that a run wrote.
    if version is None and "GLOBAL.HACK" in values:
        _upgrade_run_config(cfg, path)


def _find_base(base: str, path: Path) -> Path:
    beside = path.parent / Path(base).expanduser()
    if beside.is_file():
        return beside
    try:
        return Path(get_config_file(base))
    except UserError as error:
        raise UserError(f"the _BASE_ of {path}: {error}") from None


def _upgrade_run_config(cfg: CfgNode, path: Path) -> None:
    """A run config of format 1 may set keys that had no effect on the run. They must not keep it from opening."""
    ignored = [*find_ignored_keys(cfg), *changed_keys(cfg, SGD_KEYS)]
    for key in ignored:
        _set_value(cfg, key, default_values()[key])
    if ignored:
        logger.warning("%s sets %s, which the model does not read; the defaults hold", path, first_few(ignored))


def _set_value(cfg: CfgNode, key: str, value: Any, where: str = "") -> None:
    """Set one key, or say what is wrong. `where` names the file for a message."""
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
