"""Where a recording's robots believed they were, and what they sensed from there."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from alight.core.report_view import Locator
from alight.core.status import Status
from alight.geometry import Vector3
from alight.readings import MAP_FRAME
from alight.recording.reader import RecordedStep
from alight.util.thinning import Thinned
from alight_cli.report.tallies import Returns

MOST_SHEETS = 4
_MOST_SAMPLES, _MOST_PLACES = 30_000, 1000
_SAMPLE_SECONDS, _SCAN_SECONDS = 0.09, 0.45


class Sample(NamedTuple):
    stretch: int
    """Counts the times that the pose leapt, or the pilot was restarted."""
    robots: Mapping[str, tuple[Vector3, str]]
    """The position and the driver, by name."""


@dataclass
class Sheet:
    """All that lies in one frame. Odometry's is another one whenever it begins anew."""

    frame: str
    began: float
    """Seconds into the recording."""
    samples: Thinned[Sample]
    steps: int = 0
    returns: Returns = field(default_factory=Returns)
    places: dict[str, Thinned[Vector3]] = field(
        default_factory=lambda: defaultdict(lambda: Thinned(_MOST_PLACES))
    )
    """By the kind of incident."""


class Tracks:
    def __init__(self) -> None:
        self.sheets: dict[tuple[str, int], Sheet] = {}
        self.dropped_sheets = 0
        self._sheet: Sheet | None = None
        self._stretch, self._sampled_at, self._scanned_at = 0, -math.inf, -math.inf

    def begin(self, locator: Locator) -> None:
        """Before the steps of each run of the pilot."""
        self._locator, self._stretch = locator, self._stretch + 1

    def add(self, step: RecordedStep, statuses: Mapping[str, Status], seconds: float) -> None:
        """`seconds` count from the recording's start."""
        (locator := self._locator).follow(step, statuses)
        self._stretch += locator.has_jumped
        if not locator.frame:
            self._sheet = None
            return
        sheet = self._sheet = self._sheet_for(locator.frame, seconds, len(statuses))
        sheet.steps += 1
        if seconds - self._sampled_at >= _SAMPLE_SECONDS:
            self._sampled_at = seconds
            if sheet.samples.wants_next():
                places = ((name, locator.position(name)) for name in statuses)
                placed = {name: (at, statuses[name].driver) for name, at in places if at}
                sheet.samples.add(Sample(self._stretch, placed))
        is_due = seconds - self._scanned_at >= _SCAN_SECONDS
        if is_due and (obstacles := locator.obstacles(step)) is not None:
            self._scanned_at = seconds
            sheet.returns.add(obstacles)

    def note(self, kind: str, robot: str) -> None:
        """An incident, where that robot was in the last step."""
        if self._sheet is not None and (position := self._locator.position(robot)):
            places = self._sheet.places[kind]
            if places.wants_next():
                places.add(position)

    def _sheet_for(self, frame: str, seconds: float, robots: int) -> Sheet:
        key = frame, 0 if frame == MAP_FRAME else self._stretch
        if key not in self.sheets:
            if len(self.sheets) > MOST_SHEETS:
                del self.sheets[min(self.sheets, key=lambda each: self.sheets[each].steps)]
                self.dropped_sheets += 1
            self.sheets[key] = Sheet(frame, seconds, Thinned(2 * (_MOST_SAMPLES // (2 * robots))))
        return self.sheets[key]
