"""Worker processes."""

import os
import signal
import subprocess
import sys

import pytest

from alight.util.workers import LastingWorker

DIES_WITH_A_LARGE_JOB_WAITING = """
import os
from alight.util.workers import LastingWorker

with LastingWorker() as worker:
    lost = worker.submit(os._exit, 1)
    waiting = worker.submit(len, bytes(10_000_000))
    print(type(lost.exception()).__name__, waiting.result())
"""


def test_a_program_ends_although_its_worker_died_with_a_large_job_waiting():
    command = [sys.executable, "-c", DIES_WITH_A_LARGE_JOB_WAITING]
    said = subprocess.check_output(command, text=True, timeout=60)
    assert said == "BrokenExecutor 10000000\n"


BUSY = """
import os, time
from alight.util.workers import LastingWorker, map_on_cores

def lasting():
    worker = LastingWorker()
    worker.submit(os.getpid).result()
    worker.submit(exec, "import time; print(flush=True); time.sleep(100)")
    time.sleep(100)

def nap(index):
    print(flush=True)
    time.sleep(0.1)

def pool():
    map_on_cores("napping", nap, 5000, 2)

if __name__ == "__main__":
    try:
        {}()
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.parametrize(
    ("kind", "is_killed"), [("lasting", True), ("pool", True), ("pool", False)]
)
def test_busy_workers_end_with_their_parent(tmp_path, kind, is_killed):
    (script := tmp_path / "busy.py").write_text(BUSY.format(kind))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline()
        parent.kill() if is_killed else os.killpg(parent.pid, signal.SIGINT)
        _, errors = parent.communicate(timeout=30)  # The pipes end once no worker holds them.
    assert b"Traceback" not in errors


def test_a_lasting_worker_hands_on_errors_and_ignores_ctrl_c():
    with LastingWorker() as worker:
        pid = worker.submit(os.getpid).result()
        os.kill(pid, signal.SIGINT)
        assert isinstance(worker.submit(int, "x").exception(), ValueError)
        assert worker.submit(os.getpid).result() == pid
