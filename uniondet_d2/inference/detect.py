"""`detect`: from photos, videos or a camera to a folder of results, in one process or several.

A run has three steps:

1. The main process checks the outputs, opens the journal and divides what is left to do (`_DetectionJob.plan`).
2. Each process runs the model on its share and appends the results to the journal (`_process_share`).
3. The main process merges the journal into interactions.jsonl (`_DetectionJob.finish`).
"""

import itertools
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from detectron2.config import CfgNode
from detectron2.utils import comm

from ..errors import UserError, first_few
from ..outputs import PICTURE_KIND, OutputFile, StrPath, check_outputs, claim_outputs, remove_partial_files
from ..progress import tell
from .annotator import Annotator, WorkSummary
from .journal import Journal, JournalSpan, JournalWriter
from .loading import digest, model_files, model_settings
from .output_folder import DETECTIONS_FILE, choose_output_folder, mark_output_folder
from .predictor import Predictor
from .sources import Source, camera_index, camera_source, find_sources
from .workers import distribute_work


def detect(
    cfg: CfgNode,
    inputs: Sequence[StrPath],
    output: StrPath | None = None,
    *,
    pictures: bool = True,
    overwrite: bool = False,
    quiet: bool = False,
) -> list[str]:
    """Find the interactions in many files, and write interactions.jsonl and the pictures; see docs/detect.md.

    The same call resumes a run that was killed. In a process group, every process must make this call.

    Args:
        cfg: the model's config, with its weights and score threshold.
        inputs: photos, videos and folders of them, or a single camera index such as "0".
        output: the folder to write to. The default is the first of output/detect, output/detect-2, ... that has
            no finished results.
        pictures: whether to write annotated photos and videos.
        overwrite: whether another run's results may be replaced. An input never is.
        quiet: whether to leave out the printed triplets.

    Returns:
        The sorted names of the inputs that could not be read, wholly or in part. All others are finished
        nonetheless. Processes other than the main one get an empty list.

    Raises:
        UserError: if there is nothing to read, the model cannot be loaded, or an output would replace something
            that must be kept.
    """
    job = _DetectionJob(cfg, inputs, output, pictures=pictures, overwrite=overwrite)
    # Only the main process plans, so only it puts the journal on this stack and holds its lock.
    with ExitStack() as stack:
        summaries = distribute_work(partial(job.plan, stack), partial(_process_share, cfg, quiet=quiet))
        if not comm.is_main_process():
            return []
        return job.finish(summaries)


@dataclass(frozen=True)
class _Share:
    """What the main process sends to each process. `Annotator` and `claim_outputs` explain the fields."""

    sources: list[Source]
    finished_frames: dict[str, list[JournalSpan]]
    writer: JournalWriter
    picture_folder: Path | None
    pictures: list[OutputFile]
    overwrite: bool


