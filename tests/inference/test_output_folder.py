from pathlib import Path

import pytest

from uniondet_d2.errors import UserError
from uniondet_d2.inference.output_folder import (
    choose_output_folder,
    is_output_folder,
    mark_output_folder,
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).touch()


def test_the_default_is_the_first_folder_without_finished_results():
    touch("output/detect/interactions.jsonl")
    touch("output/detect-2/unfinished.jpg")
    assert choose_output_folder(None, overwrite=False) == Path("output/detect-2")
    assert choose_output_folder(None, overwrite=True) == Path("output/detect")
    assert choose_output_folder("mine", overwrite=False) == Path("mine")


def test_a_folder_with_the_users_own_files_is_never_marked():
    touch("photos/trip/a.jpg")
    touch("elsewhere/b.jpg")
    mark_output_folder(Path("photos/new"), ["photos"])
    mark_output_folder(Path("elsewhere"), ["photos"])
    with pytest.raises(UserError, match="mix with the inputs"):
        mark_output_folder(Path("photos/trip"), ["photos"])
    assert is_output_folder(Path("photos/new"))
    assert not is_output_folder(Path("elsewhere"))
    assert not is_output_folder(Path("photos/trip"))
