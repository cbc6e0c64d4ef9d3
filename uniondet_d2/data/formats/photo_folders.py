"""Where the benchmarks' photos lie, for files that give only their names."""

import re
from pathlib import Path

_BENCHMARK_NAME = re.compile(r"(?:HICO|COCO)_([a-z]+\d{4})_(\d+)\.\w+$")


def photo_id(name: str) -> int | str:
    """The number in a benchmark photo's name; any other name is its own id."""
    match = _BENCHMARK_NAME.search(name.strip())
    return int(match[2]) if match else name


def usual_image_root(annotation_file: Path) -> Path:
    """The photo folder of the repositories that publish these files."""
    folder = annotation_file.parent
    if folder.absolute().name.lower() == "annotations":
        folder = folder.absolute().parent
    places = [folder / "images", folder / "hico_20160224_det" / "images", folder / "mscoco2014"]
    return next((place for place in places if place.is_dir()), places[0])


class SplitFolders:
    """COCO_val2014_000000000042.jpg lies in val2014/, unless the root is itself a folder of such photos."""

    def __init__(self, image_root: Path) -> None:
        self._flat = any(image_root.glob("[HC][IO]CO_*.jpg"))

    def place(self, name: str) -> str:
        match = _BENCHMARK_NAME.match(name := name.strip())
        return f"{match[1]}/{name}" if match and not self._flat else name
