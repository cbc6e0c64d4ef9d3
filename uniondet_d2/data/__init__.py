"""Data sets. Importing this registers the built-in ones with detectron2 and reads none."""

from .catalog import get_records, get_vocabulary, load_dataset, register_builtin, register_hoi_dataset, require_photos
from .formats.native import write_hoi_dataset
from .records import Record
from .vocabularies.hico import HICO_VOCABULARY
from .vocabularies.vcoco import VCOCO_VOCABULARY

__all__ = [
    "HICO_VOCABULARY",
    "VCOCO_VOCABULARY",
    "Record",
    "get_records",
    "get_vocabulary",
    "load_dataset",
    "register_hoi_dataset",
    "require_photos",
    "write_hoi_dataset",
]

register_builtin()
