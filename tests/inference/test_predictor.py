import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.docs import ROOT
from tests.inference.fake_model import FakeModel, plain, save_photo
from uniondet_d2.errors import UserError
from uniondet_d2.inference import predictor as predictor_module
from uniondet_d2.inference.predictor import Predictor


@pytest.fixture
def model(monkeypatch):
    model = FakeModel()
    monkeypatch.setattr(predictor_module, "load_model", lambda cfg: model)
    return model


def shades(outputs):
    return [round(output["interactions"].scores[0].item() * 255) for output in outputs]


def test_takes_paths_and_arrays_of_any_strides(model, tmp_path):
    path = save_photo(tmp_path / "a.png", 7, 5, 8)
    rgb = np.full((4, 6, 3), (1, 2, 3), np.uint8)
    photos = [path, str(path), rgb[..., ::-1], np.broadcast_to(np.uint8(9), (1, 1, 3))]
    predictor = Predictor()
    for outputs in (predictor.batch(photos), [predictor(photo) for photo in photos]):
        assert shades(outputs) == [7, 7, 3, 9]
        assert [output["instances"].image_size for output in outputs] == [(5, 8), (5, 8), (4, 6), (1, 1)]
    assert {len(batch) for batch in model.batches} == {1}
    assert predictor.batch([]) == []


@pytest.mark.parametrize("bad", [None, plain(0)[..., 0], plain(0).astype(float), plain(0, 0, 4), "missing.jpg"])
def test_a_bad_photo_is_told_in_its_place(model, bad):
    predictor = Predictor(batch_size=3)
    with pytest.raises(UserError, match="photo"):
        predictor(bad)
    first, error, last = predictor.attempts([plain(1), bad, plain(2)])
    assert isinstance(error, UserError) and shades([first[1], last[1]]) == [1, 2]
    stream = predictor.stream([plain(1), bad])
    assert shades([next(stream)]) == [1]
    with pytest.raises(UserError):
        next(stream)


@pytest.mark.parametrize("one", ["a.jpg", plain(0)])
def test_one_photo_is_not_a_batch(model, one):
    with pytest.raises(UserError, match="several photos"):
        Predictor().batch(one)


def test_an_endless_source_that_refills_one_array_is_read_only_a_little_ahead(model):
    frame, counter = plain(0), itertools.count()

    def source():
        for number in counter:
            frame[:] = number
            yield frame

    assert shades(itertools.islice(Predictor(batch_size=4).stream(source()), 20)) == list(range(20))
    assert next(counter) <= 20 + 2 * 4
    assert model.batches[0] == [0, 1, 2, 3]


def test_large_photos_make_short_batches(model, monkeypatch):
    monkeypatch.setattr(predictor_module, "_BATCH_PIXELS", 100)
    Predictor(batch_size=3).batch(plain(index, edge, edge) for index, edge in enumerate([10, 8, 8, 1, 1, 1, 1]))
    assert model.batches == [[0], [1, 2], [3, 4, 5], [6]]


def test_the_next_photo_is_decoded_while_the_model_runs(model, monkeypatch, tmp_path):
    paths = [save_photo(tmp_path / f"{shade}.png", shade) for shade in (1, 2)]
    meeting = threading.Barrier(2, timeout=30)

    def read(path):
        if path == paths[1]:
            meeting.wait()
        return plain(int(path.stem))

    def run(inputs):
        if not model.batches:
            meeting.wait()
        return model(inputs)

    monkeypatch.setattr(predictor_module, "read_photo", read)
    predictor = Predictor()
    predictor.model = run
    assert shades(predictor.batch(paths)) == [1, 2]


def test_threads_share_a_predictor(model):
    predictor = Predictor(batch_size=3)
    jobs = np.random.default_rng(0).integers(256, size=(8, 20)).tolist()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: shades(predictor.stream(map(plain, job))), jobs)) == jobs


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gets_whole_photos_in_large_batches(model):
    photos = list(np.random.default_rng(0).integers(256, size=(70, 480, 640, 3), dtype=np.uint8))
    model.device = torch.device("cuda")
    predictor = Predictor()
    predictor.model = lambda inputs: [(len(inputs), one["image"].is_cuda, one["image"].cpu()) for one in inputs]
    sizes, on_gpu, images = zip(*predictor.batch(photos), strict=True)
    assert sizes == (32,) * 64 + (6,) * 6 and all(on_gpu)
    assert np.array_equal(torch.stack(images).permute(0, 2, 3, 1).numpy(), photos)


FORKING = """
import multiprocessing, pickle, sys
from uniondet_d2 import Predictor, get_config

def scores(predictor):
    outputs = [predictor(sys.argv[1]), *predictor.batch([sys.argv[1]])]
    return [output["interactions"].scores.tolist() for output in outputs]

def check():
    assert scores(predictor) == expected

predictor = Predictor(get_config("V-COCO/uniondet_detr_R_50", {"MODEL.UNIONDET.SHORT_EDGE": 320}))
expected = scores(predictor)
assert expected[0] and scores(pickle.loads(pickle.dumps(predictor))) == expected
child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
child.start()
child.join(100)
sys.exit(child.exitcode != 0)
"""


def test_a_used_predictor_can_be_pickled_and_forked():
    subprocess.run([sys.executable, "-c", FORKING, ROOT / "demo/football.jpg"], check=True, timeout=200)
