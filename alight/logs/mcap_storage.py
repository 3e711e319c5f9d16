"""An MCAP file of any recorder."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mcap.reader import make_reader

from alight.logs.storage import Index, Storage, Wanted
from alight.recording.bag import is_recording
from alight.recording.mcap_file import Entry, McapFile


class McapStorage(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = McapFile(path)

    def close(self) -> None:
        self._file.close()

    def stored_index(self) -> Index | None:
        with closing(McapFile(self.path)) as file:
            if (statistics := file.statistics()) is None:
                return None
        counts = Counter[tuple[str, str]]()
        for number, count in statistics.channel_message_counts.items():
            counts[file.channels[number]] += count
        if counts.total() != statistics.message_count:  # The counts by channel are optional.
            return None
        return Index(counts, statistics.message_start_time, statistics.message_end_time)

    def entries(self, is_wanted: Wanted) -> Iterator[Entry]:
        # alight's own are in order, and the index of their many chunks would fill the memory.
        if not is_recording(self.path) and (index := self.stored_index()):
            yield from self._by_index([topic for topic, _ in index.counts if is_wanted(topic)])
            return
        file, size = self._file, self.path.stat().st_size
        for entry in file.entries():
            self.share_read = file.offset / size
            if is_wanted(entry.topic):
                yield entry
        self.is_whole = file.is_finished

    def _by_index(self, topics: list[str]) -> Iterator[Entry]:
        """It passes over the chunks that hold none of the topics."""
        with self.path.open("rb") as stream:
            reader = make_reader(stream, validate_crcs=True)
            for schema, channel, message in reader.iter_messages(topics) if topics else ():
                type_name = schema.name if schema else ""
                yield Entry(channel.topic, type_name, message.log_time, message.data)
