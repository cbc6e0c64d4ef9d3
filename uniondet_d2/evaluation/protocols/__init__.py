"""The metrics, by name. A protocol is a function from a data set and its detections to `Results`.

- vcoco.py: V-COCO's role AP and agent AP.
- hico.py: HICO-DET's mAP, both the official one and QPIC's variant.
- triplet.py: a plain mAP for any other data set.
"""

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
"""The scoring function behind each name that `--protocol` takes."""

HICO_PROTOCOLS = ("hico", "hico-qpic")
"""The protocols that score HICO-DET's 600 classes."""

_REQUIRED_VOCABULARIES = {"hico": HICO_VOCABULARY, "hico-qpic": HICO_VOCABULARY, "vcoco": VCOCO_VOCABULARY}


def choose_protocol(dataset: HoiDataset, protocol: str | None = None) -> str:
    """Decide which protocol scores a data set, and check that it can.

    Args:
        dataset: the ground truth.
        protocol: the name that the user asked for; by default the data set's own.

    Returns:
        A key of `PROTOCOLS`.

    Raises:
        UserError: if the name is unknown, or the data set has no photos, has other classes than the protocol, or
            comes from a file that lacks what the official metric needs.
    """
    protocol = protocol or dataset.protocol
    file = dataset.files[0]
    if not dataset.records:
        raise UserError(f"{file} has no photos to score")
    if protocol is None or (dataset.caveat and protocol != "triplet"):
        raise UserError(f"{file} cannot give the official metric: {dataset.caveat}; use the official files")
    if protocol not in PROTOCOLS:
        raise UserError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
    required_vocabulary = _REQUIRED_VOCABULARIES.get(protocol)
    if required_vocabulary is not None and required_vocabulary.keys != dataset.vocabulary.keys:
        raise UserError(f"the protocol {protocol} needs the classes of its public data set, and {file} has others")
    return protocol


def compares_object_classes(protocol: str) -> bool:
    """Say whether detections need the class of their object.

    Args:
        protocol: a key of `PROTOCOLS`.

    Returns:
        False for V-COCO, which looks only at the object's box.
    """
    return protocol != "vcoco"
