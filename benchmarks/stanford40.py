"""Score the shipped models on Stanford 40, whose photos are from outside COCO; see docs/model-card.md.

    python -m benchmarks.stanford40 [default] [one-pass] [hico] [typed] [--split train]

A photo has one labelled person and one action. Its score for an action is that of the best row whose person overlaps
the labelled one by an IoU of 0.5. A class's AP is over the photos of all 40 classes. The models share the feature
cache, so each photo goes through DETR and SigLIP once for each input size.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from sklearn.metrics import average_precision_score
from torchvision.ops import box_iou

from tools.stanford40 import CLASSES_OF_VERB, read_split
from uniondet_d2 import Interactions, get_config
from uniondet_d2.config.loading import ONE_PASS_CONFIG
from uniondet_d2.data.photos import read_photo
from uniondet_d2.inference.loading import load_model
from uniondet_d2.modeling import PhraseScorer, UnionDet
from uniondet_d2.modeling.appearance.sentences import SentenceEncoder
from uniondet_d2.modeling.network import HoiNetwork
from uniondet_d2.progress import progress_bar
from uniondet_d2.structures.input_size import resize_image
from uniondet_d2.structures.network_output import NetworkOutput, to_result
from uniondet_d2.structures.tensors import take
from uniondet_d2.structures.typed_actions import typed_vocabulary

MIN_PERSON_IOU = 0.5

# The classes' own names, in the form in which actions are typed.
TYPED_CLASSES = {
    "applauding": "applaud",
    "blowing_bubbles": "blow: bubbles",
    "brushing_teeth": "brush: teeth",
    "cleaning_the_floor": "clean: floor",
    "climbing": "climb",
    "cooking": "cook",
    "cutting_trees": "cut: tree",
    "cutting_vegetables": "cut: vegetables",
    "drinking": "drink",
    "feeding_a_horse": "feed: horse",
    "fishing": "fish",
    "fixing_a_bike": "fix: bike",
    "fixing_a_car": "fix: car",
    "gardening": "garden",
    "holding_an_umbrella": "hold: umbrella",
    "jumping": "jump",
    "looking_through_a_microscope": "look through: microscope",
    "looking_through_a_telescope": "look through: telescope",
    "phoning": "talk on: phone",
    "playing_guitar": "play: guitar",
    "playing_violin": "play: violin",
    "pouring_liquid": "pour: liquid",
    "pushing_a_cart": "push: cart",
    "reading": "read",
    "riding_a_bike": "ride: bike",
    "riding_a_horse": "ride: horse",
    "rowing_a_boat": "row: boat",
    "running": "run",
    "shooting_an_arrow": "shoot: arrow",
    "smoking": "smoke",
    "taking_photos": "take: photo",
    "texting_message": "text",
    "throwing_frisby": "throw: frisbee",
    "using_a_computer": "use: computer",
    "walking_the_dog": "walk: dog",
    "washing_dishes": "wash: dishes",
    "watching_TV": "watch: tv",
    "waving_hands": "wave",
    "writing_on_a_board": "write on: board",
    "writing_on_a_book": "write on: book",
}
HICO_CLASSES = {
    "brushing_teeth": "brush_with: toothbrush",
    "feeding_a_horse": "feed: horse",
    "fixing_a_bike": "repair: bicycle",
    "holding_an_umbrella": "hold: umbrella",
    "phoning": "talk_on: cell_phone",
    "reading": "read: book",
    "riding_a_bike": "ride: bicycle",
    "riding_a_horse": "ride: horse",
    "rowing_a_boat": "row: boat",
    "texting_message": "text_on: cell_phone",
    "throwing_frisby": "throw: frisbee",
    "walking_the_dog": "walk: dog",
    "watching_TV": "watch: tv",
}
# Actions that the layout suggests, with the classes of which they are false.
FALSE_CLAIMS = {"ride": ("fixing_a_bike", "feeding_a_horse"), "eat": ("cooking", "washing_dishes")}

Entry = dict[str, Any]


def best_scores(found: Interactions, person_box: Sequence[float], claims: Sequence[str]) -> list[float]:
    """Find the labelled person's best row for each claim.

    Args:
        found: a model's output for the photo.
        person_box: the labelled person.
        claims: each is an action, which may be followed by a colon and the object that the row must name.

    Returns:
        The scores; 0 where there is no such row.
    """
    rows = found[box_iou(found.person_boxes.tensor, torch.tensor([person_box]).float())[:, 0] >= MIN_PERSON_IOU]
    scores = []
    for claim in claims:
        action, _, name = claim.partition(":")
        fits = rows.actions == found.vocabulary.action_index(action)
        if name:
            fits &= rows.object_classes == found.vocabulary.object_index(name)
        scores.append(max(rows.scores[fits].tolist(), default=0.0))
    return scores


def cached_model(cfg: CfgNode) -> UnionDet:
    """Return the model of `cfg`, set to give all of its rows and to go through the feature cache."""
    model = load_model(cfg)
    model.score_thresh = 0.0
    model.predicts_from_cache = True
    return model


def model_inputs(entries: Sequence[Entry]) -> Iterator[list[dict[str, Any]]]:
    """Yield a batch of one photo for each of the `entries`."""
    with progress_bar("Scoring", len(entries), "photo") as progress:
        for entry in entries:
            yield [{"image": torch.from_numpy(read_photo(entry["file_name"])).permute(2, 0, 1)}]
            progress.update()


def score_photos(cfg: CfgNode, entries: Sequence[Entry], claims: Sequence[str]) -> np.ndarray:
    """Return `best_scores` of the `claims` for all `entries`, by the model of `cfg`, as (photos, claims)."""
    model = cached_model(cfg)
    outputs = (model(batch)[0]["interactions"] for batch in model_inputs(entries))
    return np.array([best_scores(found, e["person_box"], claims) for found, e in zip(outputs, entries, strict=True)])


def report(title: str, scores: np.ndarray, truth: np.ndarray, names: Sequence[str], cfg: CfgNode) -> None:
    """Print the AP, and the recall and the false alarms at the default threshold.

    Args:
        title: what was scored.
        scores: (photos, classes).
        truth: (photos, classes) bool.
        names: of the classes.
        cfg: gives the threshold.
    """
    shown = scores >= cfg.MODEL.UNIONDET.SCORE_THRESH
    precisions = 100 * average_precision_score(truth, scores, average=None)
    recalls = (shown & truth).sum(0) / truth.sum(0)
    false_alarms = (shown & ~truth).sum(0) / (~truth).sum(0)
    print(f"{title}: AP {precisions.mean():.1f}, recall {recalls.mean():.1%}, false alarms {false_alarms.mean():.2%}")
    print(f"  Most false alarms: {names[false_alarms.argmax()]}, {false_alarms.max():.2%}")
    print("  Lowest AP:", ", ".join(f"{names[index]} {precisions[index]:.0f}" for index in precisions.argsort()[:5]))


def is_among(entries: Sequence[Entry], groups: Sequence[Sequence[str]]) -> np.ndarray:
    """Return whether the class of each of the `entries` is in each of the `groups`, as (photos, groups)."""
    return np.array([[entry["action"] in group for group in groups] for entry in entries])


def score_vcoco_model(config: str | None, entries: Sequence[Entry], overrides: Sequence[str]) -> None:
    """Score the V-COCO model of a `config`, with these `overrides`, on the nine verbs and the false claims."""
    cfg = get_config(config, overrides)
    verbs = list(CLASSES_OF_VERB)
    scores, claim_scores = np.hsplit(score_photos(cfg, entries, [*verbs, *FALSE_CLAIMS]), [len(verbs)])
    report(
        f"{config or 'Default model'}, nine verbs", scores, is_among(entries, [*CLASSES_OF_VERB.values()]), verbs, cfg
    )
    for column, (verb, classes) in enumerate(FALSE_CLAIMS.items()):
        shown = claim_scores[is_among(entries, [classes])[:, 0], column] >= cfg.MODEL.UNIONDET.SCORE_THRESH
        print(f"  Shown to {verb} while {' or '.join(classes)}: {shown.sum()} of {len(shown)}")


def score_hico_model(entries: Sequence[Entry], overrides: Sequence[str]) -> None:
    """Score the HICO-DET model, with these `overrides`, on the thirteen classes that the `entries` share with it."""
    cfg = get_config("HICO-DET/uniondet_detr_R_50_siglip", overrides)
    claims = list(HICO_CLASSES.values())
    truth = is_among(entries, [[name] for name in HICO_CLASSES])
    report("HICO-DET model, thirteen classes", score_photos(cfg, entries, claims), truth, claims, cfg)


@torch.no_grad()
def score_typed_actions(entries: Sequence[Entry], overrides: Sequence[str]) -> None:
    """Score the 40 classes of the `entries` as typed actions, with these `overrides`: all together, and each alone."""
    claims = list(TYPED_CLASSES.values())
    cfg = get_config(overrides=overrides, actions=claims)
    truth = is_among(entries, [[name] for name in TYPED_CLASSES])
    report("Typed, all 40 together", score_photos(cfg, entries, claims), truth, claims, cfg)

    model = cached_model(cfg)
    runs = [_alone(model, SentenceEncoder(cfg), claim) for claim in claims]
    scores = []
    for batch, entry in zip(model_inputs(entries), entries, strict=True):
        inputs = _scorer_inputs(model, batch)
        scores.append([run(inputs, entry["person_box"]) for run in runs])
    report("Typed, each alone", np.array(scores), truth, claims, cfg)


def _scorer_inputs(model: UnionDet, batch: list[dict[str, Any]]) -> tuple[Any, ...]:
    """What does not depend on the typed actions: the detections, what SigLIP saw, and the factor on the boxes."""
    height, width = batch[0]["image"].shape[1:]
    images = [resize_image(batch[0]["image"], model.input_size(height, width))]
    sizes = model.sizes_of(images)
    network = model.network
    detections = network.detector.detect(model.runtime.frozen_features(images), sizes)
    _, people = network.best_people(detections)
    look = model.runtime.cached_look(images, sizes)
    assert look is not None
    appearance = look(take(detections.boxes, people), network.scorer.person_check.confidences(detections, people))
    return detections, appearance, (height, width), (sizes.new_tensor([width, height]) / sizes[0]).repeat(2)


def _alone(model: UnionDet, encoder: SentenceEncoder, claim: str) -> Callable[[tuple[Any, ...], list[float]], float]:
    """The model as it is with only this action typed. It shares DETR and SigLIP, as 40 whole models would be slow."""
    vocabulary = typed_vocabulary([claim])
    shared = model.network
    scorer = PhraseScorer(vocabulary=vocabulary, person_encoder=shared.person_encoder, sentence_encoder=encoder)
    scorer.load_state_dict(shared.scorer.state_dict())
    network = HoiNetwork(
        vocabulary=vocabulary,
        detector=shared.detector,
        head=None,
        scorer=scorer.to(model.device),
        max_people=shared.max_people,
        objects_per_role=shared.objects_per_role,
        max_interactions=shared.max_interactions,
    )

    def run(inputs: tuple[Any, ...], person_box: list[float]) -> float:
        detections, appearance, size, scale = inputs
        output = network.interact({}, detections, look=lambda *_: appearance)
        output = NetworkOutput(
            *(field[0].cpu() for field in output._replace(boxes=output.boxes * scale) if field is not None)
        )
        return best_scores(to_result(output, vocabulary, size, 0.0)["interactions"], person_box, [claim])[0]

    return run


MODELS: dict[str, Callable[[Sequence[Entry], Sequence[str]], None]] = {
    "default": partial(score_vcoco_model, None),
    "one-pass": partial(score_vcoco_model, ONE_PASS_CONFIG),
    "hico": score_hico_model,
    "typed": score_typed_actions,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", choices=MODELS, help="default: all")
    parser.add_argument("--split", choices=["train", "val"], default="val")
    parser.add_argument("--opts", nargs=argparse.REMAINDER, default=[], metavar="KEY VALUE", help="config overrides")
    args = parser.parse_args()
    for name in args.models or MODELS:
        MODELS[name](read_split(args.split), args.opts)