class _DetectionJob:
    """The main process's part of a run, before the work and after it. The arguments are those of `detect`."""

    def __init__(
        self, cfg: CfgNode, inputs: Sequence[StrPath], output: StrPath | None, *, pictures: bool, overwrite: bool
    ) -> None:
        self._cfg = cfg
        self._inputs = inputs
        self._writes_pictures = pictures
        self._overwrite = overwrite
        self._output = choose_output_folder(output, overwrite=overwrite)
        settings = _resume_settings(cfg, inputs, pictures)
        self._journal = Journal(self._output / DETECTIONS_FILE, settings, overwrite=overwrite)
        self._sources: list[Source] = []

    def plan(self, stack: ExitStack, process_count: int) -> list[_Share]:
        """Refuse unsafe outputs, open the journal on `stack`, and return a share of what is left for each process."""
        camera = camera_index(self._inputs)
        if camera is None:
            self._sources = find_sources(self._inputs)
        self._protect_inputs()
        journal = stack.enter_context(self._journal)

        if camera is None:
            remaining = [source for source in self._sources if source.done_key not in journal]
        else:
            self._sources = self._recordings(camera)
            remaining = self._sources[-1:]

        if journal.resumed:
            done_count = len(self._sources) - len(remaining)
            tell(f"Resuming: {done_count} of {len(self._sources)} inputs are done.")
            picture_folders = {file.path.parent for file in self._picture_files(self._sources)}
            remove_partial_files({self._output, *picture_folders})
        check_outputs(self._picture_files(remaining), overwrite=self._overwrite)
        return self._divide(remaining, process_count)

    def finish(self, summaries: Sequence[WorkSummary]) -> list[str]:
        """Write the detections file, print what the processes did, and return the names of the broken sources."""
        if self._journal.has_unpublished_work():
            self._journal.publish(source.key for source in self._sources)
            tell(f"{_describe_speed(summaries)}Results are in {self._journal.result}")
        broken = sorted(name for summary in summaries for name in summary.broken)
        input_count = len(self._sources)
        if broken and input_count > 1:
            tell(f"error: {len(broken)} of {input_count} inputs are broken: {first_few(broken)}")
        return broken

    def _protect_inputs(self) -> None:
        """Refuse outputs that would replace an input, or be taken for one by a later run."""
        input_files = [source.origin for source in self._sources if isinstance(source.origin, Path)]
        output_files: list[Path | OutputFile] = [self._journal.result, *self._picture_files(self._sources)]
        # Whether earlier results may be replaced is known only once the journal is open, so that is checked later.
        check_outputs(output_files, itertools.chain(input_files, model_files(self._cfg)), overwrite=True)
        if self._writes_pictures:
            mark_output_folder(self._output, self._inputs)

    def _recordings(self, camera: int) -> list[Source]:
        """The recordings that killed runs left in the journal, followed by a new one.

        What a camera saw cannot be read again, so a killed recording keeps its lines and is not continued.
        """
        recordings = [camera_source(camera, recording=1)]
        while recordings[-1].key in self._journal:
            recordings.append(camera_source(camera, recording=len(recordings) + 1))
        return recordings

    def _divide(self, sources: Sequence[Source], process_count: int) -> list[_Share]:
        """Deal the sources out to the processes in turn."""
        journal = self._journal
        finished_frames = {source.key: journal.spans(source.key) for source in sources if source.key in journal}
        picture_folder = self._output if self._writes_pictures else None
        # Videos take far longer than photos. Putting them next to each other spreads them evenly.
        videos_first = sorted(sources, key=lambda source: source.is_photo)
        parts = [videos_first[rank::process_count] for rank in range(process_count)]
        return [
            _Share(part, finished_frames, journal.writer(), picture_folder, self._picture_files(part), self._overwrite)
            for part in parts
        ]

    def _picture_files(self, sources: Iterable[Source]) -> list[OutputFile]:
        if not self._writes_pictures:
            return []
        # A resumed run may replace the pictures that it drew before it was killed.
        kind = PICTURE_KIND if self._journal.resumed else None
        return [OutputFile(self._output / source.picture, kind) for source in sources]


def _process_share(cfg: CfgNode, share: _Share, *, quiet: bool) -> WorkSummary:
    """Load the model in this process and run it on the share."""
    if not share.sources:
        return WorkSummary()
    if cfg.MODEL.DEVICE == "cuda" and comm.get_world_size() > 1:
        _select_own_gpu()
    predictor = Predictor(cfg)
    # The journal's lock covers the pictures.
    with claim_outputs(share.pictures, overwrite=share.overwrite, lock=False), share.writer as writer:
        show_progress = comm.is_main_process()
        annotator = Annotator(predictor, writer, share.picture_folder, quiet=quiet, show_progress=show_progress)
        return annotator.run(share.sources, share.finished_frames)


def _select_own_gpu() -> None:
    """Make "cuda" mean the GPU whose index is this process's rank on its machine."""
    gpu = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
    gpu_count = torch.cuda.device_count()
    if gpu >= gpu_count:
        raise UserError(f"more processes than this machine's {gpu_count} GPUs; start fewer")
    torch.cuda.set_device(gpu)


def _resume_settings(cfg: CfgNode, inputs: Sequence[StrPath], pictures: bool) -> dict[str, object]:
    """What must be equal for a run to be resumed. The number of processes may change."""
    paths = sorted(os.path.abspath(path) for path in inputs)
    return {"inputs": digest(paths), **model_settings(cfg), "pictures": pictures}


def _describe_speed(summaries: Sequence[WorkSummary]) -> str:
    """A sentence such as "2 photos and 5 frames in 3.5 s, 2.0 a second. ", or nothing if the model did not run."""
    photos = sum(summary.photos for summary in summaries)
    frames = sum(summary.frames for summary in summaries)
    amounts = []
    for count, unit in [(photos, "photo"), (frames, "frame")]:
        if count:
            amounts.append(f"1 {unit}" if count == 1 else f"{count} {unit}s")
    if not amounts:
        return ""
    seconds = max(summary.seconds for summary in summaries)  # The processes ran side by side.
    return f"{' and '.join(amounts)} in {seconds:.1f} s, {(photos + frames) / seconds:.1f} a second. "
