"""One reader for each annotation format. A file's format is told by its keys."""

from pathlib import Path
from typing import Any

from ...errors import UserError
from ..dataset import HoiDataset
from ..reading import faults_in, read_json
from .fredzzhang import read_fredzzhang_hico, read_fredzzhang_vcoco
from .hico_mat import read_hico_mat
from .native import read_native
from .options import Options, read_settings
from .photo_folders import usual_image_root
from .ppdm import read_ppdm
from .vcoco import INSTANCES_NAME, read_vcoco

__all__ = ["Options", "read_annotations"]


def read_annotations(path: Path, options: Options) -> HoiDataset:
    content, settings_files = _content(path), []
    if isinstance(content, dict) and "annotation_file" in content:
        settings_files.append(path)
        with faults_in(path):
            path, options = read_settings(content, path, options)
        content = _content(path)
    with faults_in(path):
        dataset = _read(content, path, options)
    dataset.files += settings_files
    dataset.skip_faulty = bool(options.skip_faulty)
    return dataset


def _content(path: Path) -> Any:
    return None if path.suffix.lower() == ".mat" else read_json(path)


def _read(content: Any, path: Path, options: Options) -> HoiDataset:
    image_root = options.image_root or usual_image_root(path)
    first = content[0] if isinstance(content, list) and content else content
    keys = first if isinstance(first, dict) else {}
    if "hoi_annotation" in keys:
        return read_ppdm(content, path, image_root, options)
    if (options.verb_order, options.objects, options.pixel_base) != (None, None, None):
        raise UserError('"verb_order", "objects" and "pixel_base" are for PPDM-style files, and this is none')
    if path.suffix.lower() == ".mat":
        return read_hico_mat(path, image_root, options.split)
    if "role_object_id" in keys:
        folder = path.parent if (path.parent / INSTANCES_NAME).is_file() else path.absolute().parent.parent
        return read_vcoco([path], folder / INSTANCES_NAME, image_root)
    if "filenames" in keys:
        return read_fredzzhang_hico(content, path, image_root)
    if "action_to_object" in keys:
        return read_fredzzhang_vcoco(content, path, image_root)
    if isinstance(content, dict) and "images" in content:
        return read_native(content, path, options.image_root)
    raise UserError("not an annotation file in a known format; docs/data.md lists them")
