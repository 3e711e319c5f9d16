"""A run's folder: who writes in it, and the checkpoint to go on from."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from alight.errors import NO_ROOM, AlightError
from alight.geometry import Array
from alight.robots.differences import Differences
from alight.util.files import lock_folder, make_folder
from alight.util.outputs import check_outputs
from alight.util.settings import Settings, validate
from alight_policies.checkpoint import load_checkpoint
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.versions import POLICY_FILE
from alight_policies.training.process_group import ProcessGroup, is_distributed
from alight_policies.training.settings import TrainingRun

CHECKPOINT_FILE = "checkpoint.npz"


class _Found(Settings):
    differences: Differences
    findings: tuple[str, ...]


class Checkpoint(NamedTuple):
    path: Path
    document: dict[str, Any]
    arrays: dict[str, Array]

    @property
    def run(self) -> TrainingRun:
        return validate(TrainingRun, self.document.get("run"), f"checkpoint {self.path}")

    @property
    def lineage(self) -> tuple[Stage, ...]:
        stages = self.document["lineage"]
        return tuple(validate(Stage, each, f"checkpoint {self.path}") for each in stages)

    @property
    def found(self) -> dict[str, Any]:
        """What practice had found of the robot, as keys of a policy's metadata."""
        given = {key: self.document[key] for key in _Found.model_fields if key in self.document}
        return dict(validate(_Found, given, f"checkpoint {self.path}")) if given else {}

    @property
    def misfit(self) -> str:
        """What to say if its arrays have other shapes than the run's."""
        module = f", or module {x} as it is now" if (x := self.run.network.module) else ""
        return (
            f"checkpoint {self.path} does not fit this alight{module}. Start afresh, --from the "
            f"{POLICY_FILE} beside it"
        )

    def fits(self, live: Mapping[str, Array]) -> bool:
        pairs = ((self.arrays.get(key), array) for key, array in live.items())
        return all(
            kept is not None and (kept.shape, kept.dtype.names) == (array.shape, array.dtype.names)
            for kept, array in pairs
        )

    def restore(self, live: Mapping[str, Array]) -> None:
        if not self.fits(live):
            raise AlightError(self.misfit)
        for key, array in live.items():
            array[...] = self.arrays[key]


def interrupted_run(folder: Path) -> TrainingRun:
    return _read(folder / CHECKPOINT_FILE).run


def find_checkpoint(
    run: TrainingRun, folder: Path, resume: bool, force: bool, group: ProcessGroup
) -> Checkpoint | None:
    """Under torchrun, all take the newest that any worker has, asked or not: torchrun repeats the
    same command after a death, and may move the workers among the hosts."""
    path, is_shared = folder / CHECKPOINT_FILE, is_distributed()
    own = _read(path) if (is_shared and path.exists()) or resume else None
    if own is not None and own.run.fingerprint != run.fingerprint:
        cure = "give that run's options" if is_shared else "leave --resume out"
        raise AlightError(f"{folder} already holds a run. Choose another --out, or {cure}")
    if own is None and path.exists() and not force:
        raise AlightError(
            f"{folder} already holds a run. Choose another --out, add --resume to carry on with "
            "it, or add --force to replace it"
        )
    check_outputs([folder / POLICY_FILE], force or bool(own and _holds_policy_of(own, folder)))
    if not is_shared:
        return own
    steps, fingerprints = group.gather([own.document["steps"] if own else -1, run.fingerprint]).T
    if (fingerprints != run.fingerprint).any():
        raise AlightError("the workers were asked for different runs. Give all the same options")
    if steps.max() < 0:
        return None
    return _read(path, group.broadcast(path.read_bytes() if own else b"", int(steps.argmax())))


def claim(folder: Path, group: ProcessGroup, stack: ExitStack) -> bool:
    """Whether this worker writes in the folder. One does in each, be it shared or a host's own."""
    make_folder(folder)
    try:
        stack.callback(os.close, lock_folder(folder, "is being trained into", across_hosts=True))
    except AlightError:
        if group.gather([False]).any():
            return False
        raise
    group.gather([True])
    return True


@contextmanager
def explaining_a_full_disk(folder: Path) -> Iterator[None]:
    """Around what writes into a run's folder."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        can_resume = (folder / CHECKPOINT_FILE).exists() and not is_distributed()
        then = "add --resume to carry on from the last checkpoint" if can_resume else "train again"
        raise AlightError(
            f"cannot write {error.filename or f'in {folder}'}: {error.strerror}. Make room on that "
            f"disk, and {then}"
        ) from error


def _holds_policy_of(checkpoint: Checkpoint, folder: Path) -> bool:
    """As opposed to one that was put there while the run was interrupted."""
    try:
        stage = load_policy(folder / POLICY_FILE).metadata.lineage[-1]
        return stage.command == checkpoint.lineage[-1].command
    except AlightError:
        return False


def _read(path: Path, content: bytes = b"") -> Checkpoint:
    return Checkpoint(path, *load_checkpoint(path, content))
