"""Keeping the results of a long run, so that after a kill it goes on where it stopped.

    with Journal(result_file, settings) as journal:
        with journal.writer() as writer:
            for key in keys:
                if key not in journal:
                    writer.append(key, work(key))
        journal.publish(keys)

A journal is a hidden folder beside the result. Each writer appends `[key, value]` lines to a file of
its own, so processes need no lock, and a line torn by a kill is simply never read.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import orjson
from filelock import FileLock, Timeout

from ..errors import UserError, first_few
from ..outputs import StrPath, atomic_path

_FORMAT = 1
# JSON escapes the tabs in a key, so this finds the value without parsing it.
_SEPARATOR = b",\t"
_END = b"]\n"


class JournalWriter:
    """Appends to one file of a journal. Until it is entered, it can be sent to another process."""

    _file: BinaryIO

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> Self:
        self._file = self._path.open("ab")
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def append(self, key: str, value: bytes) -> None:
        """Add one line of JSON under `key`, which may have any number. It survives a kill from here on."""
        self._file.write(b"[" + orjson.dumps(key) + _SEPARATOR + value.rstrip() + _END)
        self._file.flush()


@dataclass(slots=True)
class Stretch:
    """Consecutive values of one key: a video's frames take no more memory than one photo."""

    file: Path
    offset: int
    count: int = 0


def read_values(stretches: Iterable[Stretch]) -> Iterator[bytes]:
    """The values as they were appended, without a line end."""
    for stretch in stretches:
        with stretch.file.open("rb") as lines:
            lines.seek(stretch.offset)
            for _ in range(stretch.count):
                yield lines.readline().partition(_SEPARATOR)[2].removesuffix(_END)


class Journal:
    """The unfinished form of the file `result`, held by one run at a time.

    `settings` is whatever decides the values, as JSON. A journal with equal settings is resumed. A finished
    result, or a journal with other settings, is a UserError unless `overwrite`; the old result stays until
    the new one is whole. Look-ups see what was there on entry, or at the last `reload`.
    """

    def __init__(self, result: StrPath, settings: Mapping[str, Any], *, overwrite: bool = False) -> None:
        self.result = Path(result)
        self.resumed = False
        self._settings = orjson.loads(orjson.dumps({"journal format": _FORMAT, **settings}))
        self._overwrite = overwrite
        self._folder = self.result.with_name(f".{self.result.name}.journal")
        self._settings_file = self._folder / "settings.json"
        self._lock = FileLock(self._folder / "lock")
        self._stretches: dict[str, list[Stretch]] = {}
        self._file_count = 0

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"another run is writing {self.result}") from None
        try:
            self._begin()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        keep = self.holds_work()
        self._lock.release()
        if not keep:
            shutil.rmtree(self._folder, ignore_errors=True)

    def __contains__(self, key: str) -> bool:
        return key in self._stretches

    def holds_work(self) -> bool:
        """Whether anything has been written that is not yet published."""
        return self._settings_file.exists() and any(file.stat().st_size for file in self._files())

    def stretches(self, key: str) -> list[Stretch]:
        """Where the key's values lie, for `read_values` in this or another process."""
        return self._stretches.get(key, [])

    def writer(self) -> JournalWriter:
        """A new writer; take one for each process."""
        self._file_count += 1
        return JournalWriter(self._folder / f"{self._file_count}.jsonl")

    def reload(self) -> None:
        self._stretches = {}
        for file in self._files():
            self._file_count = max(self._file_count, int(file.stem))
            previous = None
            for key, offset in _whole_entries(file):
                if key != previous:
                    self._stretches.setdefault(key, []).append(Stretch(file, offset))
                self._stretches[key][-1].count += 1
                previous = key

    def values(self, keys: Iterable[str]) -> Iterator[bytes]:
        """All that has been written under these keys up to now, in their order."""
        self.reload()
        return read_values(stretch for key in keys for stretch in self.stretches(key))

    def publish(self, keys: Iterable[str]) -> None:
        """Write the values of these keys to `result` as JSON Lines, and finish."""
        with atomic_path(self.result) as partial, partial.open("wb") as lines:
            lines.writelines(value + b"\n" for value in self.values(keys))
        self.finish()

    def finish(self) -> None:
        """Give up the journal. Call it instead of `publish` after writing `result` in another format."""
        self._settings_file.unlink(missing_ok=True)

    def _begin(self) -> None:
        earlier = orjson.loads(self._settings_file.read_bytes()) if self._settings_file.exists() else {}
        self.resumed = earlier == self._settings
        if self.resumed:
            self.reload()
            return
        remedy = "choose another output, or pass --overwrite"
        if not self._overwrite and self.holds_work():
            changed = [name for name in earlier | self._settings if earlier.get(name) != self._settings.get(name)]
            raise UserError(
                f"{self.result} belongs to an unfinished run that differs in: {first_few(changed)}; "
                f"repeat its command to finish it, {remedy}"
            )
        if not self._overwrite and self.result.exists():
            raise UserError(f"{self.result} holds another run's results; {remedy}")
        self.finish()
        for file in self._files():
            file.unlink()
        with atomic_path(self._settings_file) as partial:
            partial.write_bytes(orjson.dumps(self._settings))

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.jsonl"), key=lambda file: int(file.stem))


def _whole_entries(file: Path) -> Iterator[tuple[str, int]]:
    """The key and the offset of each line before the first that a kill or a power cut spoilt."""
    offset = 0
    with file.open("rb") as lines:
        for line in lines:
            try:
                key, _ = orjson.loads(line)
            except orjson.JSONDecodeError:
                return
            if not line.endswith(_END):
                return
            yield key, offset
            offset += len(line)
