"""The metrics by name."""

from collections.abc import Callable

from ...data.benchmarks.vcoco import VCOCO_VOCABULARY
from ...data.dataset import HoiDataset
from ...errors import UserError
from ..results import Results
from ..triplets import Triplets
from .triplet import score_triplets
from .vcoco import score_vcoco

PROTOCOLS: dict[str, Callable[[HoiDataset, Triplets], Results]] = {"vcoco": score_vcoco, "triplet": score_triplets}


def choose_protocol(dataset: HoiDataset, protocol: str | None = None) -> str:
    return protocol or dataset.protocol
