import itertools

import pytest
import torch
from detectron2.data.samplers import TrainingSampler

from tests.toy import tiny_config
from uniondet_d2.data import build_hoi_train_loader


@pytest.mark.parametrize(
    ("grouping", "expected"), [(True, [[0, 2], [1, 3], [0, 2]]), (False, [[0, 1], [2, 3], [0, 1]])]
)
def test_batches_follow_a_sampler_that_ends(grouping, expected):
    def mapper(record):
        size = (100, 300) if record["image_id"] % 2 else (300, 100)
        return record | {"image": torch.zeros(3, *size)}

    cfg = tiny_config(SOLVER__IMS_PER_BATCH=2, DATALOADER__ASPECT_RATIO_GROUPING=grouping)
    records = [{"image_id": number} for number in range(4)]
    loader = build_hoi_train_loader(cfg, records=records, mapper=mapper, sampler=range(4))
    assert [[sample["image_id"] for sample in batch] for batch in itertools.islice(loader, 3)] == expected


def test_a_photo_of_a_rare_size_gets_its_fair_share():
    def mapper(record):
        return record | {"image": torch.zeros(3, 64, 192 if record["image_id"] == 0 else 64)}

    cfg = tiny_config(SOLVER__IMS_PER_BATCH=8, MODEL__UNIONDET__SIZE_STEP=64)
    records = [{"image_id": number} for number in range(40)]
    loader = build_hoi_train_loader(cfg, records=records, mapper=mapper, sampler=TrainingSampler(40, seed=0))
    for _ in range(3):  # Each round has every photo once.
        assert sorted(sample["image_id"] for batch in itertools.islice(loader, 5) for sample in batch) == [*range(40)]
