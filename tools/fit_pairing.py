"""Fit the weights that typed actions and the HICO-DET model share.

The pairing prior is fitted on HICO-DET's training labels, which need no photos. The three weights that mix it with
SigLIP's evidence are fitted on V-COCO's training photos, so that the scores are probabilities there.
"""

import argparse
from pathlib import Path

import torch
from detectron2.modeling import build_model
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from uniondet_d2 import get_config
from uniondet_d2.config.loading import ONE_PASS_CONFIG
from uniondet_d2.data import VCOCO_VOCABULARY, get_records
from uniondet_d2.data.vocabularies.pairing import ANY_VERB, PAIRING_VOCABULARY, shared_classes, with_any_verb
from uniondet_d2.inference.loading import load_model
from uniondet_d2.modeling import UnionDet
from uniondet_d2.modeling.appearance.evidence import PhraseEvidence
from uniondet_d2.modeling.appearance.phrases import Phrase
from uniondet_d2.modeling.appearance.sentences import SentenceEncoder
from uniondet_d2.modeling.scoring.siglip.phrase_scorer import mix_terms
from uniondet_d2.outputs import atomic_path
from uniondet_d2.structures.tensors import take
from uniondet_d2.training.layout_prior import fit_layout_prior
from uniondet_d2.training.seen_people import SeenPeople, seen_people

PRIOR_STEPS = 4000
# The feature cache has V-COCO's photos at this size already.
TRAINING_SIZE = {"MODEL.UNIONDET.SHORT_EDGE": 512, "INPUT.MAX_SIZE_TEST": 896, "MODEL.UNIONDET.SIGLIP.MIN_SIZE": 48}


@torch.no_grad()
def fit_mix(model: UnionDet, sentence_encoder: SentenceEncoder, dataset: str) -> Tensor:
    """Fit the weights of `mix_terms` by logistic regression.

    Args:
        model: the HICO-DET model, with its prior fitted.
        sentence_encoder: its SigLIP's.
        dataset: a split of V-COCO that has photos.

    Returns:
        `PhraseScorer.mix`. Its row for HICO-DET comes from the classes that both data sets have. The other row comes
        from the same classes as if their verbs were unknown, and from V-COCO's actions without their objects.
    """
    classes = shared_classes()
    phrases = [*(Phrase(*names) for names in classes), *map(Phrase, VCOCO_VOCABULARY.actions)]
    evidence_of = PhraseEvidence(phrases, sentence_encoder, listed_compete=False)
    objects = torch.tensor([PAIRING_VOCABULARY.object_index(name) for _, name in classes])
    own_verbs = [PAIRING_VOCABULARY.role_index(verb) for verb, _ in classes]
    any_verbs = [PAIRING_VOCABULARY.role_index(ANY_VERB)] * len(classes)

    terms: dict[str, list[Tensor]] = {"own": [], "any": [], "alone": []}
    pair_labels = []
    action_labels = []
    for seen in seen_people(model, get_records(dataset), VCOCO_VOCABULARY):
        pair_evidence, action_evidence = evidence_of(seen.embeddings[0]).tensor_split([len(classes)], dim=1)
        pairing = model.network.scorer.pairing(seen.detections, seen.people)[0]
        has_class = seen.detections.classes[0, :, None] == objects
        for kind, verbs in [("own", own_verbs), ("any", any_verbs)]:
            best_pairing = (pairing[..., verbs] * has_class).amax(1)
            terms[kind].append(mix_terms(pair_evidence, best_pairing, torch.tensor(True)).flatten(0, 1))
        no_pairing = torch.zeros_like(action_evidence)
        terms["alone"].append(mix_terms(action_evidence, no_pairing, torch.tensor(False)).flatten(0, 1))
        pair_labels.append(_class_labels(seen, objects, list(classes.values())).flatten())
        action_labels.append(take(seen.truth.actions, seen.true_people).flatten())
    other_verbs = _regress([*terms["any"], *terms["alone"]], [*pair_labels, *action_labels])
    return torch.stack([other_verbs, _regress(terms["own"], pair_labels)])


def _class_labels(seen: SeenPeople, objects: Tensor, roles_of_class: list[list[int]]) -> Tensor:
    """(P, classes) whether a person has any of a class's roles with a true box of its object."""
    true_boxes = torch.arange(seen.truth.boxes.shape[1])[None]
    roles = seen.truth.pair_targets(seen.true_people, true_boxes)[0, :, :-1]
    by_class = torch.stack([roles[..., indices].amax(-1) for indices in roles_of_class], dim=-1)
    return (by_class * (seen.truth.classes[0, :, None] == objects)).amax(1)


def _regress(terms: list[Tensor], labels: list[Tensor]) -> Tensor:
    regression = LogisticRegression(fit_intercept=False).fit(torch.cat(terms).numpy(), torch.cat(labels).numpy())
    return torch.from_numpy(regression.coef_[0])


def main(target: Path) -> None:
    """Write the checkpoint to `target`."""
    torch.manual_seed(0)
    cfg = get_config("HICO-DET/uniondet_detr_R_50_siglip", {"MODEL.DEVICE": "cpu", **TRAINING_SIZE})
    model = build_model(cfg).eval()
    scorer = model.network.scorer
    records = [with_any_verb(record) for record in get_records("hico_det_train")]
    fit_layout_prior(scorer.prior, records, PAIRING_VOCABULARY, PRIOR_STEPS)
    # Whether a box is a person does not depend on the actions, so the V-COCO model's check serves here too.
    scorer.person_check.load_state_dict(
        load_model(get_config(ONE_PASS_CONFIG)).network.scorer.person_check.state_dict()
    )
    scorer.mix.data.copy_(fit_mix(model, SentenceEncoder(cfg), "vcoco_minitrain"))
    print(f"The weights of the evidence, the pairing and the bias:\n{scorer.mix.data}")
    with atomic_path(target) as partial:
        torch.save({"model": model.state_dict()}, partial)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path)
    main(parser.parse_args().target)
