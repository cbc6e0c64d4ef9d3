"""Where the photos of the public data sets lie, for files that give only their names."""

import re
from pathlib import Path

# Such as COCO_val2014_000000000042.jpg and HICO_test2015_00000001.jpg.
_PUBLIC_PHOTO_NAME = re.compile(r"(?:HICO|COCO)_(?P<split>[a-z]+\d{4})_(?P<number>\d+)\.\w+$")
# A glob has no "or", so this spells HICO or COCO letter by letter.
_PUBLIC_PHOTO_GLOB = "[HC][IO]CO_*.jpg"


def photo_id(name: str) -> int | str:
    """Choose the `image_id` of a photo whose annotation file gives none.

    Args:
        name: the photo's file name, with or without folders.

    Returns:
        The number in the name of a COCO or HICO-DET photo. Any other name is its own id.
    """
    match = _PUBLIC_PHOTO_NAME.search(name.strip())
    return int(match["number"]) if match else name


def usual_image_root(annotation_file: Path) -> Path:
    """Find the photo folder where the repositories that publish annotation files keep it.

    Args:
        annotation_file: a file that does not name its photo folder.

    Returns:
        The first that exists of images/, hico_20160224_det/images/ and mscoco2014/, or else images/. They lie beside
        the file, or beside its folder if that is called annotations/.
    """
    folder = annotation_file.parent
    if folder.absolute().name.lower() == "annotations":
        folder = folder.absolute().parent
    for candidate in ("images", "hico_20160224_det/images", "mscoco2014"):
        if (folder / candidate).is_dir():
            return folder / candidate
    return folder / "images"


def tool_image_root(annotation_file: Path, photo_names: list[str]) -> Path:
    """Find the photo folder of a labelling tool's export.

    Args:
        annotation_file: a file that does not name its photo folder.
        photo_names: some of the photos, as the file names them.

    Returns:
        The first folder that has them: the file's own, CVAT's images/SUBSET, or the usual one. Else the file's own.
    """
    usual = usual_image_root(annotation_file)
    subset = annotation_file.stem.removeprefix("instances_")
    folders = [annotation_file.parent, usual / subset, usual]
    return next((folder for folder in folders if all((folder / name).is_file() for name in photo_names)), folders[0])


class SplitFolders:
    """Finds the subfolder of a COCO or HICO-DET photo, which is named after the split in the photo's name.

    Args:
        image_root: the photo folder. If it holds such photos itself, it is taken to have no subfolders.
    """

    def __init__(self, image_root: Path) -> None:
        self._has_subfolders = not any(image_root.glob(_PUBLIC_PHOTO_GLOB))

    def relative_path(self, name: str) -> str:
        """Find a photo's path within the photo folder.

        Args:
            name: as the annotation file gives it, such as COCO_val2014_000000000042.jpg.

        Returns:
            Such as val2014/COCO_val2014_000000000042.jpg. Any other kind of name only loses the spaces around it.
        """
        name = name.strip()
        match = _PUBLIC_PHOTO_NAME.match(name)
        if match and self._has_subfolders:
            return f"{match['split']}/{name}"
        return name
