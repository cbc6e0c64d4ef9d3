"""The `all_boxes` cell arrays that HICO-DET's official eval_one.m reads: a row a class, a column a photo."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...data.dataset import HoiDataset
from ...data.pixels import shift_to_continuous
from ...data.reading import faults_in, read_mat
from ...errors import UserError
from ...outputs import atomic_path
from ..matching import groups
from ..photos import PhotoIndex
from ..protocols.hico import CLASS_ACTIONS, CLASS_OBJECTS, hico_classes
from ..triplets import Triplets

_SHIFT = np.array([*shift_to_continuous(0), *shift_to_continuous(0), 0])
_CLASSES_BY_FILE = {f"detections_{n:02d}.mat": rows for n, rows in enumerate(groups(CLASS_OBJECTS, 80), start=1)}

# From the MAT-file level 5 format.
_HEADER = b"MATLAB 5.0 MAT-file".ljust(116) + bytes(8) + b"\x00\x01IM"
_INT8, _INT32, _UINT32, _DOUBLE, _MATRIX, _COMPRESSED = 1, 5, 6, 9, 14, 15
_CELL_CLASS, _DOUBLE_CLASS = 1, 6


def cache_files(folder: Path) -> list[Path]:
    return [folder / name for name in _CLASSES_BY_FILE]


def read_matlab_cache(path: Path, dataset: HoiDataset, photos: PhotoIndex) -> Iterator[Triplets]:
    """`path` is one file with 600 rows, or a folder with such a detections.mat or a file for each object."""
    if path.is_dir() and (path / "detections.mat").is_file():
        if cache_files(path)[0].exists():
            raise UserError(f"{path} holds both detections.mat and detections_01.mat; name the file or move it")
        path /= "detections.mat"
    files = {path / name: rows for name, rows in _CLASSES_BY_FILE.items()} if path.is_dir() else {path: np.arange(600)}
    photos.seen.update(range(len(dataset.records)))
    for file, classes in files.items():
        with faults_in(file):
            found = _from_cells(read_mat(file, "all_boxes")[0], classes, len(dataset.records))
        yield found


def _from_cells(cells: np.ndarray, classes: np.ndarray, photo_count: int) -> Triplets:
    if cells.shape[1] != photo_count:
        raise UserError(f"it has {cells.shape[1]:,} photos and the data set {photo_count:,}; is this the right split?")
    if len(cells) != len(classes):
        raise UserError(f"it has {len(cells)} classes, not {len(classes)}; give a folder of 80 files in COCO's order")
    counts = np.fromiter((cell.size // 9 for cell in cells.flat), np.int64, cells.size)
    filled = np.flatnonzero(counts)
    rows = np.concatenate([np.empty((0, 9)), *cells.flat[filled]]) + _SHIFT
    if not np.isfinite(rows).all():
        raise UserError("it holds a number that is not finite")
    kinds, photos = np.divmod(np.repeat(filled, counts[filled]), photo_count)
    actions = CLASS_ACTIONS[classes[kinds]]  # HICO-DET's actions and roles have the same indices.
    labels = np.stack([actions, actions, CLASS_OBJECTS[classes[kinds]]], axis=1)
    return Triplets.from_columns(photos, labels, rows[:, 8], rows[:, :4], rows[:, 4:8])


def write_matlab_cache(folder: Path, dataset: HoiDataset, found: Triplets) -> None:
    """The official default layout: detections_01.mat to detections_80.mat.

    Written by hand because scipy takes minutes over the 5.8 million cells, nearly all empty.
    """
    found = found[hico_classes(found) >= 0]
    classes = hico_classes(found)
    table = np.column_stack([found.person_boxes, found.object_boxes, found.scores]) - _SHIFT
    for (name, own), rows in zip(_CLASSES_BY_FILE.items(), groups(found.objects, 80), strict=True):
        places = found.photos[rows] * len(own) + classes[rows] - own[0]  # MATLAB goes column by column.
        filled, kinds = np.unique(places, return_inverse=True)
        cells = [_element(_MATRIX, b"")] * (len(own) * len(dataset.records))
        for place, members in zip(filled.tolist(), groups(kinds, len(filled)), strict=True):
            values = _element(_DOUBLE, table[rows[members]].astype("<f8").tobytes("F"))
            cells[place] = _matrix(_DOUBLE_CLASS, (len(members), 9), b"", values)
        packed = zlib.compress(_matrix(_CELL_CLASS, (len(own), len(dataset.records)), b"all_boxes", b"".join(cells)), 1)
        with atomic_path(folder / name) as partial:
            partial.write_bytes(_HEADER + struct.pack("<II", _COMPRESSED, len(packed)) + packed)


def _element(kind: int, data: bytes) -> bytes:
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def _matrix(array_class: int, shape: tuple[int, int], name: bytes, content: bytes) -> bytes:
    head = struct.pack("<IIIIIIii", _UINT32, 8, array_class, 0, _INT32, 8, *shape)
    return _element(_MATRIX, head + _element(_INT8, name) + content)
