"""SigLIP's encoders against those of `transformers`. The model is downloaded on first use."""

import shutil

import cv2
import pytest
import torch
from torch.nn import functional as F

from tests.docs import ROOT
from uniondet_d2 import Predictor, UserError, get_config
from uniondet_d2.modeling.appearance import sentences
from uniondet_d2.modeling.appearance.phrases import general_rivals
from uniondet_d2.modeling.appearance.sentences import SentenceEncoder
from uniondet_d2.modeling.appearance.siglip import load_image_encoder, siglip_files
from uniondet_d2.runtime.int8 import Int8Network

FILES = siglip_files(get_config())
CROP = cv2.resize(cv2.imread(str(ROOT / "demo/football.jpg")), (224, 224), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def reference():
    from transformers import SiglipModel

    return SiglipModel.from_pretrained(FILES.source, revision=FILES.revision).requires_grad_(False)


def test_the_image_encoder_equals_transformers_and_int8_stays_near(reference):
    crops = torch.from_numpy(CROP).permute(2, 0, 1)[None].float()
    expected = F.normalize(reference.vision_model((crops.flip(1) / 255 - 0.5) / 0.5).pooler_output)
    encoder = load_image_encoder(FILES)
    torch.testing.assert_close(encoder(crops), expected, atol=1e-5, rtol=0)
    assert float(Int8Network(encoder)(crops)[0] @ expected[0]) > 0.99


def test_shipped_and_typed_sentences_equal_transformers(reference, tmp_path):
    from transformers import AutoTokenizer

    texts = [general_rivals()[0], general_rivals()[-1], "a photo of a person sautéing O'Brien's onions", "on " * 100]
    tokenizer = AutoTokenizer.from_pretrained(FILES.source, revision=FILES.revision)
    tokens = tokenizer(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt")
    expected = F.normalize(reference.text_model(tokens.input_ids).pooler_output)
    encoder = SentenceEncoder(get_config(overrides={"MODEL.UNIONDET.CACHE.DIR": tmp_path}))
    torch.testing.assert_close(encoder(texts), expected, atol=1e-3, rtol=0)
    assert encoder.logit_scale == pytest.approx(float(reference.logit_scale.exp()))


def test_only_a_new_sentence_needs_the_text_encoder(tmp_path, monkeypatch):
    cache = {"MODEL.UNIONDET.CACHE.DIR": tmp_path}
    first = SentenceEncoder(get_config(overrides=cache))(["a photo of a person yodelling"])
    monkeypatch.setattr(sentences, "load_text_encoder", None)
    assert torch.equal(SentenceEncoder(get_config(overrides=cache))(["a photo of a person yodelling"]), first)
    no_cache = {"MODEL.UNIONDET.CACHE.ENABLED": False}
    assert len(Predictor(get_config(None, no_cache)).vocabulary.actions) == 26
    assert len(Predictor(get_config("HICO-DET/uniondet_detr_R_50_siglip", no_cache)).vocabulary.actions) == 117


def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    encoder = SentenceEncoder(get_config(overrides={"MODEL.UNIONDET.CACHE.DIR": tmp_path / "file/cache"}))
    assert encoder(["a photo of a person yodelling"]).shape == (1, 768)


def test_another_siglip_serves_typed_actions_but_not_the_fitted_probe(tmp_path):
    from transformers import SiglipConfig, SiglipModel

    sizes = {"hidden_size": 768, "intermediate_size": 8, "num_hidden_layers": 0}
    model = SiglipModel(SiglipConfig(text_config=sizes, vision_config=sizes | {"image_size": 32}))
    model.save_pretrained(tmp_path)
    shutil.copy(FILES.file("tokenizer.json"), tmp_path)
    options = {"SIGLIP.SOURCE": tmp_path, "CACHE.ENABLED": False, "SHORT_EDGE": 128, "PRECISION": "fp32"}
    options = {f"MODEL.UNIONDET.{key}": value for key, value in options.items()}
    typed = Predictor(get_config(None, options | {"MODEL.UNIONDET.SCORE_THRESH": 0}, actions="wave"))
    assert typed(CROP)["interactions"].to_records()[0]["action"] == "wave"
    with pytest.raises(UserError, match="fitted with another SigLIP"):
        Predictor(get_config(None, options))
