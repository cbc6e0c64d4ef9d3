"""Combining several data sets into the one list of records that training reads."""

from collections.abc import Sequence

from detectron2.config import CfgNode

from ..errors import UserError
from ..structures import Vocabulary
from .catalog import get_vocabulary, load_dataset, require_photos, training_records, vocabulary_dataset
from .records import Record


def get_train_records(cfg: CfgNode) -> list[Record]:
    """Read the records of DATASETS.TRAIN, like detectron2's `get_detection_dataset_dicts`.

    Args:
        cfg: the training config.

    Returns:
        The records that a sampler's indices refer to, all in the model's vocabulary. Photos without boxes are left
        out if DATALOADER.FILTER_EMPTY_ANNOTATIONS is set.

    Raises:
        UserError: if no record is left, or a photo is missing.

    Example:
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.data import VCOCO_VOCABULARY, get_train_records, write_hoi_dataset
        >>> person = {"bbox": [70, 60, 458, 336], "category_id": 0}
        >>> record = {"file_name": "demo/football.jpg", "image_id": 1, "annotations": [person], "interactions": []}
        >>> write_hoi_dataset("train.json", VCOCO_VOCABULARY, [record], image_root="demo")
        >>> len(get_train_records(get_config(overrides={"DATASETS.TRAIN": "train.json"})))
        1
    """
    records = merged_records(cfg.DATASETS.TRAIN, get_vocabulary(vocabulary_dataset(cfg)))
    if cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS:
        records = [record for record in records if record["annotations"]]
    if not records:
        raise UserError("DATASETS.TRAIN has no labelled photos")
    require_photos(records)
    return records


def merged_records(names: Sequence[str], vocabulary: Vocabulary) -> list[Record]:
    """Read several data sets as one.

    Args:
        names: the data sets. Each may list its objects, actions and roles in an order of its own.
        vocabulary: what the indices in the result refer to.

    Returns:
        The records of all the sets, in order.

    Raises:
        UserError: if a set has other actions or roles than `vocabulary`, or an object class that it lacks.
    """
    return [record for name in names for record in _translated_records(name, vocabulary)]


def _translated_records(name: str, target: Vocabulary) -> list[Record]:
    """One set's records, with each index replaced by that of the same name in `target`."""
    dataset = load_dataset(name)
    records = training_records(dataset)
    source = dataset.vocabulary
    if source.keys == target.keys:
        return records
    if any(set(source.keys[kind]) != set(target.keys[kind]) for kind in ("actions", "roles")):
        raise UserError(f"{name} has other actions or roles than the model; sets that train together must share them")
    try:
        objects = [target.object_index(category) for category in source.objects]
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    actions = [target.action_index(action) for action in source.actions]
    roles = [target.role_index(role.action, role.name) for role in source.roles]
    roles.append(-1)  # As the last entry, it keeps role -1, the person's own action, at -1.

    translated = []
    for record in records:
        annotations = [box | {"category_id": objects[box["category_id"]]} for box in record["annotations"]]
        rows = [row | {"action": actions[row["action"]], "role": roles[row["role"]]} for row in record["interactions"]]
        translated.append(record | {"annotations": annotations, "interactions": rows})
    return translated
