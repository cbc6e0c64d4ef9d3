"""Keeping the results of a long run, so that after a kill it goes on where it stopped.

A journal is a hidden folder beside the result file. It holds:

- settings.json: what decides the results. Only a run with equal settings resumes the journal.
- 1.jsonl, 2.jsonl, ...: `[key, value]` lines. Each writer appends to a new file of its own, so processes need
  no lock among them, and a line that a kill cut short is never read or continued.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import orjson

from ..errors import UserError, first_few
from ..outputs import StrPath, atomic_path, claim_outputs, keep_earlier_result, write_json

_FORMAT_VERSION = 1
"""Stored with the settings, so that a journal in another format is not resumed."""
_SEPARATOR = b",\t"
"""Between the key and the value. JSON escapes any tab in a key, so the value can be found without parsing."""
_LINE_END = b"]\n"


class JournalWriter:
    """Appends to one file of a journal. Get one from `Journal.writer`, and use it as a context manager.

    Until it is entered, it can be pickled and sent to another process.

    Args:
        path: the file, which no other writer may use.
    """

    _file: BinaryIO

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> Self:
        self._file = self._path.open("ab")
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def append(self, key: str, value: bytes) -> None:
        """Add a value. Once this returns, the value survives a kill of the process.

        Args:
            key: what the value belongs to, such as a file. A key may have many values, such as a video's frames.
            value: one line of JSON, with or without its newline.
        """
        self._file.write(b"[" + orjson.dumps(key) + _SEPARATOR + value.rstrip() + _LINE_END)
        self._file.flush()


@dataclass(slots=True)
class JournalSpan:
    """Where consecutive values of one key lie, so that a whole video's index takes no more memory than a photo's.

    Attributes:
        file: one of the journal's files.
        offset: the position of the first line in it, in bytes.
        count: the number of lines.
    """

    file: Path
    offset: int
    count: int = 0


def read_values(spans: Iterable[JournalSpan]) -> Iterator[bytes]:
    """Read values from a journal's files, one at a time.

    Args:
        spans: what `Journal.spans` gave, in this or another process.

    Yields:
        Each value as it was appended, without a newline.
    """
    for span in spans:
        with span.file.open("rb") as lines:
            lines.seek(span.offset)
            for _ in range(span.count):
                _key, _, rest = lines.readline().partition(_SEPARATOR)
                yield rest.removesuffix(_LINE_END)


class Journal:
    """The unfinished form of a result file, which one run at a time holds as a context manager.

    Entering it resumes a journal with equal settings, or else starts a new one. `key in journal` and `spans` see
    what was there on entry or at the last `reload`. Leaving it removes the folder, unless that holds work that is
    not yet published.

    Args:
        result: the file that the run will write in the end.
        settings: whatever decides the values, as plain data that JSON can hold. An error names the entries that
            differ from an unfinished run's, so choose names that a user understands.
        overwrite: whether a finished result, or a journal with other settings, may be replaced. The old result
            stays until the new one is whole.

    Attributes:
        result: the result file, as a `Path`.
        resumed: whether entering found a journal with equal settings.

    Raises:
        UserError: on entry, as `claim_outputs` does, or if another run's journal would be lost without `overwrite`.

    Example:
        A first run finishes one of two photos and stops:

        >>> settings = {"threshold": 0.5}
        >>> with Journal("counts.jsonl", settings) as journal, journal.writer() as writer:
        ...     writer.append("a.jpg", b'{"people": 2}')

        The second run does only what is left, and writes the result:

        >>> photos = ["a.jpg", "b.jpg"]
        >>> with Journal("counts.jsonl", settings) as journal:
        ...     with journal.writer() as writer:
        ...         for photo in photos:
        ...             if photo not in journal:
        ...                 print("working on", photo)
        ...                 writer.append(photo, b'{"people": 0}')
        ...     journal.publish(photos)
        working on b.jpg
        >>> journal.result.read_text().splitlines()
        ['{"people": 2}', '{"people": 0}']
    """

    def __init__(self, result: StrPath, settings: Mapping[str, Any], *, overwrite: bool = False) -> None:
        self.result = Path(result)
        self.resumed = False
        # Going through JSON turns tuples into lists, so that the settings compare equal to the stored ones.
        self._settings = orjson.loads(orjson.dumps({"journal format": _FORMAT_VERSION, **settings}))
        self._overwrite = overwrite
        self._folder = self.result.with_name(f".{self.result.name}.journal")
        self._settings_file = self._folder / "settings.json"
        self._claim = ExitStack()
        self._spans: dict[str, list[JournalSpan]] = {}
        self._last_file_number = 0

    def __enter__(self) -> Self:
        self._claim.enter_context(claim_outputs([self.result], overwrite=self._overwrite))
        try:
            self._resume_or_start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        with self._claim:
            if not self.has_unpublished_work():
                shutil.rmtree(self._folder, ignore_errors=True)

    def __contains__(self, key: str) -> bool:
        return key in self._spans

    def has_unpublished_work(self) -> bool:
        """Return whether any writer, of this run or an earlier one, has appended something since the last `finish`."""
        return self._settings_file.exists() and any(file.stat().st_size for file in self._files())

    def spans(self, key: str) -> list[JournalSpan]:
        """Locate the values of a key without reading them.

        Args:
            key: as given to `JournalWriter.append`.

        Returns:
            What `read_values` takes, in this or another process. Empty for a key that has no values.
        """
        return self._spans.get(key, [])

    def writer(self) -> JournalWriter:
        """Return a writer with a new file of its own. Take one for each process."""
        self._last_file_number += 1
        return JournalWriter(self._folder / f"{self._last_file_number}.jsonl")

    def reload(self) -> None:
        """Index the files again, so that look-ups see all that has been written up to now."""
        self._spans = {}
        for file in self._files():
            self._last_file_number = max(self._last_file_number, int(file.stem))
            previous_key = None
            for key, offset in _complete_lines(file):
                if key != previous_key:
                    self._spans.setdefault(key, []).append(JournalSpan(file, offset))
                self._spans[key][-1].count += 1
                previous_key = key

    def values(self, keys: Iterable[str]) -> Iterator[bytes]:
        """Read all that has been written under some keys up to now.

        Args:
            keys: in the order wanted. One without values is passed over.

        Returns:
            A lazy iterator over the values, those of each key in the order in which they were appended.
        """
        self.reload()
        return read_values(span for key in keys for span in self.spans(key))

    def publish(self, keys: Iterable[str]) -> None:
        """Write the result file as JSON Lines, one value a line, and `finish`.

        Args:
            keys: those whose values belong in the result, in the order wanted. Other values are dropped.

        Raises:
            UserError: if there are no values and an earlier result, or if the file was changed meanwhile.
        """
        keys = list(keys)
        values = self.values(keys)
        if not any(key in self for key in keys):
            keep_earlier_result(self.result, "nothing could be read")
        with atomic_path(self.result) as partial, partial.open("wb") as lines:
            lines.writelines(value + b"\n" for value in values)
        self.finish()

    def finish(self) -> None:
        """Give up the journal. Call this instead of `publish` after writing the result in another format."""
        # Files without settings count for nothing, so this one step is enough even if the process is killed next.
        self._settings_file.unlink(missing_ok=True)

    def _resume_or_start(self) -> None:
        stored_settings = {}
        if self._settings_file.exists():
            stored_settings = orjson.loads(self._settings_file.read_bytes())
        self.resumed = stored_settings == self._settings
        if self.resumed:
            self.reload()
            return
        if not self._overwrite:
            self._refuse_to_replace(stored_settings)
        self.finish()
        for file in self._files():
            file.unlink()
        write_json(self._settings_file, self._settings)

    def _refuse_to_replace(self, stored_settings: dict[str, Any]) -> None:
        """Raise `UserError` if starting anew would lose another run's unfinished work."""
        remedy = "choose another output, or pass --overwrite"
        if self.has_unpublished_work():
            names = stored_settings | self._settings
            changed = [name for name in names if stored_settings.get(name) != self._settings.get(name)]
            raise UserError(
                f"{self.result} belongs to an unfinished run that differs in: {first_few(changed)}; "
                f"repeat its command to finish it, {remedy}"
            )

    def _files(self) -> list[Path]:
        """The writers' files, oldest first."""
        return sorted(self._folder.glob("[0-9]*.jsonl"), key=lambda file: int(file.stem))


def _complete_lines(file: Path) -> Iterator[tuple[str, int]]:
    """Yield the key and the byte offset of each line, and stop at the first that a kill or a power cut damaged."""
    offset = 0
    with file.open("rb") as lines:
        for line in lines:
            try:
                key, _ = orjson.loads(line)
            except orjson.JSONDecodeError:
                return
            if not line.endswith(_LINE_END):
                return
            yield key, offset
            offset += len(line)
