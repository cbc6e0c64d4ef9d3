"""Scoring a file of detections from any model."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..data.dataset import HoiDataset
from ..errors import UserError, first_few
from ..outputs import StrPath
from .formats.jsonl import read_jsonl
from .formats.matlab_cache import read_matlab_cache
from .formats.ppdm import read_ppdm_predictions
from .formats.recognition import DetectionsFormat, recognise_format
from .formats.vcoco_pickle import read_vcoco_pickle
from .names import LabelIndex
from .photos import PhotoIndex
from .protocols import HICO_PROTOCOLS, PROTOCOLS, choose_protocol, compares_object_classes
from .results import Results
from .triplets import Triplets

MAX_DETECTIONS = 50_000_000
"""The most that one file may hold, since all are kept in memory."""

# No shipped config has a lower threshold.
_LEAST_DEFAULT_THRESHOLD = 0.2
# The share of the photos that a file may lack although they have interactions. The programs that write pickles and
# PPDM-style files skip a photo in which they find nothing.
_ABSENT_SHARE_ALLOWED = {
    DetectionsFormat.JSON_LINES: 0.0,
    DetectionsFormat.MATLAB_CACHE: 0.0,
    DetectionsFormat.VCOCO_PICKLE: 0.1,
    DetectionsFormat.PPDM: 0.1,
}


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
    """Read a file of detections and score it, as `uniondet evaluate` does.

    Args:
        path: this project's JSON Lines (.jsonl, .jsonl.gz), PPDM-style or CDN's predictions (.json), a V-COCO
            pickle (.pkl) or a HICO-DET MATLAB cache (.mat, or a folder of them).
        dataset: the ground truth, from `uniondet_d2.data.load_dataset`. The photos themselves are not needed.
        protocol: "vcoco", "hico", "hico-qpic" or "triplet", in place of the data set's own metric.
        missing: what to do about photos that the file lacks. "empty" counts them as having no detections, and
            "skip" leaves them out. "error" refuses the file if they have interactions, though a pickle or a
            PPDM-style file may lack a tenth of the photos.
        ignore_unknown: drop detections with a name that the data set lacks, instead of refusing the file.
        verb_order: for PPDM-style predictions on V-COCO, what the verb ids mean: "vcoco_qpic" or "vcoco_ppdm".
        pixel_base: for PPDM-style predictions, how boxes count pixels: "0" (PPDM), "1" or "continuous" (QPIC).

    Returns:
        The metrics, the AP of each class, and notes on anything that was left out. A file that was cut at a
        threshold has no true AP, and gets its precision and its recall instead.

    Raises:
        UserError: if the file is faulty, or does not fit the data set or the options. A fault is never passed over
            to give a low score.

    Example:
        Of two detections of a walker, the one with the higher score is in the wrong place:

        >>> from uniondet_d2.data import load_dataset
        >>> from uniondet_d2.outputs import write_json
        >>> write_json("street.json", {
        ...     "images": [{"id": 1, "file_name": "a.jpg"}],
        ...     "annotations": [{"id": 1, "image_id": 1, "category": "person", "bbox": [10, 10, 30, 60]}],
        ...     "interactions": [{"person": 1, "action": "walk"}],
        ... })
        >>> write_json("detections.jsonl", {"file_name": "a.jpg", "interactions": [
        ...     {"action": "walk", "score": 0.9, "person_box": [60, 10, 90, 70]},
        ...     {"action": "walk", "score": 0.8, "person_box": [10, 10, 40, 70]},
        ... ]})
        >>> score_file("detections.jsonl", load_dataset("street.json")).summary
        {'mAP': 50.0}
    """
    path = Path(path)
    protocol = choose_protocol(dataset, protocol)
    file_format = recognise_format(path)
    if file_format != DetectionsFormat.PPDM and (verb_order is not None or pixel_base is not None):
        raise UserError(f"--verb-order and --pixel-base are for PPDM-style predictions, not for a {file_format} file")
    if not _can_score(protocol, file_format):
        raise UserError(f"{path} is a {file_format}, which cannot be scored by the protocol {protocol}")

    photo_index = PhotoIndex(dataset)
    label_index = LabelIndex(
        dataset.vocabulary, ignore_unknown=ignore_unknown, keep_unknown_objects=not compares_object_classes(protocol)
    )
    thresholds: set[float | None] = set()
    match file_format:
        case DetectionsFormat.JSON_LINES:
            chunks = read_jsonl(path, dataset, photo_index, label_index, thresholds)
        case DetectionsFormat.PPDM:
            chunks = read_ppdm_predictions(path, dataset, photo_index, label_index, verb_order, pixel_base)
        case DetectionsFormat.MATLAB_CACHE:
            chunks = read_matlab_cache(path, dataset, photo_index)
        case DetectionsFormat.VCOCO_PICKLE:
            chunks = read_vcoco_pickle(path, photo_index, ignore_unknown)
    detections = _clean(_join_within_limit(path, chunks))
    if compares_object_classes(protocol):
        _require_object_classes(path, detections)

    seen_photos = photo_index.seen
    if not seen_photos:
        raise UserError(f"{path} holds no photos")
    num_absent = len(dataset.records) - len(seen_photos)
    if missing == "error":
        _require_labelled_photos(path, dataset, seen_photos, _ABSENT_SHARE_ALLOWED[file_format])
    elif missing == "skip":
        dataset, detections = _keep_photos(dataset, detections, sorted(seen_photos))

    results = PROTOCOLS[protocol](dataset, detections)
    results.note_unknown_names(label_index.ignored)
    results.notes += label_index.notes()
    if threshold := _threshold_of_file(thresholds, detections):
        results.cut_at(threshold)
    if num_absent:
        outcome = "are left out, so this is not the whole set's score" if missing == "skip" else "have no detections"
        results.notes.append(f"{num_absent:,} photos are not in the file and {outcome}.")
    return results


def _threshold_of_file(thresholds: set[float | None], detections: Triplets) -> float:
    """The highest score at which any line was cut, from the `thresholds` that `read_jsonl` has collected."""
    threshold = max((value for value in thresholds if value is not None), default=0.0)
    # An uncut run of `detect` has many rows that score next to nothing.
    if None in thresholds and len(detections) and detections.scores.min() >= _LEAST_DEFAULT_THRESHOLD:
        return max(threshold, float(detections.scores.min()))
    return max(threshold, 0.0)


def _can_score(protocol: str, file_format: DetectionsFormat) -> bool:
    """Say whether a protocol goes with a format. The format of an official program suits only its own data set."""
    if file_format == DetectionsFormat.MATLAB_CACHE:
        return protocol in HICO_PROTOCOLS
    if file_format == DetectionsFormat.VCOCO_PICKLE:
        return protocol == "vcoco"
    return True


def _join_within_limit(path: Path, chunks: Iterable[Triplets]) -> Triplets:
    """Join a reader's chunks, and stop reading as soon as they pass `MAX_DETECTIONS`."""
    kept_chunks = []
    num_detections = 0
    for chunk in chunks:
        num_detections += len(chunk)
        if num_detections > MAX_DETECTIONS:
            raise UserError(f"{path} has more detections than the limit of {MAX_DETECTIONS:,}; keep the best")
        kept_chunks.append(chunk)
    return Triplets.concatenate(kept_chunks)


