"""Data sets by name, in detectron2's catalogs. Nothing is read until it is asked for.

Wherever a function here takes a `name`, that is a name in `DatasetCatalog` or the path of a .json file.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog

from ..errors import UserError, first_few, printable
from ..outputs import StrPath
from ..registries import IMPORT_REMEDY
from ..structures import Vocabulary
from . import builtin
from .dataset import HoiDataset
from .formats import ANNOTATION_SUFFIXES, Options, read_annotations
from .formats.dataset_dicts import read_dataset_dicts
from .merge import merge_redrawn
from .records import Record
from .vocabularies.hico import HICO_VOCABULARY
from .vocabularies.vcoco import VCOCO_VOCABULARY

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _FileEntry:
    """What `DatasetCatalog` holds for an annotation file. detectron2 calls it, and we read the whole data set."""

    name: str
    read: Callable[[], HoiDataset]

    def __call__(self) -> list[Record]:
        return get_records(self.name)


def register_hoi_dataset(name: str, json_file: StrPath, image_root: StrPath | None = None, **options: Any) -> None:
    """Register an annotation file in any format that docs/data.md lists. It is read when it is first used.

    Args:
        name: what DATASETS.TRAIN, DATASETS.TEST and the catalogs call it.
        json_file: the annotation file.
        image_root: the folder of the photos, in place of the one that the file names.
        **options: what the file does not say: `verb_order`, `objects`, `pixel_base`, `person`, `split` and
            `skip_faulty`.

    Raises:
        UserError: if the name is taken.

    Example:
        >>> from detectron2.data import DatasetCatalog
        >>> from uniondet_d2.data import VCOCO_VOCABULARY, register_hoi_dataset, write_hoi_dataset
        >>> record = {"file_name": "photos/a.jpg", "image_id": 7, "annotations": [], "interactions": []}
        >>> write_hoi_dataset("labels.json", VCOCO_VOCABULARY, [record], image_root="photos")
        >>> register_hoi_dataset("holiday", "labels.json")
        >>> [record["image_id"] for record in DatasetCatalog.get("holiday")]
        [7]
    """
    if name in DatasetCatalog:
        raise UserError(f"a data set named {name!r} is already registered")
    root = None if image_root is None else Path(image_root).expanduser()
    _register(name, partial(read_annotations, Path(json_file).expanduser(), Options(root, **options)))


def register_builtin() -> None:
    """Register each split of V-COCO and HICO-DET that is not registered yet."""
    for split in builtin.vcoco_splits():
        _register(f"vcoco_{split}", partial(builtin.load_vcoco, split), VCOCO_VOCABULARY)
    for split in ("train", "test"):
        _register(f"hico_det_{split}", partial(builtin.load_hico, split), HICO_VOCABULARY)


def _register(name: str, read: Callable[[], HoiDataset], vocabulary: Vocabulary | None = None) -> None:
    if name in DatasetCatalog:
        return
    DatasetCatalog.register(name, _FileEntry(name, read))
    MetadataCatalog.get(name).set(evaluator_type="hoi")
    if vocabulary is not None:
        MetadataCatalog.get(name).set(vocabulary=vocabulary, thing_classes=list(vocabulary.objects))


def _registered_name(name_or_path: StrPath) -> str:
    """The data set's name in the catalogs. A .json file is registered under its own path when it is first used."""
    name = os.fspath(name_or_path)
    if name not in DatasetCatalog:
        register_builtin()  # The file of a V-COCO split may have appeared since the import.
    if name not in DatasetCatalog and name.lower().endswith(ANNOTATION_SUFFIXES):
        register_hoi_dataset(name, name)
    if name not in DatasetCatalog:
        known = [key for key, entry in DatasetCatalog.items() if isinstance(entry, _FileEntry)]
        raise UserError(
            f"unknown HOI data set {name!r}; give a .json file or one of {first_few(known, 10)}. "
            f"If it is your own, {IMPORT_REMEDY}"
        )
    return name


def read_dataset(name: StrPath) -> HoiDataset:
    """Read a data set without stopping at faulty labels, as `uniondet check` does.

    Args:
        name: the data set.

    Returns:
        Its labels as the source has them. The faulty ones are left out, and listed in `problems`.
    """
    name = _registered_name(name)
    entry = DatasetCatalog[name]
    if isinstance(entry, _FileEntry):
        return entry.read()
    return read_dataset_dicts(name)


