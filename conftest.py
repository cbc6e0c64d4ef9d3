"""Set-up for the examples in docstrings, which pytest runs as tests. The fixtures of tests/ are in its own conftest."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def folder_for_examples(request: pytest.FixtureRequest) -> None:
    """Run each example in an empty folder with a copy of demo/, so that it may read those photos and write files."""
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        shutil.copytree(Path(__file__).with_name("demo"), folder / "demo")
        request.getfixturevalue("monkeypatch").chdir(folder)
