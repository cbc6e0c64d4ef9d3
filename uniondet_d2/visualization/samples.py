"""Pictures of a data set's ground truth, with which a user can see whether it was read as meant."""

from dataclasses import replace
from pathlib import Path

from ..data.catalog import training_records
from ..data.checks import varied_sample
from ..data.dataset import HoiDataset
from ..data.photos import read_photo
from ..errors import UserError
from ..evaluation.triplets import Triplets
from ..outputs import PICTURE_KIND, OutputFile, claim_outputs, write_picture
from .drawing import draw_interactions

# A picture is named after its photo, cut to this many characters so that any file system takes the name.
_MAX_STEM_LENGTH = 60


def draw_samples(
    dataset: HoiDataset, count: int, folder: Path, *, overwrite: bool = False
) -> tuple[list[Path], list[UserError]]:
    """Draw the labels of a few photos as training sees them, and write the pictures.

    Args:
        dataset: the ground truth. Photos are taken from each action in turn, so that rare actions show too.
        count: the most photos to draw. Only those that exist and have interactions are taken.
        folder: where to write 01_NAME.jpg, 02_NAME.jpg and so on. Earlier samples of those names are replaced.
        overwrite: whether other files of those names may be replaced too.

    Returns:
        The pictures that were written, and an error for each photo that was skipped because it could not be read.

    Raises:
        UserError: if a picture would replace a file that must be kept, or cannot be written in `folder`.
    """
    sample = replace(dataset, records=varied_sample(dataset.records, count))
    records = training_records(sample)
    paths = []
    for number, record in enumerate(records, start=1):
        stem = Path(record["file_name"]).stem[:_MAX_STEM_LENGTH]
        paths.append(folder / f"{number:02d}_{stem}.jpg")

    written = []
    errors = []
    with claim_outputs([OutputFile(path, PICTURE_KIND) for path in paths], dataset.input_files(), overwrite=overwrite):
        for record, path in zip(records, paths, strict=True):
            try:
                photo = read_photo(record["file_name"], ignore_exif=record.get("ignore_exif", False))
            except UserError as error:
                errors.append(error)
                continue
            rows = Triplets.from_records([record]).positives_with_names(dataset.vocabulary)
            write_picture(path, draw_interactions(photo, rows))
            written.append(path)
    return written, errors
