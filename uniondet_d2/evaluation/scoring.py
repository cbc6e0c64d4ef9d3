"""Scoring and exporting a file of detections from any model."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..data.dataset import HoiDataset
from ..errors import UserError, first_few
from ..outputs import StrPath
from .formats.jsonl import read_jsonl
from .formats.matlab_cache import cache_files, read_matlab_cache, write_matlab_cache
from .formats.ppdm import read_ppdm_predictions
from .formats.vcoco_pickle import read_vcoco_pickle, write_vcoco_pickle
from .names import Labels
from .photos import PhotoIndex
from .protocols import PROTOCOLS, choose_protocol
from .results import Results
from .triplets import Triplets

MAX_DETECTIONS = 20_000_000
# Other programs write nothing for a photo in which they find nothing, so some of theirs may be absent.
_ABSENT_SHARE_ALLOWED = {"JSON Lines": 0.0, "MATLAB cache": 0.0, "V-COCO pickle": 0.1, "PPDM": 0.1}


def score_file(
    path: StrPath,
    dataset: HoiDataset,
    *,
    protocol: str | None = None,
    missing: Literal["error", "empty", "skip"] = "error",
    ignore_unknown: bool = False,
    verb_order: str | None = None,
    pixel_base: str | None = None,
) -> Results:
    """The arguments are the options of `uniondet evaluate`."""
    path, protocol = Path(path), choose_protocol(dataset, protocol)
    kind, photos = _format_of(path), PhotoIndex(dataset)
    labels = Labels(dataset.vocabulary, ignore_unknown=ignore_unknown, any_object=protocol == "vcoco")
    if kind == "PPDM":
        parts = read_ppdm_predictions(path, dataset, photos, labels, verb_order, pixel_base)
    elif verb_order is not None or pixel_base is not None:
        raise UserError(f"--verb-order and --pixel-base are for PPDM-style predictions, not for a {kind} file")
    elif kind == "JSON Lines":
        parts = read_jsonl(path, dataset, photos, labels)
    elif not protocol.startswith("hico" if kind == "MATLAB cache" else "vcoco"):
        raise UserError(f"{path} is a {kind}, which cannot be scored by the protocol {protocol}")
    elif kind == "MATLAB cache":
        parts = read_matlab_cache(path, dataset, photos)
    else:
        parts = read_vcoco_pickle(path, photos, ignore_unknown)
    found = _collect(path, parts, needs_classes=protocol != "vcoco")
    if not photos.seen:
        raise UserError(f"{path} holds no photos")

    absent = [record for photo, record in enumerate(dataset.records) if photo not in photos.seen]
    labelled = [dataset.photo_name(record) for record in absent if record["interactions"]]
    if missing == "error" and len(labelled) > _ABSENT_SHARE_ALLOWED[kind] * len(dataset.records):
        raise UserError(
            f"{path} lacks {len(absent):,} of the {len(dataset.records):,} photos ({first_few(labelled, 2)}); "
            "if the split is right, give --missing empty or --missing skip"
        )
    if missing == "skip":
        kept = sorted(photos.seen)
        dataset = replace(dataset, records=[dataset.records[photo] for photo in kept])
        found = replace(found, photos=np.searchsorted(kept, found.photos))
    results = PROTOCOLS[protocol](dataset, found)
    results.note_ignored(labels.ignored)
    if absent:
        outcome = "are left out, so this is not the whole set's score" if missing == "skip" else "have no detections"
        results.notes.append(f"{len(absent):,} photos are not in the file and {outcome}.")
    return results


def _format_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if not path.exists():
        raise UserError(f"{path} is missing")
    if path.is_dir() and not any(path.glob("detections*.mat")):
        raise UserError(f"{path} is a folder without a MATLAB cache; name the detections file")
    if path.is_dir() or suffix == ".mat":
        return "MATLAB cache"
    if suffix in (".pkl", ".pickle"):
        return "V-COCO pickle"
    if suffix == ".json":
        with path.open("rb") as file:
            if re.match(rb"[^{]*\[", file.read(4096)):
                return "PPDM"
    return "JSON Lines"


def _collect(path: Path, parts: Iterator[Triplets], needs_classes: bool) -> Triplets:
    kept, count = [], 0
    for part in parts:
        if (count := count + len(part)) > MAX_DETECTIONS:
            raise UserError(f"{path} has more detections than the limit of {MAX_DETECTIONS:,}; keep the best")
        kept.append(part)
    found = Triplets.concatenate(kept)
    if (unknown := found.actions < 0).any():
        found = found[~unknown]
    found.object_boxes[~found.object_boxes.any(axis=1) | (found.roles < 0)] = np.nan  # Four zeros mean no box.
    found.objects[~found.has_object] = -1
    if needs_classes and (nameless := int((found.has_object & (found.objects < 0)).sum())):
        raise UserError(f'{path}: {nameless:,} detections have an "object_box" but no "object"')
    return found


def export_files(path: Path, protocol: str) -> list[Path]:
    """What `export_official` would write."""
    if protocol == "vcoco" and path.suffix.lower() in (".pkl", ".pickle"):
        return [path]
    if protocol.startswith("hico") and path.suffix.lower() not in (".pkl", ".pickle", ".mat"):
        return cache_files(path)
    raise UserError("an export is a .pkl file for V-COCO or a folder for HICO-DET; other data sets have none")


def export_official(path: StrPath, results: Results) -> None:
    """Write the scored detections as the benchmark's own program reads them."""
    export_files(Path(path), results.protocol)
    write = write_vcoco_pickle if results.protocol == "vcoco" else write_matlab_cache
    write(Path(path), results.dataset, results.detections)
