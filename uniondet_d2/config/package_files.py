"""Finding the files that ship with the package, in a checkout and in an installed copy alike."""

from pathlib import Path
from typing import Any

from detectron2.utils.file_io import PathManager
from iopath.common.file_io import PathHandler

from ..errors import UserError, first_few

_PACKAGE = Path(__file__).parents[1]
# configs/, demo/ and train_net.py lie beside the package in a checkout. setup.py puts them inside it.
_TOP = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
CONFIG_DIR = _TOP / "configs"
WEIGHTS_DIR = _PACKAGE / "weights"
TRAIN_NET = _TOP / "train_net.py"


def get_config_file(name: str) -> str:
    """Find a config file, like `detectron2.model_zoo.get_config_file`.

    Args:
        name: the path of a file, or the name of a shipped config, with or without ".yaml".

    Returns:
        A path for `cfg.merge_from_file`.

    Raises:
        UserError: if it is neither, listing the shipped configs.

    Example:
        >>> from uniondet_d2 import get_config_file
        >>> get_config_file("V-COCO/uniondet_R_50_FPN").endswith("uniondet_R_50_FPN.yaml")
        True
    """
    shipped = CONFIG_DIR / name.removeprefix("configs/")
    for path in (Path(name), shipped, Path(f"{shipped}.yaml")):
        if path.is_file():
            return str(path)
    known = sorted(path.relative_to(CONFIG_DIR).as_posix() for path in CONFIG_DIR.glob("*/*.yaml"))
    raise UserError(f"{name}: no such config file; the shipped ones are {first_few(known, 10)}")


class _PackageHandler(PathHandler):
    """Resolves paths such as uniondet://weights/vcoco_detr_R_50.pth, wherever the package is installed."""

    PREFIX = "uniondet://"

    def _get_supported_prefixes(self) -> list[str]:
        return [self.PREFIX]

    def _get_local_path(self, path: str, **kwargs: Any) -> str:
        return str(_PACKAGE / path.removeprefix(self.PREFIX))

    def _open(self, path: str, mode: str = "r", **kwargs: Any) -> Any:
        return PathManager.open(self._get_local_path(path), mode, **kwargs)


PathManager.register_handler(_PackageHandler(), allow_override=True)
# This turns off iopath's telemetry, which would print a traceback on first use.
PathManager.set_logging(False)
