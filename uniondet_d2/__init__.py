"""Human-object interaction detection for detectron2. Importing this registers the models and data sets."""

from importlib.util import find_spec

if find_spec("detectron2") is None:
    raise ModuleNotFoundError(
        "uniondet_d2 needs detectron2, which is not on PyPI: run `conda install -c conda-forge detectron2`",
        name="detectron2",
    )

from .config import add_uniondet_config, get_config
from .data import register_hoi_dataset
from .errors import UserError
from .inference.predictor import Predictor
from .modeling import UnionDet
from .sports.naming import datasets as _sports_datasets  # noqa: F401
from .structures import Interactions, Role, Vocabulary

__all__ = [
    "Interactions",
    "Predictor",
    "Role",
    "UnionDet",
    "UserError",
    "Vocabulary",
    "add_uniondet_config",
    "get_config",
    "register_hoi_dataset",
]
