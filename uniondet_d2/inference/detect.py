"""`detect`: from photos, videos or a camera to a folder of results, on one process or several."""

import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch
from detectron2.config import CfgNode
from detectron2.utils import comm

from ..errors import UserError, first_few
from ..modeling.checkpoints import local_weights
from ..outputs import StrPath, check_outputs, unused_paths
from .annotator import Annotator, Tally, done_key
from .journal import Journal, JournalWriter, Stretch
from .predictor import Predictor
from .sources import Source, camera_index, camera_source, file_version, find_sources, set_apart
from .workers import share_out

DETECTIONS_FILE = "interactions.jsonl"
DEFAULT_OUTPUT = Path("output", "detect")


@dataclass(frozen=True)
class _Share:
    """What the main process hands to each."""

    sources: list[Source]
    earlier: dict[str, list[Stretch]]
    writer: JournalWriter
    pictures: Path | None


def detect(
    cfg: CfgNode,
    inputs: Sequence[StrPath],
    output: StrPath | None = None,
    *,
    pictures: bool = True,
    overwrite: bool = False,
    quiet: bool = False,
) -> list[str]:
    """Write `output`/interactions.jsonl and the pictures, resuming a killed run; see docs/detect.md.

    In a process group, every process calls this. The main one gets the names of the broken inputs.
    """
    with ExitStack() as stack:
        run = _Run(cfg, inputs, output, pictures=pictures, overwrite=overwrite)
        tallies = share_out(lambda count: run.plan(stack, count), lambda share: _work(cfg, share, quiet=quiet))
        return run.finish(tallies) if comm.is_main_process() else []


class _Run:
    """The main process's part: before the work and after it."""

    def __init__(
        self, cfg: CfgNode, inputs: Sequence[StrPath], output: StrPath | None, *, pictures: bool, overwrite: bool
    ) -> None:
        self._inputs, self._pictures, self._overwrite = inputs, pictures, overwrite
        self._output = Path(output) if output is not None else DEFAULT_OUTPUT if overwrite else _unused_output()
        self._journal = Journal(self._output / DETECTIONS_FILE, _settings(cfg, inputs, pictures), overwrite=overwrite)
        self._sources: list[Source] = []

    def plan(self, stack: ExitStack, process_count: int) -> list[_Share]:
        """Refuse what is unsafe, open the journal on `stack`, and deal out what is left to do."""
        camera = camera_index(self._inputs)
        if camera is None:
            self._sources = find_sources(self._inputs)
        # Whether earlier results may be replaced is known only once the journal is open.
        input_files = [source.origin for source in self._sources if isinstance(source.origin, Path)]
        check_outputs([self._journal.result, *self._picture_files(self._sources)], input_files, overwrite=True)
        if self._pictures:
            set_apart(self._output, self._inputs)
        journal = stack.enter_context(self._journal)
        if camera is None:
            left = [source for source in self._sources if done_key(source) not in journal]
        else:
            # What a camera saw cannot be read again: a killed recording's lines stay, and a new take begins.
            while not self._sources or self._sources[-1].key in journal:
                self._sources.append(camera_source(camera, take=len(self._sources) + 1))
            left = self._sources[-1:]
        if journal.resumed:
            done = len(self._sources) - len(left)
            print(f"Resuming: {done} of {len(self._sources)} inputs are done.", file=sys.stderr)
            self._remove_partial_files()
        elif not self._overwrite:
            check_outputs(self._picture_files(left))
        earlier = {source.key: journal.stretches(source.key) for source in left if source.key in journal}
        pictures = self._output if self._pictures else None
        left.sort(key=lambda source: source.is_photo)  # Spreads the videos evenly, too.
        return [_Share(left[rank::process_count], earlier, journal.writer(), pictures) for rank in range(process_count)]

    def finish(self, tallies: Sequence[Tally]) -> list[str]:
        keys = [source.key for source in self._sources]
        broken = sorted(name for tally in tallies for name in tally.broken)
        if self._journal.holds_work():
            self._journal.publish(keys)
            print(f"{_speed(tallies)}Results are in {self._journal.result}", file=sys.stderr)
        if broken and len(keys) > 1:
            print(f"error: {len(broken)} of {len(keys)} inputs are broken: {first_few(broken)}", file=sys.stderr)
        return broken

    def _picture_files(self, sources: Iterable[Source]) -> list[Path]:
        return [self._output / source.picture for source in sources] if self._pictures else []

    def _remove_partial_files(self) -> None:
        """`atomic_path` cannot tidy up after a kill."""
        for folder in {self._output, *(file.parent for file in self._picture_files(self._sources))}:
            for file in folder.glob(".partial-*"):
                file.unlink()


def _work(cfg: CfgNode, share: _Share, *, quiet: bool) -> Tally:
    if not share.sources:
        return Tally()
    if cfg.MODEL.DEVICE == "cuda" and comm.get_world_size() > 1:
        gpu, gpu_count = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device())), torch.cuda.device_count()
        if gpu >= gpu_count:
            raise UserError(f"more processes than this machine's {gpu_count} GPUs; start fewer")
        torch.cuda.set_device(gpu)
    predictor = Predictor(cfg)
    with share.writer as writer:
        annotator = Annotator(predictor, writer, share.pictures, quiet=quiet, show_progress=comm.is_main_process())
        return annotator.run(share.sources, share.earlier)


def _unused_output() -> Path:
    """The first of output/detect, output/detect-2, ... without finished results."""
    (detections_file,) = unused_paths(DEFAULT_OUTPUT, [f"/{DETECTIONS_FILE}"])
    return detections_file.parent


def _settings(cfg: CfgNode, inputs: Sequence[StrPath], pictures: bool) -> dict[str, object]:
    """What must be equal for a run to be resumed. The device and the number of processes may change."""
    portable = cfg.clone()
    portable.defrost()
    portable.MODEL.DEVICE = ""
    return {
        "inputs": _digest(sorted(os.path.abspath(path) for path in inputs)),
        "config or threshold": _digest(portable.dump()),
        "weights": _weights_version(cfg.MODEL.WEIGHTS),
        "pictures": pictures,
    }


def _weights_version(weights: str) -> str:
    try:
        return file_version(local_weights(weights))
    except UserError:  # Loading the model tells of it.
        return ""


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _speed(tallies: Sequence[Tally]) -> str:
    counts = {"photo": sum(tally.photos for tally in tallies), "frame": sum(tally.frames for tally in tallies)}
    done = " and ".join(f"{count} {unit}{'s' * (count > 1)}" for unit, count in counts.items() if count)
    seconds = max(tally.seconds for tally in tallies)
    return f"{done} in {seconds:.1f} s, {sum(counts.values()) / seconds:.1f} a second. " if done else ""
