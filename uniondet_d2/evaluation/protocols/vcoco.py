"""V-COCO's role AP and agent AP, as vsrl_eval.py in s-gupta/v-coco computes them.

Each detection goes to the person whom its person box overlaps most, before its action or its object is looked at.
Agent AP then asks whether that person does the action, and role AP also whether the object's box is right. Object
classes are never compared. AP is taken at all points.
"""

from typing import NamedTuple

import numpy as np

from ...data.dataset import HoiDataset
from ...data.pixels import shift_to_continuous
from ...data.vocabularies.vcoco import VCOCO_VOCABULARY
from ..average_precision import all_point_ap, build_curves
from ..matching import MIN_OVERLAP, best_matches, iou
from ..people import People
from ..results import APTable, Results
from ..triplets import Triplets

ROLE_NAMES = [f"{role.action}_{role.name}" for role in VCOCO_VOCABULARY.roles]
"""The 25 roles under the official script's names, such as "hit_instr"."""

# Papers leave out "point", which has very few instances.
_ROLE_NAMES_IN_PAPERS = [name for name in ROLE_NAMES if name != "point_instr"]


class _PersonAssignment(NamedTuple):
    """The person to whom each of N detections goes.

    Attributes:
        person: (N,) positions in `People`; -1 if the photo has nobody.
        is_match: (N,) whether the person box overlaps that person's enough.
        counted: (N,) False if that person's actions are unlabelled, however small the overlap is.
    """

    person: np.ndarray
    is_match: np.ndarray
    counted: np.ndarray


def score_vcoco(dataset: HoiDataset, detections: Triplets) -> Results:
    """Score detections as the official script does.

    The two scenarios of role AP differ where a person does an action whose object has no box. Scenario 1 then
    demands a detection without an object box, and scenario 2 accepts any.

    Args:
        dataset: a split of V-COCO.
        detections: in the data set's vocabulary. Rows with a role give role AP, and "agent" rows give agent AP.

    Returns:
        The tables "role_scenario1", "role_scenario2" and, if the detections allow it, "agent"; and their means.
    """
    truth = Triplets.from_records(dataset.records)
    people = People.from_records(dataset.records, dataset.vocabulary)
    # Where a photo's size is not known, nothing is clipped to it.
    photo_sizes = np.array([[record.get("width", np.inf), record.get("height", np.inf)] for record in dataset.records])
    assignment = _assign_people(detections, people, photo_sizes)

    # The extra last row is what the person index -1, for nobody, picks.
    does_action = np.zeros((len(people.boxes) + 1, len(VCOCO_VOCABULARY.actions)), bool)
    does_action[people.of_interactions, truth.actions] = True
    # Everyone who does an action is a positive of each of its roles, even if that role has no box.
    action_positives = does_action.sum(axis=0)
    role_positives = action_positives[VCOCO_VOCABULARY.role_actions]

    truth_has_role = truth.roles >= 0
    role_truth = truth[truth_has_role]
    results = Results("vcoco", dataset, detections, role_truth, role_truth.roles)

    # A person has at most one label for each role, so person and role together find a detection's only candidate.
    truth_row_of = np.full((len(does_action), len(ROLE_NAMES)), -1)
    truth_row_of[people.of_interactions[truth_has_role], role_truth.roles] = np.arange(len(role_truth))
    has_role = detections.roles >= 0
    candidates = np.where(assignment.is_match & has_role, truth_row_of[assignment.person, detections.roles], -1)
    for setting, matches in _match_objects(detections, candidates, role_truth, photo_sizes).items():
        curves = build_curves(detections, assignment.counted & has_role, detections.roles, matches, role_positives)
        results.add_table(setting, APTable(ROLE_NAMES, curves, all_point_ap))

    if _lacks_agent_rows(detections):
        results.notes.append('No agent AP: the detections have no "agent" rows for the actions with roles.')
    else:
        is_right = assignment.is_match & does_action[assignment.person, detections.actions]
        matches = np.where(is_right, assignment.person, -1)
        curves = build_curves(detections, assignment.counted & ~has_role, detections.actions, matches, action_positives)
        results.add_table("agent", APTable(VCOCO_VOCABULARY.actions, curves, all_point_ap))
        results.add_mean("AP_agent", "agent")

    results.add_mean("AP_role1", "role_scenario1", _ROLE_NAMES_IN_PAPERS)
    results.add_mean("AP_role2", "role_scenario2", _ROLE_NAMES_IN_PAPERS)
    results.add_mean("AP_role1_with_point", "role_scenario1")
    results.add_mean("AP_role2_with_point", "role_scenario2")
    return results


def _assign_people(detections: Triplets, people: People, photo_sizes: np.ndarray) -> _PersonAssignment:
    """Give each detection to the person in its photo, labelled or not, with the highest IoU; in a tie the first."""
    boxes = _official_boxes(detections.person_boxes)
    true_boxes = _official_true_boxes(people.boxes, photo_sizes[people.photos])

    def person_overlap(rows: np.ndarray, people_rows: np.ndarray) -> np.ndarray:
        return iou(boxes[rows], true_boxes[people_rows], inclusive=True)

    person, overlaps = best_matches(detections.photos, people.photos, person_overlap)
    # The index -1 picks the appended True: a detection in a photo without people counts, as a false positive.
    counted = np.append(people.labelled, True)[person]
    return _PersonAssignment(person, overlaps >= MIN_OVERLAP, counted)


def _match_objects(
    detections: Triplets, candidates: np.ndarray, truth: Triplets, photo_sizes: np.ndarray
) -> dict[str, np.ndarray]:
    """Give, for each scenario, the (N,) `candidates` with -1 in place of those whose object box does not fit."""
    rows = np.flatnonzero(candidates >= 0)
    detected = detections[rows]
    labelled = truth[candidates[rows]]
    boxes = _official_boxes(detected.object_boxes)
    true_boxes = _official_true_boxes(labelled.object_boxes, photo_sizes[labelled.photos])
    box_is_right = iou(boxes, true_boxes, inclusive=True) >= MIN_OVERLAP

    passes_by_scenario = {
        "role_scenario1": np.where(labelled.has_object, box_is_right, ~detected.has_object),
        "role_scenario2": np.where(labelled.has_object, box_is_right, True),
    }
    matches_by_scenario = {}
    for scenario, passes in passes_by_scenario.items():
        matches = candidates.copy()
        matches[rows[~passes]] = -1
        matches_by_scenario[scenario] = matches
    return matches_by_scenario


def _lacks_agent_rows(detections: Triplets) -> bool:
    """Say whether the actions that have roles were scored only in their roles, which would make agent AP mislead."""
    has_role = detections.roles >= 0
    agent_actions = detections.actions[~has_role]
    return bool(has_role.any() and not np.isin(agent_actions, VCOCO_VOCABULARY.role_actions).any())


def _official_boxes(boxes: np.ndarray) -> np.ndarray:
    """Convert (N, 4) continuous boxes to what the script computes with: 0-based inclusive, in float32."""
    return (boxes - shift_to_continuous(0)).astype(np.float32)


def _official_true_boxes(boxes: np.ndarray, photo_sizes: np.ndarray) -> np.ndarray:
    """Convert likewise, and clip to the (N, 2) widths and heights, as the script does with ground truth only."""
    last_pixels = np.tile(photo_sizes - 1, 2).astype(np.float32)
    return _official_boxes(boxes).clip(0, last_pixels)
