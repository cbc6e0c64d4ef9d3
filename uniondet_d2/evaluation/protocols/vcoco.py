"""V-COCO's agent AP and role AP, as s-gupta/v-coco's vsrl_eval.py computes them."""

import numpy as np

from ...data.dataset import HoiDataset
from ...data.vocabularies.vcoco import VCOCO_VOCABULARY
from ..matching import MIN_OVERLAP, all_point_ap, best_matches, iou, rank
from ..results import Results, Table
from ..triplets import People, Triplets

ROLE_NAMES = [f"{role.action}_{role.name}" for role in VCOCO_VOCABULARY.roles]


def score_vcoco(dataset: HoiDataset, found: Triplets) -> Results:
    truth = Triplets.from_records(dataset.records)
    people = People.from_records(dataset.records, dataset.vocabulary)
    sizes = np.array([[record.get("width", np.inf), record.get("height", np.inf)] for record in dataset.records])
    person, close, counted = _pick_people(found, people, sizes)

    does = np.zeros((len(people.boxes) + 1, len(VCOCO_VOCABULARY.actions)), bool)  # The last row is for nobody.
    does[people.of_labels, truth.actions] = True
    positives = does.sum(axis=0)

    in_role = truth.roles >= 0
    results = Results("vcoco", dataset, found, truth[in_role], truth.roles[in_role])
    labels = np.full((len(does), len(ROLE_NAMES)), -1)
    labels[people.of_labels[in_role], results.truth_classes] = np.arange(len(results.truth))
    targets = np.where(close & (found.roles >= 0), labels[person, found.roles], -1)
    for scenario, passing in enumerate(_passing_roles(found, targets, results.truth, sizes), start=1):
        role_positives = positives[VCOCO_VOCABULARY.role_actions]
        curves = rank(found, counted & (found.roles >= 0), found.roles, passing, role_positives)
        results.add_table(f"role_scenario{scenario}", Table(ROLE_NAMES, curves, all_point_ap))

    own = found.roles < 0
    if (found.roles >= 0).any() and not np.isin(found.actions[own], VCOCO_VOCABULARY.role_actions).any():
        results.notes.append('No agent AP: the detections have no "agent" rows for the actions with roles.')
    else:
        agents = np.where(close & does[person, found.actions], person, -1)
        curves = rank(found, counted & own, found.actions, agents, positives)
        results.add_table("agent", Table(VCOCO_VOCABULARY.actions, curves, all_point_ap))
        results.add_mean("AP_agent", "agent")
    for suffix, names in (("", [name for name in ROLE_NAMES if name != "point_instr"]), ("_with_point", ROLE_NAMES)):
        for scenario in (1, 2):
            results.add_mean(f"AP_role{scenario}{suffix}", f"role_scenario{scenario}", names)
    return results


def _pick_people(found: Triplets, people: People, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each detection's nearest person, whether it is near enough, and whether the detection counts.

    It does not if that person is unannotated, however far away.
    """
    boxes, true_boxes = _inclusive(found.person_boxes), _clipped(people.boxes, sizes[people.photos])
    person, overlaps = best_matches(
        found.photos, people.photos, lambda a, b: iou(boxes[a], true_boxes[b], inclusive=True)
    )
    return person, overlaps >= MIN_OVERLAP, np.append(people.labelled, True)[person]


def _passing_roles(found: Triplets, targets: np.ndarray, truth: Triplets, sizes: np.ndarray) -> list[np.ndarray]:
    """`targets` with -1 where the role box fails, for each scenario. They differ where the truth has no box."""
    rows = np.flatnonzero(targets >= 0)
    guess, label = found[rows], truth[targets[rows]]
    overlaps = iou(_inclusive(guess.object_boxes), _clipped(label.object_boxes, sizes[label.photos]), inclusive=True)
    scenarios = []
    for passes_unseen in (~guess.has_object, True):
        passing = targets.copy()
        passing[rows[~np.where(label.has_object, overlaps >= MIN_OVERLAP, passes_unseen)]] = -1
        scenarios.append(passing)
    return scenarios


def _inclusive(boxes: np.ndarray) -> np.ndarray:
    return (boxes - (0, 0, 1, 1)).astype(np.float32)


def _clipped(boxes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return _inclusive(boxes).clip(0, np.tile(sizes - 1, 2).astype(np.float32))
