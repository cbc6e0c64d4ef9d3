import gzip

import pytest

from uniondet_d2.data import detections
from uniondet_d2.data.detections import detections_line, read_detections
from uniondet_d2.errors import UserError

LINE = detections_line("é.jpg", [{"action": "run"}], frame=3)


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl", bytes), ("a.jsonl.GZ", gzip.compress)])
def test_marks_line_ends_and_empty_lines_do_not_matter(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack((b"\xef\xbb\xbf" + LINE.replace(b"\n", b"\r\n \r\n")) * 2))
    line = {"version": 1, "file_name": "é.jpg", "frame": 3, "interactions": [{"action": "run"}]}
    assert list(read_detections(tmp_path / name)) == [(1, line), (3, line)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", LINE + LINE[:20], "line 2: not one whole JSON object"),
        ("a.jsonl", b'{"version": 2}', "format version 2"),
        ("a.jsonl", b'{"file_name": "a"}', "'interactions' is missing"),
        ("a.jsonl", b"[1]", "one object a line"),
        ("a.jsonl", LINE.decode().encode("utf-16"), "not UTF-8"),
        ("a.jsonl", b"x" * 300, "longer than the limit"),
        ("a.jsonl.gz", gzip.compress(LINE)[:-9], "not a whole gzip file"),
    ],
)
def test_faults(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(detections, "MAX_LINE_CHARACTERS", 200)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        list(read_detections(tmp_path / name))
