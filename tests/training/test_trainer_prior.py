"""How the trainer uses DATASETS.LAYOUT."""

import pytest
import torch

from tests.toy import SCENES, tiny_config, write_dataset
from uniondet_d2 import UserError
from uniondet_d2.data import get_records, get_vocabulary, write_hoi_dataset
from uniondet_d2.structures.tensors import Detections
from uniondet_d2.training import HoiTrainer
from uniondet_d2.training import trainer as trainer_module


def make_trainer(folder, **overrides):
    settings = {"MODEL__UNIONDET__SCORER__NAME": "LearnedScorer", "OUTPUT_DIR": folder / "run"}
    return HoiTrainer(tiny_config("Custom/uniondet_R_50_FPN", **settings, **overrides))


def is_optimized(trainer):
    """For each weight of the prior, whether training changes it."""
    optimized = {weight for group in trainer.optimizer.param_groups for weight in group["params"]}
    weights = trainer.uniondet.network.scorer.prior.named_parameters()
    # The prior's own choice among the objects serves only its separate fit.
    return [weight in optimized for name, weight in weights if not name.startswith("choice.")]


@pytest.fixture
def fitted_on(monkeypatch):
    """The ids of the photos in each fit of the prior."""
    fits = []

    def fit(prior, records, *_):
        fits.append([record["image_id"] for record in records])

    monkeypatch.setattr(trainer_module, "fit_layout_prior", fit)
    return fits


def test_the_prior_learns_from_labels_without_photos_and_then_stays_frozen(tmp_path):
    layouts = write_dataset(tmp_path / "layouts")
    for file in layouts.parent.glob("*.png"):
        file.unlink()
    # No training photo shows a kite, so only DATASETS.LAYOUT can teach what is done with one.
    labels = write_dataset(tmp_path / "photos", SCENES[:1])
    torch.manual_seed(0)
    trainer = make_trainer(tmp_path, DATASETS__TRAIN=labels, DATASETS__LAYOUT=layouts, SOLVER__LAYOUT_STEPS=100)
    trainer.resume_or_load(resume=False)

    boxes = torch.tensor([[box for _, box in SCENES[1][0]]], dtype=torch.float32)
    person_and_kite = Detections(boxes, torch.ones(1, 2), torch.tensor([[0, 2]]), torch.ones(1, 2, 1))
    prior = trainer.uniondet.network.scorer.prior
    kick, fly, _ = prior(person_and_kite, torch.tensor([[0]])).action_logits.sigmoid().flatten()
    assert fly > 0.7 and kick < 0.2
    assert not any(is_optimized(trainer))


def test_without_layouts_the_prior_trains_with_the_rest(tmp_path, fitted_on):
    trainer = make_trainer(tmp_path, DATASETS__TRAIN=write_dataset(tmp_path))
    trainer.resume_or_load(resume=False)
    assert fitted_on == []
    assert all(is_optimized(trainer))


def test_the_labels_of_test_and_training_photos_are_not_fitted_on(tmp_path, fitted_on):
    layouts = write_dataset(tmp_path / "photos", SCENES * 2)
    records = get_records(layouts)
    for name, part in (("train", records[:1]), ("test", records[2:4]), ("other_test", records[7:])):
        write_hoi_dataset(tmp_path / f"{name}.json", get_vocabulary(layouts), part, image_root=layouts.parent)
    tests = (str(tmp_path / "test.json"), str(tmp_path / "other_test.json"))
    sets = {"DATASETS__TRAIN": tmp_path / "train.json", "DATASETS__TEST": tests, "DATASETS__LAYOUT": layouts}
    make_trainer(tmp_path, **sets).resume_or_load(resume=False)
    assert fitted_on == [[1, 4, 5, 6]]


def test_layouts_that_are_all_test_photos_are_refused(tmp_path):
    labels = write_dataset(tmp_path)
    trainer = make_trainer(tmp_path, DATASETS__TRAIN=labels, DATASETS__TEST=labels, DATASETS__LAYOUT=labels)
    with pytest.raises(UserError, match=r"is in DATASETS\.TEST"):
        trainer.resume_or_load(resume=False)


def test_a_resumed_run_keeps_its_prior(tmp_path, fitted_on):
    labels = write_dataset(tmp_path / "photos")
    for steps in (1, 2):
        trainer = make_trainer(tmp_path, DATASETS__TRAIN=labels, DATASETS__LAYOUT=labels, SOLVER__MAX_ITER=steps)
        trainer.resume_or_load(resume=True)
        trainer.train()
    assert trainer.start_iter == 1
    assert fitted_on == [[0, 1, 2, 3]]


def test_a_layout_set_with_other_actions_is_left_out(tmp_path, fitted_on):
    labels = write_dataset(tmp_path / "photos")
    other = labels.with_name("other.json")
    other.write_text(labels.read_text().replace("wave", "jump"))
    make_trainer(tmp_path, DATASETS__TRAIN=labels, DATASETS__LAYOUT=(str(other), str(labels))).resume_or_load(False)
    assert fitted_on == [[0, 1, 2, 3]]
