import pytest
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.engine import DefaultPredictor
from detectron2.modeling import build_model

from tests.toy import noise_photo, tiny_config, write_dataset
from uniondet_d2 import UserError
from uniondet_d2.benchmark.random_weights import lifelike_model, stock_config
from uniondet_d2.inference.loading import load_model
from uniondet_d2.modeling import HoiCheckpointer


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """A stock predictor, and a checkpoint saved from it."""
    cfg, folder = tiny_config(), tmp_path_factory.mktemp("stock")
    predictor = DefaultPredictor(stock_config(cfg))
    predictor.model.load_state_dict(lifelike_model(cfg, noise_photo()).network.detector.retinanet.state_dict())
    predictor.model.head.cls_score.bias.data += 1.5  # Enough candidates for the per-level limit and NMS to matter.
    DetectionCheckpointer(predictor.model, str(folder)).save("stock")
    return predictor, str(folder / "stock.pth")


@pytest.mark.filterwarnings("ignore:.*untrained", "ignore:torch.meshgrid")
@pytest.mark.parametrize("tuned", [False, True])
def test_a_stock_checkpoint_gives_the_same_boxes(stock, tuned):
    predictor, weights = stock
    model = build_model(tiny_config(MODEL__UNIONDET__TUNED=tuned, MODEL__RETINANET__TOPK_CANDIDATES_TEST=1000))
    missing = model.load_state_dict(torch.load(weights)["model"]).missing_keys
    assert not [key for key in missing if ".retinanet." in key]
    DetectionCheckpointer(model).load(weights)
    photo = noise_photo(128, 179)
    expected = predictor(photo)["instances"]
    found = model.eval()([{"image": torch.from_numpy(photo).permute(2, 0, 1)}])[0]["instances"]
    assert len(expected) > 20
    assert found.pred_classes.tolist() == expected.pred_classes.tolist()
    torch.testing.assert_close(found.pred_boxes.tensor, expected.pred_boxes.tensor, atol=0.02, rtol=0)
    torch.testing.assert_close(found.scores, expected.scores, atol=1e-3, rtol=0)


def test_instance_features_are_a_convolutions_patches():
    detector = build_model(tiny_config()).network.detector
    levels = [torch.randn(2, 32, *size) for size in [(3, 5), (2, 3), (1, 1)]]
    patches = torch.cat([torch.nn.functional.unfold(level, 3, padding=1) for level in levels], dim=2)
    described = detector._anchor_features(levels, torch.arange(22 * 9).expand(2, -1))
    expected = patches.view(2, 32, 9, 22).permute(0, 3, 2, 1).flatten(2).repeat_interleave(9, dim=1)
    assert torch.equal(described, torch.cat([expected, torch.eye(9).repeat(2, 22, 1)], dim=2))


@pytest.mark.parametrize("load", [DefaultPredictor, load_model])
def test_predicting_with_a_plain_detectors_weights_is_an_error(stock, load):
    with pytest.raises(UserError, match="need training first"):
        load(tiny_config(MODEL__WEIGHTS=stock[1]))


def test_classes_carry_over_by_name_and_new_ones_need_fine_tuning(stock, tmp_path):
    labels = str(write_dataset(tmp_path))
    with pytest.raises(UserError, match="does not know ball"):
        HoiCheckpointer(build_model(tiny_config(DATASETS__TRAIN=labels))).load(stock[1])
    model = build_model(tiny_config(DATASETS__TRAIN=labels, MODEL__UNIONDET__DETECTOR__FREEZE=False))
    HoiCheckpointer(model).load(stock[1])
    ours, theirs = (
        net.head.cls_score.weight.unflatten(0, (9, -1)) for net in (model.network.detector.retinanet, stock[0].model)
    )
    assert torch.equal(ours[:, [0, 2]], theirs[:, [0, 33]])  # COCO's person and kite.
