"""Loading a config by name or path, with overrides as people type them."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode, get_cfg

from ..errors import UserError, first_few
from ..outputs import StrPath
from ..structures.typed_actions import TypedActions, action_files, read_entries, typed_vocabulary
from ..weight_files import looks_like_weights, read_checkpoint
from .defaults import CONFIG_VERSION, add_uniondet_config, default_values, flatten
from .ignored_keys import SGD_KEYS, changed_keys, find_ignored_keys, refuse_ignored_keys, shipped_values
from .package_files import get_config_file
from .trained_models import (
    START_KEY,
    WEIGHTS_KEY,
    describe_model,
    forget_start,
    nearest_shipped_config,
    point_at_run,
    run_config_beside,
    run_description,
    stored_settings,
)
from .typed_values import read_yaml, set_value

DEFAULT_CONFIG = "V-COCO/uniondet_detr_R_50_siglip.yaml"
ONE_PASS_CONFIG = "V-COCO/uniondet_detr_R_50.yaml"
TYPED_ACTIONS_CONFIG = "Typed-Actions.yaml"
_ACTIONS_KEY = "MODEL.UNIONDET.ACTIONS"
_VERSION_KEY = "MODEL.UNIONDET.CONFIG_VERSION"
# These two are kept in a config's `__dict__`, where they are copied with it but are no keys of it.
_FILES_READ = "files_read"
_IS_DEFAULT_MODEL = "is_default_model"

Overrides = Sequence[Any] | Mapping[str, Any]

logger = logging.getLogger(__name__)


def get_config(
    name_or_path: StrPath | None = None, overrides: Overrides | None = None, *, actions: TypedActions | None = None
) -> CfgNode:
    """Make a config for `DefaultPredictor` or `Predictor`, on the best device present unless it names one.

    Args:
        name_or_path: a YAML file, a shipped config such as "V-COCO/uniondet_R_50_FPN", a run's folder, a checkpoint,
            or an exported .onnx file, which only `Predictor` runs. The default is `DEFAULT_CONFIG`, or the model that
            MODEL.WEIGHTS holds if you set that.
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
        actions = [actions] if isinstance(actions, str | os.PathLike) else list(actions)
        overrides = {**overrides_by_key(overrides), _ACTIONS_KEY: read_entries(actions)}
        files_read(cfg).extend(action_files(actions))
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
    name = os.fspath(name_or_path or "")
    values = dict(overrides_by_key(overrides))
    if name:
        _merge_named(cfg, name)
    else:
        name = _merge_default(cfg, values)
    if _ACTIONS_KEY in values:
        set_value(cfg, _ACTIONS_KEY, values.pop(_ACTIONS_KEY))
    if cfg.MODEL.UNIONDET.ACTIONS:
        _switch_to_typed_actions(cfg, name)
    _set_values(cfg, values)
    if cfg.MODEL.DEVICE.startswith("cuda") and not torch.cuda.is_available():
        raise UserError("MODEL.DEVICE is cuda, but this PyTorch sees no GPU; set it to cpu")
    refuse_ignored_keys(cfg)


def files_read(cfg: CfgNode) -> list[Path]:
    """Return the list of the files that were read to make `cfg`, so that no command writes over one."""
    return vars(cfg).setdefault(_FILES_READ, [])


def follow_weights(cfg: CfgNode) -> CfgNode:
    """Let a checkpoint that was assigned to MODEL.WEIGHTS afterwards describe its model, as an override would have.

    Args:
        cfg: a whole config, which is not changed.

    Returns:
        `cfg` itself, unless it came from `get_config` without a name. Then it is the checkpoint's config, with each
        value that differs from the default model's.
    """
    options = cfg.MODEL.UNIONDET
    if not vars(cfg).get(_IS_DEFAULT_MODEL) or options.VOCABULARY or options.ACTIONS:
        return cfg
    default_model = shipped_values(Path(get_config_file(DEFAULT_CONFIG)))
    changes = {key: value for key, value in flatten(cfg) if key not in default_model or value != default_model[key]}
    if not changes.get(WEIGHTS_KEY):
        return cfg
    followed = cfg.clone()
    followed.defrost()
    for key in changed_keys(cfg, default_values()):
        set_value(followed, key, default_values()[key])
    merge_config(followed, None, changes | {"MODEL.DEVICE": cfg.MODEL.DEVICE})
    return followed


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
    files_read(cfg).extend(action_files(options.ACTIONS))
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


