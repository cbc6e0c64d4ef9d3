import os
from pathlib import Path

import pytest

from uniondet_d2 import UserError
from uniondet_d2.outputs import atomic_path, check_outputs, remove_partial_files, unused_paths


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kept.json").write_text("old")
    return Path("kept.json")


def test_an_existing_file_needs_overwrite(kept):
    with pytest.raises(UserError, match="--overwrite"):
        check_outputs([Path("new.json"), kept])
    check_outputs([kept], overwrite=True)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_replaced_under_any_name(kept, link):
    link(kept, "alias.json")
    with pytest.raises(UserError, match="is an input"):
        check_outputs([Path("alias.json")], ["absent.json", kept.absolute()], overwrite=True)


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [(["a.json", "./b/../a.json"], "same name"), (["kept.json/below/a.json"], "not a folder"), (["."], "is a folder")],
)
def test_outputs_that_cannot_be_written(outputs, cause):
    with pytest.raises(UserError, match=cause):
        check_outputs([Path(name) for name in outputs], overwrite=True)


def test_default_names_move_on_together():
    Path("kept-2.jpg").touch()
    assert unused_paths(Path("kept"), [".json", ".jpg"]) == [Path("kept-3.json"), Path("kept-3.jpg")]


def test_a_failed_write_leaves_the_old_content_and_nothing_else(kept):
    with pytest.raises(KeyboardInterrupt), atomic_path(kept) as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert list(Path().iterdir()) == [kept]
    assert kept.read_text() == "old"


def test_only_half_written_files_are_removed(kept):
    killed_write = atomic_path("new.json")
    killed_write.__enter__().write_text("ne")
    remove_partial_files([Path()])
    assert list(Path().iterdir()) == [kept]
