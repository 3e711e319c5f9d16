"""Live system identification: what a growing recording tells of the robot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Protocol

from pydantic import NonNegativeFloat

from alight.util.settings import Settings

if TYPE_CHECKING:
    from alight.recording.reader import RecordedStep


class RobotFit(Settings):
    """The learner writes these, and the pilot's safety filter goes by the newest."""

    format: Literal[1] = 1
    changes: dict[str, Any]
    """Keys of the robot file, by section. They are values and no differences, so they may be
    applied twice. Those of `randomise` say how sure the fit is."""
    seconds: NonNegativeFloat
    """Of the recording that it rests on."""
    findings: tuple[str, ...] = ()
    """Where the robot differs from its file beyond that file's ranges, each in a few words. With
    none, there is nothing to repair."""
    warnings: tuple[str, ...] = ()
    """What no fit explains, and what to check."""


class Identifier(Protocol):
    """Its memory and the time of a fit are bounded, however long the recording is."""

    def add(self, step: RecordedStep) -> None:
        """Is shown every step, in order."""

    def fit(self) -> RobotFit | None:
        """None while the robot has moved too little."""
