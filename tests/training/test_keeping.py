"""Training further keeps what a model knew, and learns what is new."""

from types import SimpleNamespace

import pytest
import torch
from detectron2.modeling import build_model
from torch import nn

from tests.toy import tiny_config, write_dataset
from uniondet_d2.modeling.named_rows import by_name
from uniondet_d2.training import HoiTrainer
from uniondet_d2.training.keeping import PRIOR_PREFIX, KeepKnown

LEARNED = {"name": "Custom/uniondet_R_50_FPN", "MODEL__UNIONDET__SCORER__NAME": "LearnedScorer"}


# The decay is 100 / 5 = 20 for an action's row, and sqrt(10,000 / 25) = 20 times that for a shared weight. With a
# learning rate of 0.05 they leave 1 / (1 + 1) and 1 / (1 + 20) of the distance.
@pytest.mark.parametrize(("kind", "expected"), [("actions", 1 + 4 / 2), ("objects", 1 + 4 / 21)])
def test_the_pull_is_a_weight_decay_towards_the_loaded_values(kind, expected):
    layer = by_name(nn.Linear(1, 2, bias=False), kind)
    nn.init.ones_(layer.weight)
    hook = KeepKnown(layer)
    hook.remember({"weight": torch.tensor([[True], [False]])}, strength=100, photo_count=25)
    resumed = KeepKnown(layer)
    resumed.load_state_dict(hook.state_dict())
    resumed.trainer = SimpleNamespace(optimizer=torch.optim.SGD(layer.parameters(), lr=0.05))
    nn.init.constant_(layer.weight, 5)
    resumed.after_step()
    assert layer.weight.flatten().tolist() == pytest.approx([expected, 5])


def train_further(folder, rename=("", ""), **overrides):
    """The state before and after a few steps from a model that has the toy actions."""
    labels = write_dataset(folder / "photos")
    torch.manual_seed(0)
    start = build_model(tiny_config(**LEARNED, DATASETS__TRAIN=labels)).state_dict()
    torch.save(start, folder / "start.pth")
    labels.write_text(labels.read_text().replace(*rename))
    settings = {"MODEL__WEIGHTS": folder / "start.pth", "SOLVER__MAX_ITER": 4, "SOLVER__LAYOUT_STEPS": 3}
    sets = {"DATASETS__TRAIN": labels, "DATASETS__LAYOUT": labels, "OUTPUT_DIR": folder / "run"}
    trainer = HoiTrainer(tiny_config(**LEARNED, **settings | sets | overrides))
    fresh = trainer.uniondet.network.scorer.prior.actions.weight.clone()
    trainer.resume_or_load(resume=False)
    trainer.train()
    return start, fresh, trainer.uniondet.state_dict()


@pytest.mark.parametrize("layout", [{}, {"DATASETS__LAYOUT": ()}])
def test_the_prior_stays_and_only_its_new_rows_learn(tmp_path, layout):
    start, fresh, end = train_further(tmp_path, ("wave", "jump"), **layout)
    changed = {key for key in start if key.startswith(PRIOR_PREFIX) and not torch.equal(start[key], end[key])}
    assert changed == {f"{PRIOR_PREFIX}actions.weight", f"{PRIOR_PREFIX}actions.bias"}
    rows = end[f"{PRIOR_PREFIX}actions.weight"]
    assert torch.equal(rows[:2], start[f"{PRIOR_PREFIX}actions.weight"][:2]) and not torch.equal(rows[2], fresh[2])


def test_zero_lets_everything_change(tmp_path):
    distances = {}
    for strength in (0, 3000):
        start, _, end = train_further(tmp_path / str(strength), SOLVER__KEEP_KNOWN=strength)
        distances[strength] = [
            float((end[key] - start[key]).norm())
            for key in (f"{PRIOR_PREFIX}shape.weight", "network.head.roles.weight")
        ]
    assert distances[0][0] > distances[3000][0] == 0
    assert distances[0][1] > 2 * distances[3000][1] > 0
