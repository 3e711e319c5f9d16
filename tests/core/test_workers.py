"""Worker processes."""

import subprocess
import sys

DIES_WITH_A_LARGE_JOB_WAITING = """
import os
from alight.util.workers import LastingWorker

with LastingWorker() as worker:
    worker.submit(os._exit, 1)
    lost = worker.submit(len, bytes(10_000_000))
    print(type(lost.exception()).__name__, worker.submit(len, "again").result())
"""


def test_a_program_ends_although_its_worker_died_with_a_large_job_waiting():
    command = [sys.executable, "-c", DIES_WITH_A_LARGE_JOB_WAITING]
    assert subprocess.check_output(command, text=True, timeout=60) == "BrokenProcessPool 5\n"
