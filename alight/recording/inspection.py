"""What a recording holds, and finishing one that was cut off."""

import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from alight.core.status import read_status
from alight.core.status_counts import StatusCounts
from alight.errors import AlightError
from alight.recording import bag
from alight.recording.mcap_file import McapFile
from alight.recording.reader import RecordingReader, about_file
from alight.util.files import partial_name


def files_of(folder: Path) -> list[Path]:
    if not (paths := bag.bag_files(folder)):
        raise AlightError(f"{folder} holds no .mcap file. Give the folder of a recording")
    return paths


def describe_recording(folder: Path) -> dict[str, Any]:
    paths = files_of(folder)
    seconds: dict[str, float] = {}
    counts: Counter[str] = Counter()
    followers: dict[tuple[int, str], StatusCounts] = {}
    versions, last = set(), None
    with closing(RecordingReader(folder)) as reader:
        for step in reader.steps():
            if last is not None and last.part == step.part:
                before = last.status["driver"]
                seconds[before] = seconds.get(before, 0.0) + max(step.time - last.time, 0.0)
            for name, status in read_status(step.status).items():
                follower = followers.setdefault((step.part, name), StatusCounts(bool(name)))
                counts["takeovers"] += follower.news(step.time, status).takeovers
                counts[str(status.event)] += 1
            versions.add(step.status["policy_version"])
            last = step
    return {
        "seconds": round(sum(seconds.values()), 2),
        "seconds_by_driver": {driver: round(each, 2) for driver, each in seconds.items()},
        "goals_reached": counts["reached"],
        "goals_abandoned": counts["abandoned"],
        "takeovers": counts["takeovers"],
        "policy_versions": sorted(versions),
        "messages": dict(sorted(reader.messages.items())),
        "unfinished_files": [path.name for path in paths if path.name in reader.unfinished],
    }


def repair_recording(folder: Path) -> None:
    """Gives each file that was cut off its index and footer, which other tools need. Where a file
    is damaged before its end, the original is kept beside it. Nothing of another tool's changes."""
    paths, lock = files_of(folder), bag.lock(folder)
    try:
        surveys = [_survey(path) for path in paths]
        for file, keeps_original in surveys:
            if not file.is_finished:
                _finish(file, keeps_original)
        is_mixed = any(bag.is_foreign(file) for file, _ in surveys)
        if not (is_mixed and (folder / bag.METADATA_FILE).exists()):
            bag.write_metadata(folder)
    finally:
        os.close(lock)


def _survey(path: Path) -> tuple[McapFile, bool]:
    """The file read to its end, and whether finishing it could lose more than a cut-off end."""
    with closing(McapFile(path)) as file:
        for _ in file.entries():
            pass
        if not file.is_finished and bag.is_foreign(file):
            raise AlightError(f"{path} was not recorded by alight. Use `mcap recover` on it")
        return file, not about_file(file) or file.hides_more()


def _finish(survey: McapFile, keeps_original: bool) -> None:
    path = survey.path
    try:
        writer = bag.BagFileWriter(partial_name(path), survey.metadata)
        with closing(McapFile(path)) as file:
            for entry in file.entries():
                writer.write(entry)
        writer.finish()
    except OSError as error:
        partial_name(path).unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, f"a repaired copy of {path}") from error
    if keeps_original:
        bag.set_aside(path)
    partial_name(path).replace(path)
