"""Pictures of mistakes, embedded in the page: what was detected, beside what is labelled."""

import base64
import os
from functools import cache
from html import escape
from typing import Any

import cv2
import numpy as np

from ...data.photos import read_photo
from ...errors import UserError
from ...evaluation.mistakes import MISSED
from ...evaluation.results import Results
from ...evaluation.triplets import Triplets
from ..drawing import draw_interactions

_FIGURES_PER_CAUSE = 3
# Each photo is scaled to just fit in this many pixels, so that two go side by side.
_PICTURE_HEIGHT = 500
_PICTURE_WIDTH = 600
_JPEG_QUALITY = 80


def mistake_figures(results: Results, cause: int, rows: np.ndarray) -> list[str]:
    """Draw the first few mistakes of one cause, each from another photo.

    Args:
        results: what the mistakes were found in.
        cause: a position in `CAUSES`.
        rows: that cause's entry of `Mistakes.rows`, worst first.

    Returns:
        A <figure> element for each. Photos that are missing or unreadable are passed over, so there may be none.
    """
    table = results.truth if cause == MISSED else results.detections
    is_file = cache(os.path.isfile)  # If the photos are not there, every row asks, and many rows share a photo.
    figure_by_photo: dict[int, str] = {}
    for row, photo in zip(rows.tolist(), table.photos[rows].tolist(), strict=True):
        record = results.dataset.records[photo]
        if photo in figure_by_photo or not is_file(record["file_name"]):
            continue
        try:
            bgr = read_photo(record["file_name"], ignore_exif=record.get("ignore_exif", False))
        except UserError:  # Reporting unreadable photos is the job of `uniondet check`.
            continue
        figure_by_photo[photo] = _figure(results, cause, table[row : row + 1], bgr)
        if len(figure_by_photo) == _FIGURES_PER_CAUSE:
            break
    return list(figure_by_photo.values())


def _figure(results: Results, cause: int, mistake: Triplets, bgr: np.ndarray) -> str:
    """Draw one mistake, a table of one row, as a pair of pictures with a caption."""
    dataset = results.dataset
    record = dataset.records[mistake.photos[0]]
    if cause == MISSED:
        detected = _best_detection_of_action(results.detections, mistake)
        labelled = mistake
    else:
        detected = mistake
        labelled = Triplets.from_records([record])
    left = _picture(bgr, detected.with_names(dataset.vocabulary), "detected")
    right = _picture(bgr, labelled.positives_with_names(dataset.vocabulary), "labelled")

    (names,) = mistake.with_names(dataset.vocabulary)
    class_name = " ".join(word for word in (names["action"], names.get("object")) if word)
    caption = f"<b>{escape(class_name)}</b> in {escape(dataset.photo_name(record))}"
    return f"<figure><div>{left}{right}</div><figcaption>{caption}</figcaption></figure>"


def _best_detection_of_action(detections: Triplets, missed: Triplets) -> Triplets:
    """Find the best detection with the photo and the action of a missed label. The result has one row or none."""
    is_candidate = (detections.photos == missed.photos[0]) & (detections.actions == missed.actions[0])
    candidates = detections[np.flatnonzero(is_candidate)]
    return candidates[np.argsort(-candidates.scores)[:1]]


def _picture(bgr: np.ndarray, rows: list[dict[str, Any]], heading: str) -> str:
    """Draw rows on a photo, as an <img> under a heading. Scaling comes first, so that the text stays sharp."""
    height, width = bgr.shape[:2]
    scale = min(_PICTURE_HEIGHT / height, _PICTURE_WIDTH / width)
    scaled_size = (max(1, round(width * scale)), max(1, round(height * scale)))
    scaled_photo = cv2.resize(bgr, scaled_size, interpolation=cv2.INTER_AREA)
    picture = draw_interactions(scaled_photo, [_scale_boxes(row, scale) for row in rows])

    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    data = base64.b64encode(jpeg.tobytes()).decode()
    title = heading if rows else f"{heading}: nothing"
    return f'<span><small>{title}</small><img alt="{heading}" src="data:image/jpeg;base64,{data}"></span>'


def _scale_boxes(row: dict[str, Any], scale: float) -> dict[str, Any]:
    scaled_row = dict(row)
    for key in ("person_box", "object_box"):
        if row[key]:
            scaled_row[key] = [scale * coordinate for coordinate in row[key]]
    return scaled_row
