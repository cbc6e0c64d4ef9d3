import sys

import pytest

from uniondet_d2 import UserError
from uniondet_d2.registries import import_modules


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_module_runs_once_under_either_name(tmp_path, capsys):
    (tmp_path / "parts_run_once.py").write_text("print('ran')")
    import_modules(["parts_run_once.py", "parts_run_once", str(tmp_path / "parts_run_once.py")])
    assert capsys.readouterr().out == "ran\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.py", "no such file"),
        ("gone", "give a .py file"),
        ("gone.parts", "give a .py file"),
        ("some/folder", "give a .py file"),
        ("json.py", "another module is called json"),
        ("v1.2.py", "no dot"),
    ],
)
def test_what_cannot_be_imported_is_named(tmp_path, name, cause):
    (tmp_path / "json.py").touch()
    (tmp_path / "v1.2.py").touch()
    with pytest.raises(UserError, match=cause):
        import_modules([name])


def test_a_modules_own_missing_import_is_not_mistaken_for_it(tmp_path):
    (tmp_path / "parts_with_a_need.py").write_text("import a_package_that_is_absent")
    with pytest.raises(ModuleNotFoundError, match="a_package_that_is_absent"):
        import_modules(["parts_with_a_need"])
