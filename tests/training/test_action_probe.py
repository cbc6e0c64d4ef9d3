import copy
import json

import pytest
import torch
from torch.nn import functional as F

from tests.docs import ROOT
from tests.toy import write_dataset
from uniondet_cli import main
from uniondet_d2 import Predictor, UserError, Vocabulary, get_config
from uniondet_d2.data import get_vocabulary
from uniondet_d2.modeling.appearance.sentences import SentenceEncoder
from uniondet_d2.modeling.scoring.siglip.probe_scorer import ActionProbe
from uniondet_d2.training.action_probe import ProbeExamples, fit_probe, probe_photos


def test_the_fit_learns_what_is_labelled_and_keeps_what_is_not():
    torch.manual_seed(0)
    probe = ActionProbe(Vocabulary(("person",), ("run", "jump", "read"), ()), SentenceEncoder(get_config()))
    probe.linear.weight.normal_()
    before = probe.linear.weight.clone()
    # Running shows in the embedding, and jumping in the prior. Nobody's reading is labelled.
    labels = (torch.rand(400, 3) < 0.3).float() * torch.tensor([1, 1, 0])
    embeddings = F.normalize(0.3 + torch.randn(400, 768) + 0.3 * labels[:, :1] * torch.randn(768))
    prior_logits = (4 * labels - 2) * torch.tensor([0, 1, 0])
    examples = ProbeExamples(prior_logits, embeddings, labels, torch.tensor([1.0, 1, 0]).expand(400, 3))
    cautious = copy.deepcopy(probe)
    fit_probe(probe, ProbeExamples(*(field[:300] for field in examples)), keep_known=False)
    fit_probe(cautious, ProbeExamples(*(field[:300] for field in examples)))
    assert 0 < (cautious.linear.weight - before).norm() < (probe.linear.weight - before).norm() / 2
    assert cautious.prior_weight.tolist() == [0.75] * 3 != probe.prior_weight.tolist()

    probabilities = probe(prior_logits, embeddings).sigmoid()
    assert ((probabilities > 0.5) == labels)[300:, :2].float().mean(0).min() > 0.9
    # A logistic regression with a free bias predicts as many positives as there are.
    assert probabilities[:300, :2].mean(0).tolist() == pytest.approx(labels[:300, :2].mean(0).tolist(), abs=0.01)
    assert torch.equal(probe.linear.weight[2], before[2])


def mark_model_labelled(path):
    content = json.loads(path.read_text())
    content["images"] = [image | {"model_labelled": True} for image in content["images"]]
    path.write_text(json.dumps(content))
    return path


def test_test_photos_are_never_fitted_on_and_model_labels_only_for_want_of_others(tmp_path):
    human, other = (str(write_dataset(tmp_path / name)) for name in ("human", "other"))
    taught = str(mark_model_labelled(write_dataset(tmp_path / "taught")))

    def counts(**sets):
        cfg = get_config(overrides={f"DATASETS.{key}": value for key, value in ({"TEST": ()} | sets).items()})
        return [len(records) for records, _ in probe_photos(cfg, get_vocabulary(human))]

    assert counts(TRAIN=(human, taught), PROBE=other) == [4, 4, 0]
    assert counts(TRAIN=human, PROBE=other, TEST=other) == [0, 4]
    assert counts(TRAIN=taught) == [4]
    with pytest.raises(UserError, match="the model lacks: hold"):
        counts(TRAIN=human, PROBE=write_holding(tmp_path))


def write_holding(folder):
    content = {"images": [], "annotations": [], "interactions": [], "actions": [{"name": "hold", "roles": []}]}
    content["categories"] = [{"id": 1, "name": "person"}]
    (folder / "holding.json").write_text(json.dumps(content))
    return folder / "holding.json"


def test_training_the_default_config_fits_the_probe_to_actions_whose_names_say_nothing(tmp_path):
    people = {"football.jpg": [70, 60, 388, 276], "cameraman.png": [0, 64, 330, 440]}
    content = {
        "image_root": str(ROOT / "demo"),
        "actions": [{"name": "alpha", "roles": [{"objects": ["sports ball"]}]}, {"name": "beta", "roles": []}],
        "images": [{"id": name, "file_name": name} for name in people],
        "annotations": [
            *({"id": name, "image_id": name, "category": "person", "bbox": box} for name, box in people.items()),
            {"id": "ball", "image_id": "football.jpg", "category": "sports ball", "bbox": [336, 288, 54, 50]},
        ],
        "interactions": [
            {"person": "football.jpg", "action": "alpha", "object": "ball"},
            {"person": "cameraman.png", "action": "beta"},
        ],
    }
    (tmp_path / "labels.json").write_text(json.dumps(content))
    settings = {
        "DATASETS.TRAIN": tmp_path / "labels.json",
        "DATASETS.TEST": (),
        "INPUT.MIN_SIZE_TRAIN": 320,
        "MODEL.UNIONDET.SHORT_EDGE": 320,
        "MODEL.UNIONDET.CACHE.DIR": tmp_path / "cache",
        "OUTPUT_DIR": tmp_path / "run",
        "SOLVER.BASE_LR": 0,  # So that nothing but the probe can learn.
        "SOLVER.MAX_ITER": 1,
    }
    assert main(["train", *(str(word) for pair in settings.items() for word in pair)]) == 0
    assert (tmp_path / "run/model_final.pth").stat().st_size < 20e6  # It holds neither DETR nor SigLIP.

    trained = {"MODEL.WEIGHTS": tmp_path / "run/model_final.pth", "MODEL.UNIONDET.SCORE_THRESH": 0}
    predictor = Predictor(get_config(tmp_path / "run/config.yaml", trained))
    beta = []
    for name in people:
        found = predictor(ROOT / "demo" / name)["interactions"]
        beta.append(float(found.scores[(found.actions == 1) & (found.person_indices == 0)].sum()))
    assert beta[0] < 0.45 < 0.55 < beta[1]
