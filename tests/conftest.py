import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def datasets():
    """The folder of real data; tests that ask for it skip without one."""
    root = os.environ.get("DETECTRON2_DATASETS")
    if not root or not Path(root).is_dir():
        pytest.skip("DETECTRON2_DATASETS does not name a folder")
    return Path(root)
