"""Human-object interaction detection for detectron2. Importing this registers the models and data sets.

docs/architecture.md has a map of the folders.
"""

from importlib.util import find_spec

if find_spec("detectron2") is None:
    raise ModuleNotFoundError(
        "uniondet_d2 needs detectron2, which is not on PyPI: run `conda install -c conda-forge detectron2`",
        name="detectron2",
    )
if find_spec("cv2") is None:
    raise ModuleNotFoundError(
        "uniondet_d2 needs OpenCV: run `pip install opencv-python`, or on a server opencv-python-headless",
        name="cv2",
    )

from .config import CONFIG_REGISTRY, add_uniondet_config, get_config, get_config_file, merge_config
from .data import register_hoi_dataset
from .errors import UserError
from .inference.predictor import Predictor
from .inference.stock_classes import check_photos_in_default_predictor, load_safely_in_stock_checkpointer
from .modeling import UnionDet
from .sports.naming import datasets as _sports_datasets  # noqa: F401
from .structures import Interactions, Role, Vocabulary

__all__ = [
    "CONFIG_REGISTRY",
    "Interactions",
    "Predictor",
    "Role",
    "UnionDet",
    "UserError",
    "Vocabulary",
    "add_uniondet_config",
    "get_config",
    "get_config_file",
    "merge_config",
    "register_hoi_dataset",
]

check_photos_in_default_predictor()
load_safely_in_stock_checkpointer()
