"""The order in which training sees the records."""

import math
from collections import Counter
from collections.abc import Sequence

import torch
from detectron2.config import CfgNode
from detectron2.data.samplers import RepeatFactorTrainingSampler
from detectron2.utils.registry import Registry
from torch.utils.data import Sampler

from ..registries import build_part
from .records import Record

SAMPLER_REGISTRY = Registry("TRAINING_SAMPLER")
SAMPLER_REGISTRY.__doc__ = """Samplers for DATALOADER.SAMPLER_TRAIN, built with (cfg, records).

A sampler yields indices into the records. With several processes, each has one and must yield its own share, as
detectron2's samplers do. One that comes to an end is started again.
"""

# Both of detectron2's names mean the sampler below, which is a plain shuffle when no photo needs repeating.
_STOCK_NAMES = ("TrainingSampler", "RepeatFactorTrainingSampler")


def build_sampler(cfg: CfgNode, records: Sequence[Record]) -> Sampler:
    """Build the sampler that DATALOADER.SAMPLER_TRAIN names.

    Args:
        cfg: the training config.
        records: what the sampler's indices refer to.

    Returns:
        This process's sampler.
    """
    name = cfg.DATALOADER.SAMPLER_TRAIN
    if name in _STOCK_NAMES:
        return balanced_sampler(cfg, records)
    return build_part(SAMPLER_REGISTRY, name, cfg, records)


@SAMPLER_REGISTRY.register()
def balanced_sampler(cfg: CfgNode, records: Sequence[Record]) -> Sampler:
    """Shuffle the records, and repeat those with rare roles or with scarce human labels.

    Args:
        cfg: gives DATASETS.HUMAN_SHARE and DATALOADER.REPEAT_THRESHOLD.
        records: what the indices refer to.

    Returns:
        An endless sampler.
    """
    factors = repeat_factors(records, cfg.DATASETS.HUMAN_SHARE, cfg.DATALOADER.REPEAT_THRESHOLD)
    return RepeatFactorTrainingSampler(factors)


def repeat_factors(records: Sequence[Record], human_share: float, rare_threshold: float = 0.0) -> torch.Tensor:
    """Work out how often each record occurs in an epoch.

    Args:
        records: the training records.
        human_share: records with human labels are repeated until they make up this share of an epoch.
        rare_threshold: a role that occurs in a share f of the photos repeats them sqrt(`rare_threshold` / f)
            times, as in LVIS.

    Returns:
        One factor for each record, of at least 1.
    """
    roles_in_photo = [{row["role"] for row in record["interactions"]} - {-1} for record in records]
    photos_with_role = Counter(role for roles in roles_in_photo for role in roles)
    rarest_counts = [min((photos_with_role[role] for role in roles), default=math.inf) for roles in roles_in_photo]
    factors = (rare_threshold * len(records) / torch.tensor(rarest_counts)).sqrt().clamp(min=1)

    is_human = torch.tensor([not record.get("model_labelled") for record in records])
    wanted_ratio = human_share / max(1 - human_share, 1e-3)
    human_factor = wanted_ratio * factors[~is_human].sum() / factors[is_human].sum().clamp(min=1)
    return torch.where(is_human, factors * human_factor.clamp(min=1), factors)
