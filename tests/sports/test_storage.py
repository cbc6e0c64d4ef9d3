import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from uniondet_d2 import UserError
from uniondet_d2.config.package_files import WEIGHTS_DIR
from uniondet_d2.sports import SportClassifier, storage


def test_bad_model_files_are_named(tmp_path, monkeypatch):
    SportClassifier.load().save(tmp_path / "good")
    (tmp_path / "short").write_bytes((tmp_path / "good").read_bytes()[:-9])
    save_file({"x": np.zeros(1)}, tmp_path / "foreign")
    shutil.copy(WEIGHTS_DIR / "sports_body.safetensors", tmp_path / "body")
    monkeypatch.setattr(storage, "FORMAT_VERSION", 2)
    causes = {
        "absent": "no such",
        "short": "cut short",
        "foreign": "other model",
        "body": "other model",
        "good": "format 1",
    }
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            SportClassifier.load(tmp_path / name)
