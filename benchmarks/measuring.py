"""What the benchmarks share: the `alight` command, one core, BARN's files, and the peers."""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

from alight.errors import AlightError
from alight.util.progress import progress_bar

_ROOT, _PEERS = Path(__file__).parents[1], Path(__file__).with_name("peers")
_PEERS_ENVIRONMENT = _ROOT / ".venv/peers"
_BARN_ARCHIVE = _ROOT.parent / "shared/data/barn/test-worlds.tar.xz"

Round = Callable[[], float]
"""Does some work, and returns its rate."""
peers_option = click.option(
    "--peers/--no-peers", default=True, help=f"They are installed into {_PEERS_ENVIRONMENT.name}."
)
barn_option = click.option(
    "--barn", type=Path, metavar="DIR", help="BARN's test worlds.  [default: from ../shared/data]"
)


class Finished(NamedTuple):
    figures: dict[str, Any]
    seconds: float


def alight(*arguments: object, threads: int = 0) -> Finished:
    """Runs the command with --json, by default on all cores."""
    began, command = time.monotonic(), [sys.executable, "-m", "alight_cli", *map(str, arguments)]
    limits = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS") * bool(threads), str(threads))
    result = subprocess.run(
        [*command, "--json"], capture_output=True, text=True, env=os.environ | limits
    )
    if result.returncode:
        raise AlightError(f"alight {arguments[0]} failed: {result.stderr.strip()[-500:]}")
    return Finished(json.loads(result.stdout), time.monotonic() - began)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """For this thread, and the processes that it starts."""
    usable = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(usable)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, usable)


@contextmanager
def barn_folder(given: Path | None) -> Iterator[Path]:
    if given is not None:
        yield given
        return
    if not _BARN_ARCHIVE.is_file():
        raise AlightError(f"there is no {_BARN_ARCHIVE}. Give BARN's folder with --barn")
    with tarfile.open(_BARN_ARCHIVE) as archive, tempfile.TemporaryDirectory() as folder:
        archive.extractall(folder, filter="data")
        yield Path(folder, "BARN")


def median_rates(name: str, rounds: Mapping[str, Round], repeats: int) -> dict[str, float]:
    """They take turns, since a shared machine's speed changes from minute to minute. The first
    turn only warms up."""
    rates = []
    with progress_bar(name, 1 + repeats) as bar:
        for _ in range(1 + repeats):
            rates.append({key: work() for key, work in rounds.items()})
            bar.update()
    return {key: statistics.median(each[key] for each in rates[1:]) for key in rounds}


def peer(stack: ExitStack, script: str, work: Mapping[str, Any]) -> Round:
    """A script of peers/ reads its work as one line of JSON, and answers each further line with
    the rate of one round."""
    command, pipe = [_peers_python(), _PEERS / script], subprocess.PIPE
    process = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
    print(json.dumps(work), file=process.stdin, flush=True)

    def one_round() -> float:
        print(file=process.stdin, flush=True)
        for line in process.stdout or ():
            if line.startswith("rate "):
                return float(line.split()[1])
        raise AlightError(f"the peer in {script} has failed: see above, or add --no-peers")

    return one_round


def _peers_python() -> Path:
    """Its own packages come first, and then alight's, which the peer that trains needs."""
    python, wanted = _PEERS_ENVIRONMENT / "bin/python", _PEERS / "requirements.txt"
    installed = _PEERS_ENVIRONMENT / wanted.name
    if installed.is_file() and installed.read_text() == wanted.read_text():
        return python
    click.echo(f"Installing the peers into {_PEERS_ENVIRONMENT}", err=True)
    subprocess.run([sys.executable, "-m", "venv", _PEERS_ENVIRONMENT], check=True)
    (packages,) = _PEERS_ENVIRONMENT.glob("lib/python*/site-packages")
    link = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    (packages / "alight.pth").write_text(link)
    if subprocess.call([python, "-m", "pip", "install", "-qr", wanted], stdout=sys.stderr):
        raise AlightError("the peers could not be installed: see above, or add --no-peers")
    installed.write_text(wanted.read_text())
    return python
