"""Finding and reading the public data sets under $DETECTRON2_DATASETS. datasets/README.md shows where they go."""

import os
from pathlib import Path

from ..errors import UserError
from .dataset import HoiDataset
from .formats import Options, read_annotations
from .formats.vcoco import INSTANCES_NAME, read_vcoco

_OFFICIAL_VCOCO_SPLITS = ("train", "val", "trainval", "test")
# What PPDM and QPIC call the file of each split of HICO-DET.
_PPDM_NAMES = {"train": "trainval_hico.json", "test": "test_hico.json"}
_REMEDY = "set DETECTRON2_DATASETS to the folder of your data sets (datasets/README.md shows where the files go)"


def datasets_root() -> Path:
    """Find the folder of the data sets, as detectron2 does.

    Returns:
        $DETECTRON2_DATASETS, or ./datasets if that is not set. It need not exist.
    """
    return Path(os.environ.get("DETECTRON2_DATASETS") or "datasets").expanduser()


def _vcoco_labels_folder() -> Path:
    return datasets_root() / "v-coco" / "data" / "vcoco"


def _vcoco_labels_file(split: str) -> Path:
    return _vcoco_labels_folder() / f"vcoco_{split}.json"


def vcoco_splits() -> list[str]:
    """List the splits of V-COCO.

    Returns:
        The four official splits, whether or not their files are there, and then any other whose file is.
    """
    found = sorted(path.stem.removeprefix("vcoco_") for path in _vcoco_labels_folder().glob("vcoco_*.json"))
    others = [split for split in found if split not in _OFFICIAL_VCOCO_SPLITS]
    return [*_OFFICIAL_VCOCO_SPLITS, *others]


def load_vcoco(split: str) -> HoiDataset:
    """Read a split of V-COCO from the official files.

    Args:
        split: one of `vcoco_splits`. If "trainval" has no file of its own, it is read from "train" and "val".

    Returns:
        The data set, with its photos under coco/.

    Raises:
        UserError: if a file is missing or cannot be read.
    """
    files = [_vcoco_labels_file(split)]
    if not files[0].is_file():
        halves = [_vcoco_labels_file("train"), _vcoco_labels_file("val")]
        if split != "trainval" or not all(half.is_file() for half in halves):
            raise UserError(f"{files[0]} is missing; {_REMEDY}")
        files = halves
    instances_file = files[0].parent.parent / INSTANCES_NAME
    return read_vcoco(files, instances_file, datasets_root() / "coco")


def load_hico(split: str) -> HoiDataset:
    """Read a split of HICO-DET from the most complete file that the user has.

    That is the official MATLAB file, else the JSON of fredzzhang/hicodet, else the JSON of PPDM and QPIC.

    Args:
        split: "train" or "test".

    Returns:
        The data set. A faulty training label is only a warning, since users cannot be asked to mend published labels.

    Raises:
        UserError: if there is no such file, or it cannot be read.
    """
    root = datasets_root()
    folders = [root / "hico_20160224_det", root / "hicodet", root / "hicodet" / "hico_20160224_det"]
    names = ["anno_bbox.mat", f"instances_{split}2015.json", f"annotations/{_PPDM_NAMES[split]}"]
    for name in names:
        for folder in folders:
            if (folder / name).is_file():
                return read_annotations(folder / name, Options(split=split, skip_faulty=split == "train"))
    raise UserError(f"{folders[0]} has none of {', '.join(names)}; {_REMEDY}")
