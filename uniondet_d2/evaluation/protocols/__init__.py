"""The metrics by name."""

from collections.abc import Callable

from ...data.dataset import HoiDataset
from ...data.vocabularies.hico import HICO_VOCABULARY
from ...data.vocabularies.vcoco import VCOCO_VOCABULARY
from ...errors import UserError
from ..results import Results
from ..triplets import Triplets
from .hico import score_hico, score_hico_as_qpic
from .triplet import score_triplets
from .vcoco import score_vcoco

PROTOCOLS: dict[str, Callable[[HoiDataset, Triplets], Results]] = {
    "hico": score_hico,
    "hico-qpic": score_hico_as_qpic,
    "vcoco": score_vcoco,
    "triplet": score_triplets,
}
_VOCABULARIES = {"hico": HICO_VOCABULARY, "hico-qpic": HICO_VOCABULARY, "vcoco": VCOCO_VOCABULARY}


def choose_protocol(dataset: HoiDataset, protocol: str | None = None) -> str:
    """The data set's own protocol, or the one asked for if it can score this data set."""
    protocol, file = protocol or dataset.protocol, dataset.files[0]
    if not dataset.records:
        raise UserError(f"{file} has no photos to score")
    if protocol is None or (dataset.caveat and protocol != "triplet"):
        raise UserError(f"{file} cannot give the official metric: {dataset.caveat}; use the official files")
    if protocol not in PROTOCOLS:
        raise UserError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
    if _VOCABULARIES.get(protocol, dataset.vocabulary).keys != dataset.vocabulary.keys:
        raise UserError(f"the protocol {protocol} needs its benchmark's classes, and {file} has others")
    return protocol
