"""One reader for each annotation format."""

from pathlib import Path

from ..dataset import HoiDataset
from ..reading import faults_in, read_json
from .native import read_native


def read_annotations(path: Path, image_root: Path | None = None) -> HoiDataset:
    content = read_json(path)
    with faults_in(path):
        return read_native(content, path, image_root)
