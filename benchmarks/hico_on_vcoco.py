"""Score the HICO-DET model by V-COCO's role AP, on the roles for which HICO-DET has a verb.

    python benchmarks/hico_on_vcoco.py VCOCO_SPLIT [DETECTIONS.jsonl]

A row counts for each role that its verb and object stand for. HICO-DET has no class for some of a role's objects, and
none for a role without an object, so those positives cannot be found. A detections file of a V-COCO model, if one is
given, is scored on the same roles for comparison.
"""

import argparse

import numpy as np

from uniondet_d2 import Predictor, get_config
from uniondet_d2.data import VCOCO_VOCABULARY, load_dataset
from uniondet_d2.data.vocabularies.pairing import shared_classes
from uniondet_d2.evaluation import Results, score_file
from uniondet_d2.evaluation.protocols.vcoco import score_vcoco
from uniondet_d2.evaluation.triplets import TripletRow, Triplets


def print_role_ap(title: str, results: Results) -> None:
    """Print, under a `title`, the mean AP of the shared roles in both scenarios of the `results`."""
    roles = {role for indices in shared_classes().values() for role in indices}
    means = []
    for scenario in (1, 2):
        precisions = list(results.per_class[f"role_scenario{scenario}"].values())
        means.append(np.mean([precisions[role] for role in roles]))
    print(f"{title}: role AP {means[0]:.1f} / {means[1]:.1f} on {len(roles)} roles")


def main() -> None:
    """Run the model and print its figures."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", help="a split of V-COCO, such as vcoco_val")
    parser.add_argument("detections", nargs="?", help="a V-COCO model's detections on that split")
    args = parser.parse_args()

    dataset = load_dataset(args.dataset)
    predictor = Predictor(get_config("HICO-DET/uniondet_detr_R_50_siglip", {"MODEL.UNIONDET.SCORE_THRESH": 0}))
    predictor.model.predicts_from_cache = True
    roles_of_class = shared_classes()
    rows: list[TripletRow] = []
    for photo, output in enumerate(predictor.stream(record["file_name"] for record in dataset.records)):
        for row in output["interactions"].to_records():
            for role in roles_of_class.get((row["action"], row["object"]), ()):
                label = (VCOCO_VOCABULARY.role_actions[role], role, VCOCO_VOCABULARY.object_index(row["object"]))
                rows.append((photo, label, row["score"], row["person_box"], row["object_box"]))
    print_role_ap("HICO-DET model", score_vcoco(dataset, Triplets.from_rows(rows)))
    if args.detections:
        print_role_ap(args.detections, score_file(args.detections, dataset))


if __name__ == "__main__":
    main()
