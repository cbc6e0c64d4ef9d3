import json

import pytest

from tests.toy import TINY, command_line, write_dataset
from uniondet_cli import main


@pytest.mark.filterwarnings("ignore:torch.meshgrid")
def test_the_benchmark_reports_each_row(tmp_path):
    """The figures themselves are never tested: they belong to the machine."""
    settings = TINY | {"SOLVER.IMS_PER_BATCH": 2}
    words = ["--runs", "2", "--json", str(tmp_path / "out.json"), "--dataset", str(write_dataset(tmp_path))]
    assert main(["benchmark", "--only", "paper", "training", *words, "--opts", *command_line(settings)]) == 0
    rows = json.loads((tmp_path / "out.json").read_text())["timings"]
    assert [row["speedup"] is None for row in rows] == [True, False, True, True, False]
    assert all(0 < row["median_ms"] <= row["p95_ms"] for row in rows)
