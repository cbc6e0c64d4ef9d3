import json

import pytest

from uniondet_cli import main


@pytest.fixture
def evaluate(tmp_path, capsys):
    """Runs `uniondet evaluate`, and gives what --json wrote, or the error line."""

    def run(detections, dataset, *options):
        output = tmp_path / "scores.json"
        status = main(
            ["evaluate", str(detections), "--dataset", str(dataset), "--json", str(output), *map(str, options)]
        )
        error = capsys.readouterr().err
        assert error.count("\n") == status
        return error or json.loads(output.read_text())

    return run


@pytest.fixture
def answer_key(datasets):
    """Gives a detections file, and what the benchmark's official program made of it."""

    def find(name):
        path = datasets.parent / "answer-keys" / f"{name}.jsonl.gz"
        if not path.is_file():
            pytest.skip(f"needs {path}")
        return path, json.loads(path.with_name(f"{name}.expected.json").read_text())

    return find
