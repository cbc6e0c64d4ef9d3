import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.runtime.comparing import assert_same
from tests.toy import noise_photo, tiny_config
from uniondet_d2.benchmark.random_weights import lifelike_model
from uniondet_d2.runtime.tuning import tuned_copy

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
    assert outputs.rows.shape == (2, 500 + 32 * 16, 4)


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


@pytest.mark.parametrize("change", ["load", "assign", "write", "replace"])
def test_weights_that_change_after_a_prediction_take_effect(change):
    model, photos = model_of(), inputs((100, 140))
    before = model(photos)[0]["interactions"].scores
    head = copy.deepcopy(model.network.head)
    for weight in head.parameters():
        weight.data *= 1.5
    if change == "replace":
        model.network.head = head
    elif change == "write":
        with torch.no_grad():
            for weight in model.network.head.parameters():
                weight *= 1.5
    else:
        model.network.head.load_state_dict(head.state_dict(), assign=change == "assign")
    (found,) = model(photos)
    runtime = model.runtime
    assert_same(found, copy.deepcopy(model)(photos)[0])
    assert not torch.equal(found["interactions"].scores[:50], before[:50])
    assert model.runtime is runtime


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_capture_in_one_process():
    models = [model_of().to(f"cuda:{index}") for index in range(2)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda model: model(inputs((100, 140)))[0], models)
    assert_same(first, second)
