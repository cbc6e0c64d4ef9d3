"""One reader for each annotation format. `read_annotations` tells a file's format by its keys.

- `native`: this project's format, read and written. `native_vocabulary` derives its vocabulary.
- `vcoco`: the official V-COCO files.
- `hico_mat`: the official HICO-DET files. `hico` has what all three formats of HICO-DET share.
- `fredzzhang`: the files of fredzzhang/hicodet and fredzzhang/vcoco.
- `ppdm`: the files of PPDM, QPIC and HOI-A. `ppdm_ids` has the names behind their ids.
- `tools`: the exports of Label Studio and CVAT, and .odgt files.
- `options`: what a file does not say about itself, and the settings file that says it.
- `photo_folders`: where the public data sets keep their photos.

To add a format, write a function that fills a `HoiDataset`, and recognise its files in `_read_any_format`.
"""

from pathlib import Path
from typing import Any

from ...errors import UserError
from ..dataset import HoiDataset
from ..reading import faults_in, read_json, read_json_lines
from .fredzzhang import read_fredzzhang_hico, read_fredzzhang_vcoco
from .hico_mat import read_hico_mat
from .native import read_native
from .options import Options, read_settings
from .photo_folders import tool_image_root, usual_image_root
from .ppdm import read_ppdm
from .tools import from_label_studio, from_odgt, with_attribute_actions, with_people_named
from .vcoco import find_instances_file, read_vcoco

__all__ = ["ANNOTATION_SUFFIXES", "Options", "read_annotations"]

ANNOTATION_SUFFIXES = (".json", ".odgt")
"""A data set's name that ends like this is the path of its file."""


def read_annotations(path: Path, options: Options) -> HoiDataset:
    """Read an annotation file in any known format. No photo is opened.

    Args:
        path: the annotation file, or a settings file that names one.
        options: what the file does not say about itself. They win over those of a settings file.

    Returns:
        The data set. Faulty labels are left out of its records and listed in its `problems`.

    Raises:
        UserError: if the file as a whole cannot be read, or an option is missing or does not apply.
    """
    content = _parse(path)
    settings_files = []
    if isinstance(content, dict) and "annotation_file" in content:
        settings_files.append(path)
        with faults_in(path):
            path, options = read_settings(content, path, options)
        content = _parse(path)
    with faults_in(path):
        dataset = _read_any_format(content, path, options)
    dataset.files += settings_files
    if options.skip_faulty is not None:
        dataset.skip_faulty = bool(options.skip_faulty)
    return dataset


def _is_mat_file(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def _parse(path: Path) -> Any:
    """A JSON file's content. A MAT-file gives None, since its reader loads only the split that it needs."""
    if path.suffix.lower() == ".odgt":
        return read_json_lines(path)
    return None if _is_mat_file(path) else read_json(path)


def _identifying_keys(content: Any) -> set[str]:
    """The keys that tell a format: those of a JSON object, or of the first object in a list."""
    if isinstance(content, list) and content:
        content = content[0]
    return set(content) if isinstance(content, dict) else set()


def _read_any_format(content: Any, path: Path, options: Options) -> HoiDataset:
    """Hand a file's content to the reader of its format."""
    image_root = options.image_root or usual_image_root(path)
    keys = _identifying_keys(content)
    if "hoi_annotation" in keys:
        return read_ppdm(content, path, image_root, options)
    if (options.verb_order, options.objects, options.pixel_base) != (None, None, None):
        raise UserError('"verb_order", "objects" and "pixel_base" are for PPDM-style files, and this is none')
    if _is_mat_file(path):
        return read_hico_mat(path, image_root, options.split)
    if "role_object_id" in keys:
        return read_vcoco([path], find_instances_file(path), image_root)
    if "filenames" in keys:
        return read_fredzzhang_hico(content, path, image_root)
    if "action_to_object" in keys:
        return read_fredzzhang_vcoco(content, path, image_root)
    if isinstance(content, dict) and "images" in content and "interactions" in content:
        # This format names its own photo folder, so it does not get the usual one.
        return read_native(with_people_named(content, options.person), path, options.image_root)
    if "gtboxes" in keys:
        sections = from_odgt(content if isinstance(content, list) else [content])
    elif {"data", "annotations"} <= keys and isinstance(content, list):
        sections = from_label_studio(content)
    elif isinstance(content, dict) and "images" in content:
        sections = with_attribute_actions(content)
    else:
        raise UserError("not an annotation file in a known format; docs/data.md lists them")
    image_root = options.image_root or tool_image_root(path, [image["file_name"] for image in sections["images"][:1]])
    return read_native(with_people_named(sections, options.person), path, image_root)
