"""`distribute_work` on its own; test_detect.py starts whole process groups."""

import os
import socket
from functools import partial

from uniondet_d2.errors import UserError
from uniondet_d2.inference.workers import distribute_work, run_in_group


def refuse(*_):
    raise UserError("refused")


def refuse_odd(number):
    return refuse() if number % 2 else number


def write_outcomes(folder):
    outcomes = []
    for plan, work in [(refuse, str), (range, refuse_odd), (range, str)]:
        try:
            outcomes.append(distribute_work(plan, work))
        except UserError as error:
            outcomes.append(str(error))
    (folder / os.environ["LOCAL_RANK"]).write_text(repr(outcomes))
    return 0


def test_errors_reach_the_main_process_alone_and_nobody_hangs(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    assert run_in_group(partial(write_outcomes, tmp_path), 2) == 0
    assert (tmp_path / "0").read_text() == "['refused', 'refused', ['0', '1']]"
    assert (tmp_path / "1").read_text() == "[[], [], []]"
