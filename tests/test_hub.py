from pathlib import Path

import pytest

from uniondet_d2 import UserError, get_config, hub, progress
from uniondet_d2.hub import HubModel


def test_a_first_download_shows_its_size_and_progress_also_in_a_log(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "_ANNOUNCED_BYTES", 10**6)
    monkeypatch.setattr("huggingface_hub.utils.are_progress_bars_disabled", lambda: False)
    monkeypatch.setattr(progress, "_LOG_INTERVAL_SECONDS", 0)
    options = get_config().MODEL.UNIONDET.SIGLIP
    model = HubModel(options.SOURCE, options.REVISION)
    assert model.file("tokenizer.json").startswith(str(tmp_path))
    shown = capsys.readouterr().err
    assert f"Downloading {options.SOURCE} (2 MB)" in shown
    assert "100%" in shown
    model.file("tokenizer.json")
    assert capsys.readouterr().err == ""


def test_a_name_that_cannot_be_a_model_is_one_clear_error():
    with pytest.raises(UserError, match="is not a folder"):
        HubModel("no/such/folder").file("config.json")


def test_a_cache_that_cannot_be_written_does_not_stop_a_download(tmp_path, monkeypatch, capsys):
    (tmp_path / "home").touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "home/hub"))
    options = get_config().MODEL.UNIONDET.SIGLIP
    assert "siglip" in Path(HubModel(options.SOURCE, options.REVISION).file("config.json")).read_text()
    assert "Set HF_HOME" in capsys.readouterr().err


def test_a_download_that_drops_is_one_line(monkeypatch):
    def drop(*_, **__):
        raise RuntimeError("peer closed the connection\nwithout sending the whole body")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", drop)
    with pytest.raises(UserError, match="check the name and the connection, and repeat the command"):
        HubModel("someone/model").file("config.json")
