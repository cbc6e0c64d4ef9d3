"""The data loaders, which stand in for detectron2's `build_detection_train_loader` and its test counterpart."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from detectron2.config import CfgNode
from detectron2.data import DatasetFromList, MapDataset
from detectron2.data.build import trivial_batch_collator, worker_init_reset_seed
from detectron2.utils import comm
from torch.utils.data import DataLoader

from ..errors import UserError
from .catalog import get_records, require_photos
from .combining import get_train_records
from .mapper import HoiMapper, map_for_testing
from .records import Record
from .sampler import build_sampler

Sample = dict[str, Any]
Mapper = Callable[[Record], Sample]

# The samples of this many batches are sorted by their shapes together.
_BATCHES_SORTED = 8


def build_hoi_train_loader(
    cfg: CfgNode,
    *,
    records: list[Record] | None = None,
    mapper: Mapper | None = None,
    sampler: Iterable[int] | None = None,
) -> Iterator[list[Sample]]:
    """Build the training loader. Unlike detectron2's, it batches photos by their shapes, and holds none back.

    Args:
        cfg: the training config.
        records: what to train on. The default is `get_train_records(cfg)`.
        mapper: turns a record into the model's input. The default is `HoiMapper(cfg)`.
        sampler: yields indices into the records. The default is the one that DATALOADER.SAMPLER_TRAIN names.

    Returns:
        Endless batches of this process's share of SOLVER.IMS_PER_BATCH.

    Example:
        >>> from detectron2.data.samplers import TrainingSampler
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.data import build_hoi_train_loader
        >>> small = {"SOLVER.IMS_PER_BATCH": 2, "INPUT.MIN_SIZE_TRAIN": 342, "DATALOADER.NUM_WORKERS": 0}
        >>> cfg = get_config("V-COCO/uniondet_R_50_FPN", small)
        >>> records = [{"file_name": "demo/football.jpg", "image_id": 1, "annotations": [], "interactions": []}]
        >>> loader = build_hoi_train_loader(cfg, records=records, sampler=TrainingSampler(len(records)))
        >>> [tuple(sample["image"].shape) for sample in next(loader)]
        [(3, 342, 548), (3, 342, 548)]
    """
    if records is None:
        records = get_train_records(cfg)
    batch_size, remainder = divmod(cfg.SOLVER.IMS_PER_BATCH, comm.get_world_size())
    if remainder:
        raise UserError(f"SOLVER.IMS_PER_BATCH must be a multiple of the {comm.get_world_size()} workers")
    if sampler is None:
        sampler = build_sampler(cfg, records)
    if mapper is None:
        mapper = HoiMapper(cfg)
    samples = _SampleLoader(records, mapper, sampler, cfg.DATALOADER.NUM_WORKERS)
    # Sorting more than one round of the photos would put a photo's repeats into one batch.
    batches_in_a_round = max(1, len(records) // cfg.SOLVER.IMS_PER_BATCH)
    batches_sorted = min(_BATCHES_SORTED, batches_in_a_round) if cfg.DATALOADER.ASPECT_RATIO_GROUPING else 1
    return _batches(_endless(samples), batch_size, batches_sorted)


def build_hoi_test_loader(cfg: CfgNode, name: str, *, mapper: Mapper = map_for_testing) -> "_SampleLoader":
    """Build the loader for evaluation.

    Args:
        cfg: gives DATALOADER.NUM_WORKERS.
        name: the data set.
        mapper: turns a record into the model's input.

    Returns:
        This process's share of the photos, in batches of one. It has a length.

    Raises:
        UserError: if a photo is missing.

    Example:
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.data import VCOCO_VOCABULARY, build_hoi_test_loader, write_hoi_dataset
        >>> person = {"bbox": [70, 60, 458, 336], "category_id": 0}
        >>> record = {"file_name": "demo/football.jpg", "image_id": 1, "annotations": [person], "interactions": []}
        >>> write_hoi_dataset("held_out.json", VCOCO_VOCABULARY, [record], image_root="demo")
        >>> [batch[0]["image"].shape for batch in build_hoi_test_loader(get_config(), "held_out.json")]
        [torch.Size([3, 342, 548])]
    """
    records = get_records(name)
    require_photos(records)
    # detectron2's InferenceSampler fails when a worker is left without photos.
    share = range(comm.get_rank(), len(records), comm.get_world_size())
    return _SampleLoader(records, mapper, share, cfg.DATALOADER.NUM_WORKERS)


class _SampleLoader:
    """Maps records in worker processes, and yields them in batches of one.

    torch wraps a worker's exception in a long traceback. So a `UserError` comes back from the worker as a value, and
    is raised here with its one line.
    """

    def __init__(self, records: list[Record], mapper: Mapper, order: Iterable[int], workers: int) -> None:
        self._loader = DataLoader(
            MapDataset(DatasetFromList(records, copy=False), partial(_sample_or_error, mapper)),
            sampler=order,
            num_workers=workers,
            collate_fn=trivial_batch_collator,
            worker_init_fn=worker_init_reset_seed,
        )

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[Sample]]:
        for batch in self._loader:
            if isinstance(batch[0], UserError):
                raise batch[0]
            yield batch


def _sample_or_error(mapper: Mapper, record: Record) -> Sample | UserError:
    try:
        return mapper(record)
    except UserError as error:
        return error


def _endless(samples: _SampleLoader) -> Iterator[Sample]:
    """detectron2's samplers never end, but torch's end after an epoch, and are then started again."""
    while True:
        is_empty = True
        for (sample,) in samples:
            is_empty = False
            yield sample
        if is_empty:
            raise UserError("the training sampler yields no more indices")


def _batches(samples: Iterator[Sample], batch_size: int, batches_sorted: int) -> Iterator[list[Sample]]:
    """Take the samples of several batches at a time, and put those of like shape together, which saves padding.

    No sample waits for others of its size. So a photo of a rare size comes as often, and as soon, as any other.
    """
    while True:
        window = list(itertools.islice(samples, batch_size * batches_sorted))
        if batches_sorted == 1:
            yield window
            continue
        order = sorted(range(len(window)), key=lambda index: _shape_order(window[index]))
        batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
        # The batches follow their earliest samples, so their order is as random as the sampler's.
        for batch in sorted(batches, key=min):
            yield [window[index] for index in batch]


def _shape_order(sample: Sample) -> tuple[float, int]:
    _, height, width = sample["image"].shape
    return width / height, height
