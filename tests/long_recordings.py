"""Recordings of any length, made of one short drive over and over."""

import struct
from contextlib import closing

from alight.piloting import OperatorInput
from alight.readings import Command
from alight.recording import bag
from alight.recording.mcap_file import McapFile
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from support import Drive, room

_STAMPED = ("/scan", "/odom", "/pose", "/cmd_vel", "/cmd_vel_policy", "/cmd_vel_teleop")


class _Meddler:
    """Drives half of the time."""

    count = 0

    def react(self, truth, status):
        self.count += 1
        is_driving = self.count % 20 < 10
        return (
            OperatorInput(teleop=Command(0.1, 0.5)) if is_driving else OperatorInput(release=True)
        )


def record_lap(folder, robot, seconds):
    drive = Drive(room(), robot, picks_goals=True)
    with closing(Recorder(folder, robot, drive.pilot.task)) as recorder:
        for moment in drive.run(seconds, _Meddler(), until_event=False):
            recorder.record(moment.time, step_messages(*moment[:-1]))
    return folder


def repeat(lap, lap_seconds, folder, laps):
    with closing(McapFile(lap / "part_0.mcap")) as file:
        entries = list(file.entries())
    folder.mkdir()
    writer = bag.BagFileWriter(folder / "part_0.mcap", file.metadata)
    for later in range(0, laps * lap_seconds, lap_seconds):
        for topic, type_name, nanoseconds, data in entries:
            if topic in _STAMPED:  # The header's seconds follow four bytes that name the encoding.
                seconds = struct.unpack_from("<i", data, 4)[0] + later
                data = data[:4] + struct.pack("<i", seconds) + data[8:]
            writer.write((topic, type_name, nanoseconds + later * 10**9, data))
    writer.finish()
    bag.write_metadata(folder)
    return folder
