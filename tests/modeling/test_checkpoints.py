import os
from dataclasses import replace

import pytest
import torch
from detectron2.engine import DefaultPredictor
from detectron2.modeling import build_model

from tests.toy import tiny_config
from uniondet_d2 import Role, UnionDet, UserError, Vocabulary
from uniondet_d2.data import VCOCO_VOCABULARY
from uniondet_d2.inference.loading import load_model
from uniondet_d2.modeling import HoiCheckpointer


@pytest.fixture(scope="module")
def state():
    return build_model(tiny_config()).state_dict()


def saved(tmp_path, content):
    torch.save(content, tmp_path / "model.pth")
    return str(tmp_path / "model.pth")


def test_the_vocabulary_comes_from_the_weights(state, tmp_path):
    cfg = tiny_config(MODEL__WEIGHTS=saved(tmp_path, {"model": state}), DATASETS__TRAIN="hico_det_train")
    assert DefaultPredictor(cfg).model.vocabulary == VCOCO_VOCABULARY


@pytest.mark.parametrize("load", [DefaultPredictor, load_model])
@pytest.mark.parametrize(
    "overrides",
    [
        {"MODEL__UNIONDET__HEAD__CONV_DIM": 16},
        {"MODEL__UNIONDET__HEAD__NUM_CONVS": 2},
        {"MODEL__RETINANET__NUM_CONVS": 2},
        {"MODEL__UNIONDET__SCORER__NAME": "LearnedScorer"},
        {"MODEL__UNIONDET__VOCABULARY": "hico_det_train"},
    ],
)
def test_weights_that_do_not_fit_are_an_error(state, tmp_path, overrides, load):
    with pytest.raises(UserError, match="the weights"):
        load(tiny_config(MODEL__WEIGHTS=saved(tmp_path, {"model": state}), **overrides))


def test_a_newer_format_is_refused(state, tmp_path):
    with pytest.raises(UserError, match="upgrade"):
        load_model(tiny_config(MODEL__WEIGHTS=saved(tmp_path, state | {"format_version": torch.tensor(3)})))


@pytest.mark.parametrize("load", [lambda cfg: DefaultPredictor(cfg).model, load_model])
def test_a_checkpoint_of_format_1_opens_whole(tmp_path, load):
    cfg = tiny_config(MODEL__UNIONDET__SCORER__NAME="LearnedScorer")
    expected = build_model(cfg).state_dict()
    old = expected | {"format_version": torch.tensor(1)}
    for part in ("prior", "refiner"):
        old[f"network.scorer.{part}.choice.rivalry"] = old.pop(f"network.scorer.{part}.choice.competition").normal_()
    cfg.MODEL.WEIGHTS = saved(tmp_path, {"model": old})
    torch.testing.assert_close(load(cfg).state_dict(), expected, atol=0, rtol=0)


@pytest.mark.parametrize("load", [DefaultPredictor, load_model])
def test_loading_runs_no_code(tmp_path, load):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(UserError, match="not a checkpoint"):
        load(tiny_config(MODEL__WEIGHTS=saved(tmp_path, {"model": MakesFolder()})))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"text", b"PK\x03\x04 cut short"])
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "bad.pth").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.pth is not a checkpoint"):
        load_model(tiny_config(MODEL__WEIGHTS=tmp_path / "bad.pth"))


def test_fine_tuning_keeps_what_matches_by_name(state, tmp_path):
    vocabulary = Vocabulary(("Horse", "person"), ("feed", "Ride"), (Role("feed"), Role("Ride")))
    model = UnionDet(tiny_config(), vocabulary)
    fresh = model.network.scorer.instance_actions.as_subject.weight.clone()
    HoiCheckpointer(model).load(saved(tmp_path, {"model": state}))
    now, subjects, roles = (
        model.state_dict(),
        "network.scorer.instance_actions.as_subject.weight",
        "network.head.roles.weight",
    )
    assert torch.equal(now[subjects], torch.stack([fresh[0], state[subjects][VCOCO_VOCABULARY.action_index("ride")]]))
    assert torch.equal(
        now[roles].view(6, 2, -1)[:, 1], state[roles].view(6, 25, -1)[:, VCOCO_VOCABULARY.role_index("ride")]
    )


def test_reordered_actions_of_equal_count_are_not_mixed_up(state):
    model = UnionDet(tiny_config(), replace(VCOCO_VOCABULARY, actions=VCOCO_VOCABULARY.actions[::-1]))
    model.load_state_dict(state)
    key = "network.scorer.instance_actions.as_subject.weight"
    assert torch.equal(model.state_dict()[key], state[key].flip(0))


def test_weights_that_are_not_finite_are_not_saved(tmp_path):
    model = build_model(tiny_config())
    model.network.head.roles.bias.data[0] = torch.nan
    with pytest.raises(FloatingPointError, match=r"roles\.bias"):
        HoiCheckpointer(model, str(tmp_path)).save("model")
    assert not list(tmp_path.iterdir())