def _clean(detections: Triplets) -> Triplets:
    """Drop the rows with unknown names, and give all rows without an object a NaN box and the class -1."""
    is_unknown = detections.actions < 0
    if is_unknown.any():  # Otherwise the copy is spared.
        detections = detections[~is_unknown]
    # Many programs write four zeros for no box. A person's own action has no object, whatever box it came with.
    is_all_zeros = ~detections.object_boxes.any(axis=1)
    detections.object_boxes[is_all_zeros | (detections.roles < 0)] = np.nan
    detections.objects[~detections.has_object] = -1
    return detections


def _require_object_classes(path: Path, detections: Triplets) -> None:
    num_without_class = int((detections.has_object & (detections.objects < 0)).sum())
    if num_without_class:
        raise UserError(f'{path}: {num_without_class:,} detections have an "object_box" but no "object"')


def _require_labelled_photos(path: Path, dataset: HoiDataset, seen_photos: set[int], share_allowed: float) -> None:
    """Refuse a file that lacks too many of the photos with interactions, as one for another split would."""
    absent = [record for photo, record in enumerate(dataset.records) if photo not in seen_photos]
    labelled_names = [dataset.photo_name(record) for record in absent if record["interactions"]]
    if len(labelled_names) > share_allowed * len(dataset.records):
        raise UserError(
            f"{path} lacks {len(absent):,} of the {len(dataset.records):,} photos ({first_few(labelled_names, 2)}); "
            "if the split is right, give --missing empty or --missing skip"
        )


def _keep_photos(dataset: HoiDataset, detections: Triplets, photos: list[int]) -> tuple[HoiDataset, Triplets]:
    """Cut the data set down to the rising positions `photos`, and renumber the detections' photos to fit."""
    records = [dataset.records[photo] for photo in photos]
    new_positions = np.searchsorted(photos, detections.photos)
    return replace(dataset, records=records), replace(detections, photos=new_positions)
