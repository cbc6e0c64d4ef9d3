"""What HICO-DET's three formats share."""

from pathlib import Path
from typing import Any

from ...errors import UserError
from ..dataset import HoiDataset
from ..photo_labels import PhotoLabels
from ..vocabularies.hico import HICO_CLASSES, HICO_VOCABULARY
from .photo_folders import SplitFolders, photo_id

# For each of the 600 classes, the indices of its role and its object in the vocabulary.
_ROLE_AND_CATEGORY = [
    (HICO_VOCABULARY.role_index(verb), HICO_VOCABULARY.object_index(name)) for verb, name in HICO_CLASSES
]


class HicoBuilder:
    """Fills a `HoiDataset` with HICO-DET's photos and pairs, whichever format they come from.

    Args:
        path: the annotation file.
        image_root: the folder of the photos, or of their train2015/ and test2015/.

    Attributes:
        dataset: what has been added so far.
    """

    def __init__(self, path: Path, image_root: Path) -> None:
        image_labels = _find_image_labels(path, image_root)
        self.dataset = HoiDataset(HICO_VOCABULARY, [path], image_root, protocol="hico", image_labels=image_labels)
        self._folders = SplitFolders(image_root)

    def add_photo(self, name: str, width: Any = None, height: Any = None, pixel_base: int | str = 1) -> PhotoLabels:
        """Append a record that has no labels yet.

        Args:
            name: such as HICO_test2015_00000001.jpg.
            width: in pixels, if the file states it.
            height: likewise.
            pixel_base: how the file counts pixels. The official files count from 1.

        Returns:
            What adds the boxes and interactions to the new record.
        """
        photo = self.dataset.add_photo(self._folders.relative_path(name), photo_id(name), width, height, pixel_base)
        # A few of the photos have an EXIF rotation, but their boxes were drawn on the stored pixels.
        photo.record["ignore_exif"] = True
        return photo

    def add_pair(self, photo: PhotoLabels, hoi_class: int, person_box: Any, object_box: Any) -> None:
        """Add a pair with the boxes that were drawn for its class.

        Args:
            photo: what `add_photo` gave.
            hoi_class: a position in `HICO_CLASSES`, which is the official id minus 1.
            person_box: x1, y1, x2, y2 as the file counts pixels.
            object_box: likewise.

        Raises:
            UserError: if there is no such class, or a box is faulty.
        """
        if not 0 <= hoi_class < len(HICO_CLASSES):
            raise UserError(f"unknown name: HICO-DET has no class {hoi_class + 1}")
        role, category = _ROLE_AND_CATEGORY[hoi_class]
        photo.add_pair(person_box, role, object_box, category)
        # Only the training split's boxes are to be merged. The test split is scored as it was drawn.
        self.dataset.redrawn = "HICO_train" in photo.record["file_name"]


def _find_image_labels(path: Path, image_root: Path) -> Path:
    """Find anno.mat beside or above the annotation file. Failing that, it is expected beside the photo folder."""
    for folder in (path.parent, path.parent.parent):
        if (folder / "anno.mat").is_file():
            return folder / "anno.mat"
    return image_root.parent / "anno.mat"
