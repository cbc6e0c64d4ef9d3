"""The folder that `detect` writes to: choosing it, and keeping its pictures from being taken for inputs."""

from collections.abc import Sequence
from pathlib import Path

from ..data.file_search import is_output_folder, mark_as_output
from ..errors import UserError
from ..outputs import StrPath, unused_paths

DETECTIONS_FILE = "interactions.jsonl"
DEFAULT_OUTPUT = Path("output", "detect")


def choose_output_folder(requested: StrPath | None, *, overwrite: bool) -> Path:
    """Decide where a run writes.

    Args:
        requested: the folder that the user named, if any.
        overwrite: whether earlier results may be replaced.

    Returns:
        The requested folder. Without one, output/detect if it may be overwritten, and else the first of
        output/detect, output/detect-2, ... without finished results. So a killed run finds its own folder again.
    """
    if requested is not None:
        return Path(requested)
    if overwrite:
        return DEFAULT_OUTPUT
    (detections_file,) = unused_paths(DEFAULT_OUTPUT, [f"/{DETECTIONS_FILE}"])
    return detections_file.parent


def mark_output_folder(output: Path, inputs: Sequence[StrPath]) -> None:
    """Make sure that no later search of the inputs takes the pictures in a folder for photos.

    Only a new or empty folder is marked, since marking one that holds the user's own photos would hide those too.

    Args:
        output: the folder for the pictures. It is made if need be.
        inputs: the files and folders that the run reads.

    Raises:
        UserError: if `output` is an input folder, or lies in one and cannot be marked.
    """
    is_empty = not output.exists() or all(entry.name.startswith(".") for entry in output.iterdir())
    will_be_skipped = is_empty or is_output_folder(output)
    resolved_output = output.resolve()
    for path in inputs:
        resolved_input = Path(path).resolve()
        lies_in_input = resolved_input in resolved_output.parents
        if resolved_output == resolved_input or (lies_in_input and not will_be_skipped):
            raise UserError(f"pictures in {output} would mix with the inputs; choose a new folder as --output")
    if is_empty:
        mark_as_output(output)
