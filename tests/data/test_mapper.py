import numpy as np
import pytest
import torch
from detectron2.data import transforms as T

from tests.toy import COLORS, tiny_config, write_dataset
from uniondet_d2 import UserError
from uniondet_d2.data import build_hoi_train_loader, get_records, get_vocabulary
from uniondet_d2.data.mapper import HoiMapper, keep_boxes
from uniondet_d2.data.sampler import repeat_factors
from uniondet_d2.structures.input_size import InputSize


@pytest.fixture
def labels(tmp_path):
    return str(write_dataset(tmp_path))


def test_flip_and_resize(labels):
    mapper = HoiMapper(vocabulary=get_vocabulary(labels), sizes=[InputSize(64, 99)], augmentations=[T.RandomFlip(1.0)])
    people, objects, real = mapper(get_records(labels)[0])["truth"].boxed_pairs()
    assert (people[real].tolist(), objects[real].tolist()) == ([[44, 20, 60, 52]], [[27, 36, 43, 52]])


def test_filtering_renumbers_pairs_and_keeps_the_action():
    annotations = [{"iscrowd": 1}, {}, {}, {}, {}]
    rows = [{"person": p, "object": o, "action": 0, "role": 0} for p, o in [(0, 4), (2, 4), (2, 1), (3, -1)]]
    boxes = np.array([[0, 0, 1, 1], [5, 0, 5, 1], [0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 1]])
    kept = keep_boxes({"annotations": annotations, "interactions": rows}, boxes)["interactions"]
    assert [(row["person"], row["object"], row["role"]) for row in kept] == [(0, 2, 0), (0, -1, -1), (1, -1, 0)]


def test_pairs_stay_on_their_pixels_through_random_crops(labels):
    np.random.seed(0)
    mapper = HoiMapper(tiny_config(DATASETS__TRAIN=labels, INPUT__CROP__ENABLED=True, INPUT__CROP__SIZE=[0.4, 0.4]))
    vocabulary = get_vocabulary(labels)
    checked = 0
    for record in get_records(labels) * 25:
        sample = mapper(record)
        people, objects, real = sample["truth"].boxed_pairs()
        for person, target, roles in zip(people[real], objects[real], sample["truth"].roles[real], strict=True):
            for box, name in ((person, "person"), (target, vocabulary.roles[roles.argmax()].objects[0])):
                x, y = ((box[:2] + box[2:]) / 2).long()
                assert sample["image"][:, y, x].argmax() == np.argmax(COLORS[name])
                checked += 1
    assert checked > 50


def test_human_labels_keep_their_share():
    records = [{"interactions": []}] * 2 + [{"interactions": [], "model_labelled": True}] * 12
    assert repeat_factors(records, 0.25).tolist() == [2, 2] + [1] * 12
    assert torch.equal(repeat_factors(records[:2], 0.25), torch.ones(2))


def test_photos_with_rare_roles_repeat():
    records = [{"interactions": [{"role": role} for role in roles]} for roles in [[0, 1]] + [[1]] * 3 + [[-1]] * 12]
    assert repeat_factors(records, 0.3, 1.0).tolist() == [4] + [2] * 3 + [1] * 12


def test_missing_photos_stop_training_at_the_start(labels, tmp_path):
    (tmp_path / "2.png").unlink()
    with pytest.raises(UserError, match=r"1 of 4 photos are missing: .*2\.png"):
        build_hoi_train_loader(tiny_config(DATASETS__TRAIN=labels))


def test_a_broken_photo_is_one_line_even_from_a_worker(labels, tmp_path):
    (tmp_path / "2.png").write_text("not a photo")
    loader = build_hoi_train_loader(tiny_config(DATASETS__TRAIN=labels, DATALOADER__NUM_WORKERS=1))
    with pytest.raises(UserError, match=r"^\S*2\.png is not a readable photo"):
        next(iter(loader))
