"""A policy that `alight export` wrote, built for this host."""

import ctypes
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from alight.errors import AlightError
from alight.flight.states import States
from alight.geometry import Array
from alight.quadrotor.onboard import Build

_SOURCES = ("alight_policy.c", "alight_network.c", "alight_room.c")


class ExportedPolicy:
    """One instance of it for each of `count` drones."""

    def __init__(self, folder: Path, count: int) -> None:
        sources = [folder.absolute() / "src" / name for name in _SOURCES]
        if not all(source.is_file() for source in sources):
            raise AlightError(f"{folder} is not what `alight export` writes. Give its --out")
        if (compiler := shutil.which(os.environ.get("CC", "cc"))) is None:
            raise AlightError("there is no C compiler. Install gcc")
        with tempfile.TemporaryDirectory() as scratch:
            library = Path(scratch, "policy.so")
            command = [compiler, "-O2", "-shared", "-fPIC", "-o", str(library), *map(str, sources)]
            built = subprocess.run([*command, "-lm"], capture_output=True, text=True, check=False)
            if built.returncode:
                raise AlightError(f"{folder} does not compile: {built.stderr[:500]}")
            self._library = ctypes.CDLL(str(library))
        policy, room, size = (
            ctypes.c_uint32.in_dll(self._library, name).value
            for name in ("alightPolicyDigest", "alightRoomDigest", "alightMemoryBytes")
        )
        self.build = Build(policy, room)
        self._library.alightStep.restype = ctypes.c_bool
        self._memories = [ctypes.create_string_buffer(size) for _ in range(count)]
        for memory in self._memories:
            self._library.alightInit(memory)

    def rest(self, drone: int) -> None:
        """While another controller flies it."""
        self._library.alightRest(self._memories[drone])

    def hear(self, drone: int, now: float, packet: bytes) -> None:
        size = ctypes.c_size_t(len(packet))
        self._library.alightHear(self._memories[drone], packet, size, _millis(now))

    def step(self, drone: int, now: float, own: States, goal: Array, set_at: float) -> Array | None:
        """The four thrusts; None where the stock controller must fly."""
        state = np.concatenate([part[drone] for part in own], dtype=np.float32)
        aim = np.concatenate([goal, np.zeros(3)], dtype=np.float32)
        thrusts = np.zeros(4, np.float32)
        arguments = state.ctypes, aim.ctypes, _millis(set_at), _millis(now), thrusts.ctypes
        return thrusts if self._library.alightStep(self._memories[drone], *arguments) else None


def _millis(seconds: float) -> ctypes.c_uint32:
    return ctypes.c_uint32(round(1000 * seconds))