def load_dataset(name: StrPath) -> HoiDataset:
    """Read a data set for training or scoring.

    Args:
        name: the data set.

    Returns:
        Its records, its vocabulary and the metric that scores it.

    Raises:
        UserError: for a faulty label, unless the data set is set to skip those.

    Example:
        >>> from uniondet_d2.data import VCOCO_VOCABULARY, load_dataset, write_hoi_dataset
        >>> write_hoi_dataset("empty.json", VCOCO_VOCABULARY, [], image_root="photos")
        >>> dataset = load_dataset("empty.json")
        >>> dataset.records, dataset.protocol, len(dataset.vocabulary.actions)
        ([], 'triplet', 26)
    """
    dataset = read_dataset(name)
    if dataset.problems:
        first = f"{dataset.problems[0]} (problem 1 of {len(dataset.problems):,}; `uniondet check` lists them)"
        if not dataset.skip_faulty:
            raise UserError(first)
        logger.warning("%d faulty labels are left out: %s", len(dataset.problems), printable(first))
    # `Metadata.set` refuses a new value, but the file may have been edited since it was last read.
    vars(MetadataCatalog.get(os.fspath(name)))["thing_classes"] = list(dataset.vocabulary.objects)
    return dataset


def get_records(name: StrPath) -> list[Record]:
    """Read a data set's records as training sees them. The photos need not exist.

    Args:
        name: the data set.

    Returns:
        One detectron2 dataset dict for each photo, with "interactions".

    Example:
        >>> from uniondet_d2.data import VCOCO_VOCABULARY, get_records, write_hoi_dataset
        >>> person = {"bbox": [10, 10, 40, 70], "category_id": 0}
        >>> runs = {"person": 0, "object": -1, "action": VCOCO_VOCABULARY.action_index("run"), "role": -1}
        >>> record = {"file_name": "photos/a.jpg", "image_id": 1, "annotations": [person], "interactions": [runs]}
        >>> write_hoi_dataset("runner.json", VCOCO_VOCABULARY, [record], image_root="photos")
        >>> get_records("runner.json")[0]["interactions"] == [runs]
        True
    """
    return training_records(load_dataset(name))


def training_records(dataset: HoiDataset) -> list[Record]:
    """Prepare a data set's records for training.

    Args:
        dataset: as `load_dataset` gives it.

    Returns:
        Its records. Where a box was drawn again for each class, as in HICO-DET, those drawings are merged.
    """
    if dataset.redrawn:
        return [merge_redrawn(record) for record in dataset.records]
    return dataset.records


def get_vocabulary(name: StrPath) -> Vocabulary:
    """Find the names of a data set's objects, actions and roles. Those of V-COCO and HICO-DET need no files.

    Args:
        name: the data set.

    Returns:
        What the indices in its records refer to.

    Example:
        >>> from uniondet_d2.data import get_vocabulary
        >>> len(get_vocabulary("hico_det_train").actions)
        117
    """
    name = _registered_name(name)
    built_in = MetadataCatalog.get(name).get("vocabulary")
    # The vocabulary in a user's own metadata will not do, since reading the dicts sorts its roles by action.
    if built_in is not None and isinstance(DatasetCatalog[name], _FileEntry):
        return built_in
    return load_dataset(name).vocabulary


def vocabulary_dataset(cfg: CfgNode) -> str:
    """Choose the data set whose objects, actions and roles training learns.

    Args:
        cfg: the training config.

    Returns:
        MODEL.UNIONDET.VOCABULARY, or else the first name in DATASETS.TRAIN.

    Raises:
        UserError: if there is nothing to train on.
    """
    if not cfg.DATASETS.TRAIN:
        raise UserError("DATASETS.TRAIN is empty: name a data set or a .json file")
    return cfg.MODEL.UNIONDET.VOCABULARY or cfg.DATASETS.TRAIN[0]


def dataset_files(name: StrPath) -> Iterator[StrPath]:
    """List a data set's files, so that a command does not write over one.

    Args:
        name: the data set. One that lends only its vocabulary need not be on this machine.

    Yields:
        Its settings file, its annotation files and its photos.
    """
    yield name
    with suppress(UserError):
        yield from read_dataset(name).input_files()


def require_photos(records: Iterable[Record]) -> None:
    """Stop before any work is done if a photo is missing.

    Args:
        records: those that are going to be read.

    Raises:
        UserError: naming the first few missing photos.

    Example:
        >>> from uniondet_d2.data import require_photos
        >>> require_photos([{"file_name": "gone.jpg"}])
        Traceback (most recent call last):
        uniondet_d2.errors.UserError: 1 of 1 photos are missing: gone.jpg
    """
    names = [record["file_name"] for record in records]
    missing = [name for name in names if not os.path.isfile(name)]
    if missing:
        raise UserError(f"{len(missing):,} of {len(names):,} photos are missing: {first_few(missing)}")
