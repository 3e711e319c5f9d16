"""The folder in which a learner leaves policies for the pilot."""

from pathlib import Path

from alight.errors import AlightError
from alight_policies.runtime.policy import Policy, load_policy

EXPLORATION = 0.1
"""The noise on the policy's actions while it is being fine-tuned."""


def versions_folder(recording: Path) -> Path:
    return recording / "policies"


def version_path(recording: Path, version: int) -> Path:
    return versions_folder(recording) / f"v{version:05d}.onnx"


def newest_version(recording: Path) -> Path | None:
    return max(versions_folder(recording).glob("v[0-9]*.onnx"), default=None)


def descends_from(policy: Policy, base: Policy) -> bool:
    return any(stage.parent == base.digest for stage in policy.metadata.lineage)


class UpdateWatcher:
    def __init__(self, recording: Path, base: Policy) -> None:
        self._recording, self._base = recording, base
        self._seen: Path | None = None

    def poll(self) -> Policy | None:
        """The newest version if it is new, loaded and checked. A bad file raises, once."""
        newest = newest_version(self._recording)
        if newest is None or newest == self._seen:
            return None
        self._seen = newest
        policy = load_policy(newest)
        if not descends_from(policy, self._base):
            raise AlightError(f"policy {newest} was not fine-tuned from {self._base.source}")
        return policy