def _merge_default(cfg: CfgNode, overrides: Mapping[str, Any]) -> str:
    """Merge what holds when no config is named, and return what a message calls that."""
    weights = overrides.get(WEIGHTS_KEY)
    # With other actions, the weights are only a part of the model.
    describes_model = not (overrides.get(_ACTIONS_KEY) or overrides.get("MODEL.UNIONDET.VOCABULARY"))
    if weights and isinstance(weights, str | os.PathLike) and describes_model:
        name = os.fspath(weights)
        if name.lower().endswith(".onnx"):
            _merge_export(cfg, name)
            return name
        checkpoint = None
        with suppress(UserError):  # Loading the model meets the same fault, and reports it.
            checkpoint = read_checkpoint(name)
        if checkpoint is not None and "vocabulary" in checkpoint["model"]:
            _merge_checkpoint(cfg, name, checkpoint)
            return name
    _merge_file(cfg, Path(get_config_file(DEFAULT_CONFIG)))
    vars(cfg)[_IS_DEFAULT_MODEL] = True
    return DEFAULT_CONFIG


def _merge_named(cfg: CfgNode, name: str) -> None:
    vars(cfg)[_IS_DEFAULT_MODEL] = False
    if name.lower().endswith(".onnx"):
        _merge_export(cfg, name)
        return
    path = Path(name).expanduser()
    file = run_description(path) or Path(get_config_file(name))
    if looks_like_weights(file):
        _merge_checkpoint(cfg, str(file), read_checkpoint(str(file)))
    else:
        _merge_file(cfg, file)


def _merge_export(cfg: CfgNode, name: str) -> None:
    cfg.MODEL.WEIGHTS = name
    cfg.MODEL.DEVICE = "cpu"
    cfg.MODEL.UNIONDET.SCORE_THRESH = -1.0  # This stands for the threshold that the file was exported with.


def _merge_checkpoint(cfg: CfgNode, name: str, checkpoint: dict[str, Any]) -> None:
    """Merge the config of a trained model, whose file is called `name` and holds `checkpoint`."""
    if "vocabulary" not in checkpoint["model"]:
        raise UserError(f"{name} holds no interaction model; a plain detector's weights need a config and training")
    vars(cfg)[_IS_DEFAULT_MODEL] = False
    settings = stored_settings(checkpoint)
    # The first release stored no settings, but its run's config may still lie beside the checkpoint.
    if not settings and (run_config := run_config_beside(name)):
        run_cfg = cfg.clone()
        _merge_file(run_cfg, run_config)
        files_read(cfg).append(run_config)
        settings = describe_model(run_cfg)
    _merge_file(cfg, Path(get_config_file(nearest_shipped_config(checkpoint["model"]))))
    # A key that is unknown here belongs to a user's own part. Building that part says what to import.
    known = dict(flatten(cfg))
    _set_values(cfg, {key: value for key, value in settings.items() if key in known} | {WEIGHTS_KEY: name})


def _merge_file(cfg: CfgNode, path: Path, derived: tuple[Path, ...] = ()) -> None:
    """Merge a file after its `_BASE_`. `derived` holds the files that led here, so that a circle is noticed."""
    if path.resolve() in derived:
        raise UserError(f"{path} is not a config: it is its own _BASE_")
    content = read_yaml(path)
    files_read(cfg).append(path)
    base = content.pop("_BASE_", None)
    if base is not None:
        _merge_file(cfg, _find_base(str(base), path), (*derived, path.resolve()))

    values = dict(flatten(content))
    version = values.get(_VERSION_KEY)
    if isinstance(version, int) and version > CONFIG_VERSION:
        raise UserError(f"{path} has format version {version}, from a newer release: upgrade uniondet_d2")
    # Nobody types GLOBAL.HACK: a file that has it is the complete config that a run wrote.
    is_from_run = "GLOBAL.HACK" in values
    if is_from_run and not torch.cuda.is_available():
        values.pop("MODEL.DEVICE", None)  # A model that was trained on a GPU also runs without one.
    _set_values(cfg, values, f" in {path}")
    if is_from_run and version is None:
        _upgrade_run_config(cfg, path)
    point_at_run(cfg, path)


def _set_values(cfg: CfgNode, values: Mapping[str, Any], where: str = "") -> None:
    for key, value in values.items():
        set_value(cfg, key, value, where)
    if START_KEY not in values:
        forget_start(cfg, values)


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
        set_value(cfg, key, default_values()[key])
    if ignored:
        logger.warning("%s sets %s, which the model does not read; the defaults hold", path, first_few(ignored))
