"""Where the public benchmarks lie under $DETECTRON2_DATASETS. datasets/README.md shows the layout."""

import os
from pathlib import Path

from ..errors import UserError
from .dataset import HoiDataset
from .formats import Options, read_annotations
from .formats.vcoco import INSTANCES_NAME, read_vcoco

_PPDM_NAMES = {"train": "trainval_hico.json", "test": "test_hico.json"}
_REMEDY = "set DETECTRON2_DATASETS to the folder of your data sets (datasets/README.md shows the layout)"


def datasets_root() -> Path:
    return Path(os.environ.get("DETECTRON2_DATASETS") or "datasets").expanduser()


def _vcoco_labels(split: str) -> Path:
    return datasets_root() / "v-coco" / "data" / "vcoco" / f"vcoco_{split}.json"


def vcoco_splits() -> list[str]:
    """The official splits, and any other whose file is there."""
    found = sorted(path.stem.removeprefix("vcoco_") for path in _vcoco_labels("*").parent.glob("vcoco_*.json"))
    return list(dict.fromkeys(["train", "val", "trainval", "test", *found]))


def load_vcoco(split: str) -> HoiDataset:
    files = [_vcoco_labels(split)]
    halves = [_vcoco_labels("train"), _vcoco_labels("val")]
    if split == "trainval" and not files[0].is_file() and all(half.is_file() for half in halves):
        files = halves
    if not files[0].is_file():
        raise UserError(f"{files[0]} is missing; {_REMEDY}")
    return read_vcoco(files, files[0].parent.parent / INSTANCES_NAME, datasets_root() / "coco")


def load_hico(split: str) -> HoiDataset:
    """From the most complete of the files that the user has."""
    root = datasets_root()
    folders = [root / "hico_20160224_det", root / "hicodet", root / "hicodet" / "hico_20160224_det"]
    names = ["anno_bbox.mat", f"instances_{split}2015.json", f"annotations/{_PPDM_NAMES[split]}"]
    for path in (folder / name for name in names for folder in folders):
        if path.is_file():
            # Users cannot be asked to mend the published training labels.
            return read_annotations(path, Options(split=split, skip_faulty=split == "train"))
    raise UserError(f"{folders[0]} has none of {', '.join(names)}; {_REMEDY}")
