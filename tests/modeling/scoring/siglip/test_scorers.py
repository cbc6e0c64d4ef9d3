"""The shipped scorers on made-up scenes, with sentences standing in for what SigLIP sees."""

import functools

import pytest
import torch
from torch.nn import functional as F

from uniondet_d2 import get_config
from uniondet_d2.inference.loading import load_model
from uniondet_d2.modeling import Detections
from uniondet_d2.modeling.appearance.person_encoder import Appearance
from uniondet_d2.runtime.tuning import tuned_copy
from uniondet_d2.structures.coco import COCO_OBJECTS
from uniondet_d2.structures.network_output import NetworkOutput, to_result

HICO = "HICO-DET/uniondet_detr_R_50_siglip"
RIDER, BICYCLE, FAR_BICYCLE = [100, 50, 180, 250], [70, 140, 220, 290], [600, 140, 750, 290]


@functools.cache
def model_of(config=None, actions=None):
    model = load_model(get_config(config, {"MODEL.DEVICE": "cpu"}, actions=actions))
    model.network.head = None
    return model


@torch.no_grad()
def rows_of(model, things, embedding, seen=True, threshold=0.5):
    """`things` are the name and the box of each detection. Every person looks like the embedding."""
    padding = 6 - len(things)
    detections = Detections(
        torch.tensor([[box for _, box in things] + [[0, 0, 0, 0]] * padding]).float(),
        torch.tensor([[0.999] * len(things) + [0] * padding]),
        torch.tensor([[COCO_OBJECTS.index(name) for name, _ in things] + [0] * padding]),
        torch.zeros(1, 6, model.network.detector.feature_size),
    )

    def look(boxes, confidences):
        return Appearance(embedding.expand(*confidences.shape, -1), (confidences > 0) & seen)

    output = NetworkOutput(*(field[0] for field in model.network.interact({}, detections, look=look)))
    return to_result(output, model.vocabulary, (400, 800), threshold)["interactions"].to_records()


def looking_like(model, phrase):
    """The embedding of a crop that shows the phrase and nothing else."""
    scorer = model.network.scorer
    return scorer.evidence.sentences[scorer.evidence.targets[scorer.columns.phrases.index(phrase)]]


def claims(rows):
    return {(row["action"], row.get("object"), row["object_box"] and tuple(row["object_box"])) for row in rows}


@pytest.fixture
def typed():
    return model_of(actions="Ride: Bike; push: bicycle; play: guitar, violin; smoke")


def test_a_synonym_gets_the_nearer_box_and_keeps_its_spelling(typed):
    scene = [("person", RIDER), ("bicycle", FAR_BICYCLE), ("bicycle", BICYCLE)]
    assert claims(rows_of(typed, scene, looking_like(typed, ("Ride", "Bike")))) == {("Ride", "Bike", tuple(BICYCLE))}
    pushes = rows_of(typed, scene, looking_like(typed, ("push", "bicycle")))
    assert claims(pushes) == {("push", "bicycle", tuple(BICYCLE))}


def test_an_object_that_is_not_detected_keeps_its_name_without_a_box(typed):
    for phrase in [("play", "guitar"), ("play", "violin"), ("Ride", "Bike")]:
        best, *_ = rows_of(typed, [("person", RIDER)], looking_like(typed, phrase), threshold=0.3)
        assert claims([best]) == {(*phrase, None)}
    (row,) = rows_of(typed, [("person", RIDER)], looking_like(typed, ("smoke", "")))
    assert row.keys() == {"action", "score", "person_box", "object_box"}


def random_scenes(model, count=100):
    """People and objects that overlap, and embeddings that mix a few sentences."""
    generator = torch.Generator().manual_seed(0)
    scorer = model.network.scorer
    sentences = getattr(scorer, "probe", scorer).evidence.sentences
    names = ["bicycle", "horse", "chair", "bench", "umbrella", "cup"]
    for _ in range(count):
        chosen = [names[index] for index in torch.randint(len(names), (2,), generator=generator)]
        boxes = torch.tensor(BICYCLE) + torch.randint(-60, 60, (2, 4), generator=generator)
        things = [("person", RIDER), *zip(chosen, boxes.tolist(), strict=True)]
        mixed = sentences[torch.randint(len(sentences), (2,), generator=generator)].mean(0)
        yield things[: int(torch.randint(1, 4, (), generator=generator))], 0.3 * F.normalize(mixed, dim=0)


@pytest.mark.parametrize("config", [None, HICO])
def test_nobody_is_confident_from_the_layout_alone(config):
    model = model_of(config)
    scores = [row["score"] for scene in random_scenes(model) for row in rows_of(model, *scene, False, threshold=0)]
    assert 0.1 < max(scores) < 0.5


def test_nobody_sits_and_stands_or_holds_nothing(monkeypatch):
    model = model_of()
    # The probe is made to claim things at random, so that only the rules can prevent it.
    torch.manual_seed(0)
    monkeypatch.setattr(model.network.scorer.probe, "forward", lambda logits, _: 1 + 4 * torch.randn_like(logits))
    with_racket = [("person", RIDER), ("tennis racket", [165, 110, 215, 160])], torch.zeros(768)
    shown = [claims(rows_of(model, *scene)) for scene in [*random_scenes(model), *[with_racket] * 20]]
    for facts in shown:
        actions = {action for action, _, _ in facts}
        assert len(actions & {"sit", "stand", "lay"}) <= 1
        assert "hold" not in actions or any(action == "hold" and box for action, _, box in facts)
    assert {"sit", "stand", "hold"} <= {action for facts in shown for action, _, _ in facts}


@pytest.mark.parametrize(("probability", "is_shown"), [(0.7, False), (0.95, True)])
def test_riding_nothing_is_shown_only_if_it_is_sure(probability, is_shown, monkeypatch):
    model = model_of()
    logits = torch.full((26,), -9.0)
    logits[model.vocabulary.action_index("ride")] = torch.tensor(probability).logit()
    monkeypatch.setattr(model.network.scorer.probe, "forward", lambda prior_logits, _: logits.expand_as(prior_logits))
    assert bool(rows_of(model, [("person", RIDER)], torch.zeros(768))) == is_shown


def test_no_interaction_and_a_real_verb_share_one_probability(monkeypatch):
    model = model_of(HICO)
    # The prior is made sure of every verb with every object, so that only the rule keeps the sum down.
    monkeypatch.setattr(
        model.network.scorer,
        "pairing",
        lambda found, people: torch.full((*people.shape, found.scores.shape[1], 118), 0.99),
    )
    beside = [("person", RIDER), ("bicycle", [200, 140, 350, 290])]
    scenes = [*random_scenes(model), (beside, looking_like(model, ("ride", "bicycle")))]
    sums = []
    for scene in scenes:
        best = {}
        for row in rows_of(model, *scene, threshold=0):
            assert row["object_box"] is not None
            key = tuple(row["object_box"]), row["action"] == "no_interaction"
            best.setdefault(key, row["score"])
        sums += [score + best.get((box, False), 0) for (box, is_idle), score in best.items() if is_idle]
    assert 0.9 < max(sums) <= 1


def test_the_phrase_scorer_never_reads_a_value():
    """Meta tensors have shapes but no values, so whatever would synchronise a CUDA graph raises here."""
    network = tuned_copy(load_model(get_config(HICO)).network.to("meta"), torch.bfloat16)
    output = network(torch.empty(2, 3, 128, 192, device="meta"), torch.empty(2, 2, device="meta"))
    assert output.row_objects.shape == (2, 500 + 32 * 16)
