"""What a bag holds, without reading its messages where an index tells."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from alight.errors import AlightError
from alight.logs.decoding import topic_name, type_name
from alight.logs.files import opened
from alight.logs.storage import Index
from alight.recording.bag import INFORMATION, METADATA_FILE
from alight.util.files import MEBIBYTE, read_yaml

_QUICKLY_READ = 64 * MEBIBYTE


def index_of(file: Path) -> Index:
    state = file.stat()
    return _index_of(file, state.st_ino, state.st_size, state.st_mtime_ns)


@lru_cache(maxsize=1024)
def _index_of(file: Path, *_: int) -> Index:
    """Kept while the file stays as it is, since one without an index is read whole for it."""
    with opened(file) as storage:
        index = storage.index()
    counts = Counter[tuple[str, str]]()
    for (topic, kind), count in index.counts.items():
        counts[topic_name(topic), type_name(kind)] += count
    return index._replace(counts=+counts)


def joined(indices: Iterable[Index]) -> Index:
    every = list(indices)
    filled = [each for each in every if each.counts] or every
    return Index(
        sum((each.counts for each in every), Counter()),
        min(each.first for each in filled),
        max(each.last for each in filled),
        all(each.is_whole for each in every),
    )


def listed_index(folder: Path, files: Sequence[Path]) -> Index | None:
    """By metadata.yaml, if that lists just these files, and they would be slow to count: sqlite3
    keeps no sums, and a packed file hides its own."""
    slow = [each for each in files if each.suffix.lower() in (".db3", ".zstd")]
    if sum(each.stat().st_size for each in slow) <= _QUICKLY_READ:
        return None
    with suppress(AlightError, AttributeError, LookupError, TypeError, ValueError):
        listed = read_yaml(folder / METADATA_FILE, "bag")[INFORMATION]
        if {Path(x).name for x in listed["relative_file_paths"]} != {x.name for x in files}:
            return None
        counts = Counter[tuple[str, str]]()
        for each in listed["topics_with_message_count"]:
            topic = each["topic_metadata"]
            counts[topic_name(topic["name"]), topic["type"]] += int(each["message_count"])
        first = int(listed["starting_time"]["nanoseconds_since_epoch"])
        if counts := +counts:
            return Index(counts, first, first + int(listed["duration"]["nanoseconds"]))
    return None
