"""A plain triplet mAP for any data set: all-point AP for each (action, role, object class) that has labels."""

import numpy as np

from ...data.dataset import MIN_LABEL_SCORE, HoiDataset
from ...errors import UserError
from ...structures import Vocabulary
from ..matching import all_point_ap, match_pairs, overlaps_any, rank
from ..results import Results, Table
from ..triplets import People, Triplets


def score_triplets(dataset: HoiDataset, found: Triplets) -> Results:
    vocabulary = dataset.vocabulary
    labels = Triplets.from_records(dataset.records)
    labels = labels[labels.scores >= MIN_LABEL_SCORE]
    role_unknown = (labels.roles < 0) & ~np.isin(labels.actions, vocabulary.objectless_actions)
    truth = labels[~role_unknown]
    if not len(truth):
        raise UserError(f"{dataset.files[0]} has no interactions to score against")
    keys, firsts, truth_classes = np.unique(truth.label_keys, return_index=True, return_inverse=True)
    classes = np.searchsorted(keys, found.label_keys).clip(max=len(keys) - 1)
    in_class = keys[classes] == found.label_keys
    targets = match_pairs(found, classes, truth, truth_classes)

    excused = (targets < 0) & _on_unlabelled(dataset, found, labels[role_unknown], truth)
    curves = rank(found, in_class & ~excused, classes, targets, np.bincount(truth_classes))
    results = Results("triplet", dataset, found, truth, truth_classes)
    results.add_table("triplet", Table(_class_names(truth[firsts], vocabulary), curves, all_point_ap))
    results.add_mean("mAP", "triplet")
    if any(record.get("model_labelled") for record in dataset.records):
        results.notes.append("The photos are model-labelled, so this measures agreement with that model.")
    if dataset.caveat:
        results.notes.append(f"This is not the official metric: {dataset.caveat}.")
    return results


def _class_names(examples: Triplets, vocabulary: Vocabulary) -> list[str]:
    names = []
    for row, role in zip(examples.with_names(vocabulary), examples.roles, strict=True):
        named_role = f"({row['role']})" if role >= 0 and "role" in row else None
        names.append(" ".join(filter(None, [row["action"], named_role, row.get("object")])))
    # The action "ride horse" and the action "ride" with a horse must not share a name.
    return names if len(set(names)) == len(names) else [f"{name} #{n}" for n, name in enumerate(names, start=1)]


def _on_unlabelled(dataset: HoiDataset, found: Triplets, role_unknown: Triplets, truth: Triplets) -> np.ndarray:
    """Whether a detection is on a person whose actions are unlabelled, or who has its action with no role labelled."""

    def acts_in(labels: Triplets) -> np.ndarray:
        keys, label_keys = (rows.photos << 32 | rows.actions for rows in (found, labels))
        return overlaps_any(keys, found.person_boxes, label_keys, labels.person_boxes)

    people = People.from_records(dataset.records, dataset.vocabulary)
    unlabelled = ~people.labelled
    on_unlabelled = overlaps_any(found.photos, found.person_boxes, people.photos[unlabelled], people.boxes[unlabelled])
    return on_unlabelled | (acts_in(role_unknown) & ~acts_in(truth)) if len(role_unknown) else on_unlabelled
