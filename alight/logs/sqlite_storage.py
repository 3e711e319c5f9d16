"""A file of rosbag2's sqlite3 storage."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from alight.logs.storage import Index, Storage, Wanted
from alight.recording.mcap_file import Entry

_ROWS = "SELECT topic_id, timestamp, data FROM messages"
_SUMS = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY topic_id"
_ENDS = (  # A file that was cut off lacks one of these.
    "SELECT (SELECT max(id) FROM messages), (SELECT min(timestamp) FROM messages), "
    "(SELECT max(timestamp) FROM messages)"
)


class SqliteStorage(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # As immutable, it needs no lock, and leaves no journal in the user's folder.
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
        try:
            self._database.execute("PRAGMA writable_schema=ON")  # Or a cut-off file is refused.
            rows = self._database.execute("SELECT id, name, type FROM topics")
            self._topics = {number: (str(name), str(kind)) for number, name, kind in rows}
        except sqlite3.Error:
            self.close()
            raise
        try:
            self._database.execute(_ENDS).fetchall()
        except sqlite3.DatabaseError:
            self.is_whole = False

    def close(self) -> None:
        self._database.close()

    def stored_index(self) -> Index | None:
        rows = None
        with suppress(sqlite3.DatabaseError):
            rows = self._database.execute(_SUMS).fetchall() if self.is_whole else None
        if rows is None or not all(isinstance(each, int) for row in rows for each in row):
            return None
        counts = Counter[tuple[str, str]]()
        for number, count, _, _ in (row for row in rows if row[0] in self._topics):
            counts[self._topics[number]] += count
        first, last = min((x[2] for x in rows), default=0), max((x[3] for x in rows), default=0)
        return Index(counts, first, last)

    def entries(self, is_wanted: Wanted) -> Iterator[Entry]:
        numbers = [number for number, (name, _) in self._topics.items() if is_wanted(name)]
        query = f"{_ROWS} WHERE topic_id IN ({','.join('?' * len(numbers))}) ORDER BY timestamp"
        # Of a file that was cut off, the index is no use, and half a page reads as empty rows.
        rows = self._database.execute(*((query, numbers) if self.is_whole else (_ROWS, ())))
        for number, nanoseconds, data in rows:
            if not isinstance(nanoseconds, int):
                self.is_whole = False
                return
            if number in numbers:
                yield Entry(*self._topics[number], nanoseconds, data)
