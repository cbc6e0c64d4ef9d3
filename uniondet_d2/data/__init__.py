"""Data sets. Importing this registers the built-in ones with detectron2 and reads none.

A reader in formats/ turns an annotation file into records (records.py), and catalog.py gives them a name. For
training, mapper.py turns a record into the model's input, sampler.py orders the records and loader.py batches them.
file_search.py finds photos and photos.py reads them, with jpeg.py and orientation.py. detections.py reads and writes
the lines of a detections file.
"""

from .catalog import get_records, get_vocabulary, load_dataset, register_builtin, register_hoi_dataset, require_photos
from .combining import get_train_records
from .formats.native import write_hoi_dataset
from .loader import build_hoi_test_loader, build_hoi_train_loader
from .mapper import HoiMapper
from .records import Record
from .sampler import SAMPLER_REGISTRY
from .vocabularies.hico import HICO_VOCABULARY
from .vocabularies.vcoco import VCOCO_VOCABULARY

__all__ = [
    "HICO_VOCABULARY",
    "SAMPLER_REGISTRY",
    "VCOCO_VOCABULARY",
    "HoiMapper",
    "Record",
    "build_hoi_test_loader",
    "build_hoi_train_loader",
    "get_records",
    "get_train_records",
    "get_vocabulary",
    "load_dataset",
    "register_hoi_dataset",
    "require_photos",
    "write_hoi_dataset",
]

register_builtin()
