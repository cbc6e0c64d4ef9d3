import json

import pytest

from uniondet_cli import main


@pytest.fixture
def evaluate(tmp_path, capsys):
    """Runs `uniondet evaluate`, and gives what --json wrote, or the error line."""

    def run(detections, dataset, *options):
        output = tmp_path / "scores.json"
        words = ["evaluate", detections, "--dataset", dataset, "--json", output, *options]
        status = main([str(word) for word in words])
        error = capsys.readouterr().err
        assert error.count("\n") == status  # A failure prints exactly one line, and a success none.
        return error or json.loads(output.read_text())

    return run


@pytest.fixture
def answer_key(datasets):
    """Gives a detections file, and what the data set's official program made of it."""

    def find(name):
        path = datasets.parent / "answer-keys" / f"{name}.jsonl.gz"
        if not path.is_file():
            pytest.skip(f"needs {path}")
        return path, json.loads(path.with_name(f"{name}.expected.json").read_text())

    return find
