"""The MATLAB cache of detections that HICO-DET's official eval_one.m reads.

Its variable `all_boxes` is a cell array with a row for each class and a column for each photo. A cell is empty or
has a row for each detection: the person's box and the object's box, both 0-based inclusive XYXY, and the score.
Either detections.mat holds all 600 classes, or detections_01.mat to detections_80.mat each hold the classes of one
object, numbered in COCO's order.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...data.dataset import HoiDataset
from ...data.pixels import shift_to_continuous
from ...data.reading import faults_in, read_mat
from ...errors import UserError
from ...outputs import atomic_path
from ..grouping import group_positions
from ..photos import PhotoIndex
from ..protocols.hico import CLASS_ACTIONS, CLASS_NAMES, CLASS_OBJECTS, CLASSES_OF_OBJECT, hico_classes
from ..triplets import Triplets
from .mat_file import encode_cell_array

_VARIABLE = "all_boxes"
# A detection is four numbers for the person, four for the object, and the score.
_ROW_LENGTH = 9
# Adding this to such a row makes both boxes continuous and leaves the score alone.
_ROW_SHIFT = np.array([*shift_to_continuous(0), *shift_to_continuous(0), 0])


def cache_files(folder: Path) -> list[Path]:
    """Name the files of a cache that has one for each object.

    Args:
        folder: where they lie.

    Returns:
        The 80 paths, in COCO's order of objects.
    """
    return [folder / f"detections_{number:02d}.mat" for number in range(1, len(CLASSES_OF_OBJECT) + 1)]


def read_matlab_cache(path: Path, dataset: HoiDataset, photo_index: PhotoIndex) -> Iterator[Triplets]:
    """Read a cache file by file.

    Args:
        path: one file with all 600 classes, or a folder with such a detections.mat or with a file for each object.
        dataset: a split of HICO-DET. A cache has no names, so its columns must be in the order of the records.
        photo_index: all photos are marked as seen in it.

    Yields:
        The detections of one file at a time.

    Raises:
        UserError: if a file is missing or faulty, or has the wrong number of classes or photos.
    """
    classes_by_file = _classes_by_file(path)
    num_photos = len(dataset.records)
    photo_index.seen.update(range(num_photos))
    for file, classes in classes_by_file.items():
        with faults_in(file):
            (cells,) = read_mat(file, _VARIABLE)
            detections = _cells_to_triplets(cells, classes, num_photos)
        yield detections


def _classes_by_file(path: Path) -> dict[Path, np.ndarray]:
    """Find the files of a cache, and the class of each row of cells in each."""
    all_classes = np.arange(len(CLASS_NAMES))
    if not path.is_dir():
        return {path: all_classes}
    single_file = path / "detections.mat"
    object_files = cache_files(path)
    if not single_file.is_file():
        return dict(zip(object_files, CLASSES_OF_OBJECT, strict=True))
    if object_files[0].exists():
        raise UserError(f"{path} holds both detections.mat and detections_01.mat; name the file or move it")
    return {single_file: all_classes}


def _cells_to_triplets(cells: np.ndarray, classes: np.ndarray, num_photos: int) -> Triplets:
    """Convert a (classes, photos) array of cells."""
    if cells.shape[1] != num_photos:
        raise UserError(f"it has {cells.shape[1]:,} photos and the data set {num_photos:,}; is this the right split?")
    if len(cells) != len(classes):
        raise UserError(f"it has {len(cells)} classes, not {len(classes)}; give a folder of 80 files in COCO's order")

    rows_per_cell = np.fromiter((cell.size // _ROW_LENGTH for cell in cells.flat), np.int64, cells.size)
    filled_cells = np.flatnonzero(rows_per_cell)
    no_rows = np.empty((0, _ROW_LENGTH))  # This gives the result its shape if every cell is empty.
    rows = np.concatenate([no_rows, *cells.flat[filled_cells]]) + _ROW_SHIFT
    if not np.isfinite(rows).all():
        raise UserError("it holds a number that is not finite")

    cell_of_row = np.repeat(filled_cells, rows_per_cell[filled_cells])
    class_positions, photos = np.divmod(cell_of_row, num_photos)
    row_classes = classes[class_positions]
    actions = CLASS_ACTIONS[row_classes]
    roles = actions  # Each of HICO-DET's verbs has one role, with the same index.
    labels = np.stack([actions, roles, CLASS_OBJECTS[row_classes]], axis=1)
    return Triplets.from_columns(photos, labels, scores=rows[:, 8], person_boxes=rows[:, :4], object_boxes=rows[:, 4:8])


def write_matlab_cache(folder: Path, dataset: HoiDataset, detections: Triplets) -> None:
    """Write a cache with a file for each object, which is what the official program expects by default.

    Args:
        folder: where to write detections_01.mat to detections_80.mat. Files that exist are replaced.
        dataset: a split of HICO-DET, whose photos become the columns.
        detections: in the data set's vocabulary. Those that are none of the 600 classes are left out.
    """
    detections = detections[hico_classes(detections) >= 0]
    classes = hico_classes(detections)
    values = np.column_stack([detections.person_boxes, detections.object_boxes, detections.scores]) - _ROW_SHIFT
    rows_by_object = group_positions(detections.objects, len(CLASSES_OF_OBJECT))

    for file, object_classes, rows in zip(cache_files(folder), CLASSES_OF_OBJECT, rows_by_object, strict=True):
        # MATLAB counts cells column by column, so all the classes of one photo come before the next photo.
        class_positions = classes[rows] - object_classes[0]
        cell_of_row = detections.photos[rows] * len(object_classes) + class_positions
        filled_cells, group_of_row = np.unique(cell_of_row, return_inverse=True)
        cell_members = group_positions(group_of_row, len(filled_cells))
        matrices = {
            cell: values[rows[members]] for cell, members in zip(filled_cells.tolist(), cell_members, strict=True)
        }
        content = encode_cell_array(_VARIABLE, (len(object_classes), len(dataset.records)), matrices)
        with atomic_path(file) as partial:
            partial.write_bytes(content)
