"""Starts Isaac Sim 6. Most of its modules only exist once it runs, hence `isaac_stage`."""

import sys
from typing import Any

_NO_TELEMETRY = [
    "--/telemetry/enableAnonymousData=false",
    "--/telemetry/enableAnonymousAppName=false",
    "--/structuredLog/enable=0",
    "--/crashreporter/skipOldDumpUpload=1",
]


def Engine(path: str, prims: dict[str, Any], tick: float, window: bool) -> Any:
    del sys.argv[1:]  # SimulationApp hands them on to Kit.
    try:
        from isaacsim import SimulationApp
    except (SystemExit, EOFError) as error:
        raise ValueError(
            f"Isaac Sim did not start ({error}). If it asks about NVIDIA's licence, run "
            f"`{sys.executable} -c 'import isaacsim'` in a terminal and answer it yourself"
        ) from error
    app = SimulationApp(
        {
            "headless": not window,
            "disable_viewport_updates": not window,
            "enable_crashreporter": False,
            "extra_args": _NO_TELEMETRY,
        }
    )
    from alight_sim.ground.workers.isaac_stage import Stage

    return Stage(app, path, prims, tick, window)
