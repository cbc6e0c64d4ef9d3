"""The data loaders."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.data import DatasetFromList, MapDataset
from detectron2.data.build import trivial_batch_collator, worker_init_reset_seed
from detectron2.data.samplers import RepeatFactorTrainingSampler
from detectron2.utils import comm
from torch.utils.data import DataLoader, Sampler

from ..errors import UserError
from ..structures import Vocabulary
from .catalog import get_records, get_vocabulary, require_photos
from .mapper import HoiMapper, map_for_testing
from .records import Record

Sample = dict[str, Any]


def merged_records(names: Sequence[str], vocabulary: Vocabulary) -> list[Record]:
    """The records of several data sets, with their indices translated by name into `vocabulary`."""
    return [
        record for name in names for record in _translate(get_records(name), get_vocabulary(name), vocabulary, name)
    ]


def _translate(records: list[Record], source: Vocabulary, target: Vocabulary, name: str) -> list[Record]:
    if source.keys == target.keys:
        return records
    if set(source.keys["roles"]) != set(target.keys["roles"]) or set(source.keys["actions"]) != set(
        target.keys["actions"]
    ):
        raise UserError(f"{name} has other actions or roles than the model; sets that train together must share them")
    try:
        objects = [target.object_index(category) for category in source.objects]
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    actions = [target.action_index(action) for action in source.actions]
    roles = [*(target.role_index(role.action, role.name) for role in source.roles), -1]
    return [
        record
        | {
            "annotations": [box | {"category_id": objects[box["category_id"]]} for box in record["annotations"]],
            "interactions": [
                row | {"action": actions[row["action"]], "role": roles[row["role"]]} for row in record["interactions"]
            ],
        }
        for record in records
    ]


def repeat_factors(records: Sequence[Record], human_share: float, rare_threshold: float = 0.0) -> torch.Tensor:
    """How often each record occurs in an epoch, so that neither rare roles nor human labels drown.

    A role in a share f of the photos repeats them sqrt(`rare_threshold` / f) times, as in LVIS.
    """
    roles = [{row["role"] for row in record["interactions"]} - {-1} for record in records]
    counts = Counter(role for present in roles for role in present)
    rarest = torch.tensor([min((counts[role] for role in present), default=math.inf) for present in roles])
    factors = (rare_threshold * len(records) / rarest).sqrt().clamp(min=1)
    human = torch.tensor([not record.get("model_labelled") for record in records])
    needed = human_share / max(1 - human_share, 1e-3) * factors[~human].sum() / factors[human].sum().clamp(min=1)
    return torch.where(human, factors * needed.clamp(min=1), factors)


def build_train_loader(cfg: CfgNode, vocabulary: Vocabulary, mapper: HoiMapper | None = None) -> Iterable[list[Sample]]:
    records = merged_records(cfg.DATASETS.TRAIN, vocabulary)
    if cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS:
        records = [record for record in records if record["annotations"]]
    if not records:
        raise UserError("DATASETS.TRAIN has no labelled photos")
    require_photos(records)
    batch_size, spare = divmod(cfg.SOLVER.IMS_PER_BATCH, comm.get_world_size())
    if spare:
        raise UserError(f"SOLVER.IMS_PER_BATCH must be a multiple of the {comm.get_world_size()} workers")
    factors = repeat_factors(records, cfg.DATASETS.HUMAN_SHARE, cfg.DATALOADER.REPEAT_THRESHOLD)
    sampler = RepeatFactorTrainingSampler(factors)
    samples = _Samples(records, mapper or HoiMapper(cfg, vocabulary), sampler, cfg.DATALOADER.NUM_WORKERS)
    return _batches_by_size(samples, batch_size, cfg.MODEL.UNIONDET.SIZE_STEP)


def build_test_loader(cfg: CfgNode, name: str) -> Iterable[list[Sample]]:
    records = get_records(name)
    require_photos(records)
    # detectron2's InferenceSampler fails when a worker is left without photos.
    share = range(comm.get_rank(), len(records), comm.get_world_size())
    return _Samples(records, map_for_testing, share, cfg.DATALOADER.NUM_WORKERS)


class _Samples:
    """Batches of one. Bad input comes back from a worker as a value, since raising would bury it in a traceback."""

    def __init__(
        self, records: list[Record], mapper: Callable[[Record], Sample], order: Sampler | range, workers: int
    ) -> None:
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


def _sample_or_error(mapper: Callable[[Record], Sample], record: Record) -> Sample | UserError:
    try:
        return mapper(record)
    except UserError as error:
        return error


def _batches_by_size(samples: Iterable[list[Sample]], batch_size: int, size_step: int) -> Iterator[list[Sample]]:
    """Batches of one size where sizes come in steps, since DETR takes no padding; else of similar sizes."""
    step = size_step if size_step > 1 else 128
    waiting: dict[tuple[int, ...], list[Sample]] = defaultdict(list)
    for (sample,) in samples:
        size = tuple(-(-side // step) for side in sample["image"].shape[1:])
        waiting[size].append(sample)
        if len(waiting[size]) == batch_size:
            yield waiting.pop(size)
