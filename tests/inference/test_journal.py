import pickle

import pytest

from uniondet_d2.errors import UserError
from uniondet_d2.inference.journal import Journal

SETTINGS = {"model": "a", "sizes": (1, 2)}


@pytest.fixture
def result(tmp_path):
    return tmp_path / "out" / "result.jsonl"


def leave_unfinished(result, *entries, settings=SETTINGS, overwrite=False):
    with Journal(result, settings, overwrite=overwrite) as journal, journal.writer() as writer:
        for key, value in entries:
            writer.append(key, value)


def test_resumes_and_publishes_in_the_order_asked(result):
    leave_unfinished(result, ("clip", b"1\n"), ("clip", b"2"), ("é,\t]\n", b'{"a":\t[]}'), ("stale", b"0"))
    assert not result.exists()
    with Journal(result, SETTINGS) as journal:
        assert journal.resumed and "clip" in journal and "new" not in journal
        assert [span.count for span in journal.spans("clip")] == [2]
        for key, value in [("new", b"4"), ("clip", b"3")]:
            with pickle.loads(pickle.dumps(journal.writer())) as writer:
                writer.append(key, value)
        journal.publish(["new", "absent", "é,\t]\n", "clip"])
    assert result.read_bytes() == b'4\n{"a":\t[]}\n1\n2\n3\n'
    assert list(result.parent.iterdir()) == [result]


def test_a_cut_at_any_byte_keeps_exactly_the_whole_lines(result):
    entries = [("a", b"[1]"), ("b", b"[[2]]"), ("c", b"3")]
    leave_unfinished(result, *entries)
    (file,) = result.parent.glob(".*/*.jsonl")
    whole = file.read_bytes()
    for length in range(len(whole), 0, -1):
        file.write_bytes(whole[:length])
        whole_lines = whole[:length].count(b"\n")
        with Journal(result, SETTINGS) as journal:
            assert list(journal.values(["a", "b", "c"])) == [value for _, value in entries[:whole_lines]]


def test_other_runs_are_not_replaced_unasked(result):
    leave_unfinished(result, ("a", b"1"))
    with pytest.raises(UserError, match="unfinished run that differs in: model;"):
        leave_unfinished(result, settings=SETTINGS | {"model": "b"})
    with Journal(result, SETTINGS) as journal:
        journal.publish(["a"])
    with pytest.raises(UserError, match="would replace"):
        leave_unfinished(result)
    assert result.read_bytes() == b"1\n"
    assert list(result.parent.iterdir()) == [result]


def test_overwriting_keeps_the_old_result_until_the_new_is_whole(result):
    leave_unfinished(result, ("a", b"1"), settings={"model": "b"})
    result.write_bytes(b"old\n")
    leave_unfinished(result, ("b", b"2"), overwrite=True)
    assert result.read_bytes() == b"old\n"
    with Journal(result, SETTINGS, overwrite=True) as journal:
        journal.publish(["a", "b"])
    assert result.read_bytes() == b"2\n"


def test_one_run_at_a_time(result):
    with Journal(result, SETTINGS), pytest.raises(UserError, match="another run is writing"):
        leave_unfinished(result, overwrite=True)
    assert not any(result.parent.iterdir())
