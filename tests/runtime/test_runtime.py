import copy
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn import functional as F
from torchvision.ops import batched_nms

from tests.toy import noise_photo, tiny_config
from uniondet_d2.benchmark.random_weights import lifelike_model
from uniondet_d2.modeling.nms import suppress_by_matrix, suppress_greedily
from uniondet_d2.runtime import RuntimeOptions
from uniondet_d2.runtime.feature_cache import FeatureCache
from uniondet_d2.runtime.tuning import tuned_copy
from uniondet_d2.runtime.winograd import WinogradConv

pytestmark = pytest.mark.filterwarnings("ignore:.*untrained")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
VARIANTS = {
    "paper": {},
    "learned": {"MODEL__UNIONDET__SCORER__NAME": "LearnedScorer"},
    "points": {"name": "V-COCO/points_R_50_FPN", "MODEL__UNIONDET__POINTS__FLIP_TEST": True},
}


def model_of(**overrides):
    model = lifelike_model(tiny_config(MODEL__UNIONDET__SCORE_THRESH=0, **overrides), noise_photo())
    model.network.detector.retinanet.head.cls_score.bias.data += 1
    return model


def inputs(*sizes):
    return [{"image": torch.from_numpy(noise_photo(*size)).permute(2, 0, 1)} for size in sizes]


def assert_same(found, expected, tolerance=1e-3):
    assert len(expected["interactions"]) > 0
    torch.testing.assert_close(found["interactions"].scores, expected["interactions"].scores, atol=tolerance, rtol=0)
    torch.testing.assert_close(found["instances"].scores, expected["instances"].scores, atol=tolerance, rtol=0)


@pytest.mark.parametrize("size", [(1, 1), (4, 4), (7, 13), (70, 66)])
@pytest.mark.parametrize("relu", [False, True])
def test_winograd_equals_direct_convolution(size, relu):
    torch.manual_seed(0)
    images, weight, bias = torch.randn(2, 5, *size), torch.randn(3, 5, 3, 3), torch.randn(3)
    expected = F.conv2d(images, weight, bias, padding=1)
    torch.testing.assert_close(
        WinogradConv(weight, bias, relu)(images), expected.relu() if relu else expected, atol=3e-4, rtol=0
    )


@pytest.mark.parametrize("suppress", [suppress_greedily, suppress_by_matrix])
def test_nms_equals_torchvision(suppress):
    torch.manual_seed(0)
    boxes, scores, classes = (
        torch.rand(3, 300, 2, 2).cumsum(2).flatten(2),
        torch.rand(3, 300),
        torch.randint(3, (3, 300)),
    )
    for photo, survivors in enumerate(suppress(boxes, scores, classes, 0.5)):
        assert set(survivors.nonzero()[:, 0].tolist()) == set(
            batched_nms(boxes[photo], scores[photo], classes[photo], 0.5).tolist()
        )


@pytest.mark.parametrize("variant", VARIANTS)
def test_tuned_equals_plain(variant):
    tuned, plain = (model_of(MODEL__UNIONDET__TUNED=flag, **VARIANTS[variant]) for flag in (True, False))
    assert_same(tuned(inputs((100, 140)))[0], plain(inputs((100, 140)))[0])


@pytest.mark.parametrize("variant", VARIANTS)
def test_16_bits_run_and_stay_near(variant):
    half, full = (model_of(MODEL__UNIONDET__PRECISION=name, **VARIANTS[variant]) for name in ("bf16", "fp32"))
    found, expected = (model(inputs((100, 140)))[0]["instances"] for model in (half, full))
    assert found.scores.dtype == torch.float32
    assert found.scores[0].item() == pytest.approx(expected.scores[0].item(), abs=0.1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_forward_pass_never_reads_a_value(variant):
    """Meta tensors have shapes but no values, so whatever would synchronise a CUDA graph raises here."""
    network = tuned_copy(model_of(**VARIANTS[variant]).network.to("meta"), torch.bfloat16)
    outputs = network(torch.empty(2, 3, 128, 160, device="meta"), torch.empty(2, 2, device="meta"))
    assert outputs.rows.shape == (2, 500, 4)


def test_a_result_depends_on_neither_the_batch_nor_other_threads():
    model, photos = model_of(), inputs((100, 140), (100, 145), (140, 100), (100, 140))
    with ThreadPoolExecutor(4) as pool:
        alone = [result for (result,) in pool.map(lambda photo: model([photo]), photos)]
    for found, expected in zip(model(photos), alone, strict=True):
        assert_same(found, expected)


def test_boxes_are_in_the_photos_pixels():
    model, (entry,) = model_of(), inputs((128, 160))
    small, large = model([entry, entry | {"height": 256, "width": 320}])
    torch.testing.assert_close(large["instances"].pred_boxes.tensor, 2 * small["instances"].pred_boxes.tensor)


def test_new_weights_reach_the_tuned_copy():
    model = model_of()
    before, state = model(inputs((100, 140)))[0], copy.deepcopy(model).state_dict()
    state["network.detector.retinanet.head.cls_score.bias"] -= 100
    model.load_state_dict(state)
    assert len(before["instances"]) > 0 == len(model(inputs((100, 140)))[0]["instances"])


def test_the_cache_is_used_but_never_stale(tmp_path):
    options = {"MODEL__UNIONDET__CACHE__ENABLED": True, "MODEL__UNIONDET__CACHE__DIR": tmp_path}
    model, image = model_of(**options), inputs((64, 96))[0]["image"]
    first = model.runtime.frozen_features([image])
    model.runtime.network.detector.extract = None  # A second pass would fail.
    assert torch.equal(model.runtime.frozen_features([image])["p5"], first["p5"])
    edited, retrained = image.clone(), model_of(**options)
    edited[0, 0, 0] ^= 1
    retrained.network.detector.retinanet.backbone.fpn_output5.bias.data += 1
    others = retrained, model_of(MODEL__PIXEL_MEAN=[0.0, 0, 0], **options)
    paths = {model.runtime.cache.path(edited), *(each.runtime.cache.path(image) for each in (model, *others))}
    assert len(paths) == 4
    model.runtime.cache.path(image).write_bytes(b"cut short")
    assert torch.equal(model_of(**options).runtime.frozen_features([image])["p5"], first["p5"])


def test_the_cache_keeps_to_its_size_and_drops_old_entries_first(tmp_path):
    features, images = {"x": torch.zeros(1000)}, [torch.full((3, 1, 1), value) for value in range(4)]
    earlier = FeatureCache(tmp_path, 9000, "")
    earlier.store(earlier.path(images[0]), features)
    os.utime(earlier.path(images[0]), (0, 0))
    cache = RuntimeOptions(cache_dir=str(tmp_path), cache_gigabytes=9e-6).open_cache("")
    for image in images[1:]:
        cache.store(cache.path(image), features)
    assert [cache.path(image).exists() for image in images] == [False, True, True, False]


@needs_gpu
@pytest.mark.parametrize("variant", VARIANTS)
def test_cuda_graphs_equal_the_cpu_and_share_no_buffers(variant):
    model, photos = model_of(**VARIANTS[variant]), inputs((128, 160), (128, 170), (128, 180), (160, 128))
    expected = model(photos)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found = model.cuda()(photos)
        model(photos[::-1])
    for pair in zip(found, expected, strict=True):
        assert_same(*pair, tolerance=1e-2)
