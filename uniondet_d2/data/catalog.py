"""Data sets by name, in detectron2's catalogs. Nothing is read until it is asked for."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import UserError, first_few
from ..outputs import StrPath
from ..structures import Vocabulary
from . import builtin
from .dataset import HoiDataset
from .formats import Options, read_annotations
from .merge import merge_redrawn
from .records import Record
from .vocabularies.hico import HICO_VOCABULARY
from .vocabularies.vcoco import VCOCO_VOCABULARY

logger = logging.getLogger(__name__)


def register_hoi_dataset(name: str, json_file: StrPath, image_root: StrPath | None = None, **options: Any) -> None:
    """Register an annotation file in any format that docs/data.md lists. It is read when first used.

    Args:
        image_root: the folder of the photos, in place of the one that the file names.
        options: what the file does not say: `verb_order`, `objects`, `pixel_base`, `split`, `skip_faulty`.
    """
    if name in DatasetCatalog:
        raise UserError(f"a data set named {name!r} is already registered")
    root = None if image_root is None else Path(image_root).expanduser()
    _register(name, partial(read_annotations, Path(json_file).expanduser(), Options(root, **options)))


def register_builtin() -> None:
    for split in builtin.vcoco_splits():
        _register(f"vcoco_{split}", partial(builtin.load_vcoco, split), VCOCO_VOCABULARY)
    for split in ("train", "test"):
        _register(f"hico_det_{split}", partial(builtin.load_hico, split), HICO_VOCABULARY)


def _register(name: str, read: Callable[[], HoiDataset], vocabulary: Vocabulary | None = None) -> None:
    if name in DatasetCatalog:
        return
    DatasetCatalog.register(name, partial(get_records, name))
    vars(MetadataCatalog.get(name)).pop("read_hoi_dataset", None)  # Left if the name was removed before.
    MetadataCatalog.get(name).set(evaluator_type="hoi", read_hoi_dataset=read)
    if vocabulary is not None:
        MetadataCatalog.get(name).set(vocabulary=vocabulary, thing_classes=list(vocabulary.objects))


def _metadata(name: StrPath) -> Any:
    name = os.fspath(name)
    if name not in DatasetCatalog:
        register_builtin()  # A split may have appeared since the import.
    if name not in DatasetCatalog and name.lower().endswith(".json"):
        register_hoi_dataset(name, name)
    if name not in DatasetCatalog or not hasattr(MetadataCatalog.get(name), "read_hoi_dataset"):
        known = [key for key in DatasetCatalog.list() if hasattr(MetadataCatalog.get(key), "read_hoi_dataset")]
        raise UserError(f"unknown HOI data set {name!r}; give a .json file or one of {first_few(known, 10)}")
    return MetadataCatalog.get(name)


def read_dataset(name: StrPath) -> HoiDataset:
    """The labels as the file has them, with the faulty ones left out and listed in `problems`."""
    return _metadata(name).read_hoi_dataset()


def load_dataset(name: StrPath) -> HoiDataset:
    """As `read_dataset`, but a faulty label is an error unless the data set skips them."""
    dataset = read_dataset(name)
    if dataset.problems:
        first = f"{dataset.problems[0]} (problem 1 of {len(dataset.problems):,}; `uniondet check` lists them)"
        if not dataset.skip_faulty:
            raise UserError(first)
        logger.warning("Faulty labels are left out: %s", first)
    # Not `set`, which refuses a new value: the file may have been edited since it was last read.
    vars(_metadata(name))["thing_classes"] = list(dataset.vocabulary.objects)
    return dataset


def get_records(name: StrPath) -> list[Record]:
    """What `DatasetCatalog.get` gives. The photos need not exist."""
    return training_records(load_dataset(name))


def training_records(dataset: HoiDataset) -> list[Record]:
    return [merge_redrawn(record) for record in dataset.records] if dataset.redrawn else dataset.records


def get_vocabulary(name: StrPath) -> Vocabulary:
    """The data set's names. Those of the benchmarks need no files."""
    return _metadata(name).get("vocabulary") or load_dataset(name).vocabulary


def dataset_files(name: StrPath) -> Iterator[StrPath]:
    yield name
    with suppress(UserError):
        yield from read_dataset(name).input_files()


def require_photos(records: Iterable[Record]) -> None:
    """Stop before any work is done if a photo is missing."""
    names = [record["file_name"] for record in records]
    if missing := [name for name in names if not os.path.isfile(name)]:
        raise UserError(f"{len(missing):,} of {len(names):,} photos are missing: {first_few(missing)}")
