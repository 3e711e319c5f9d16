"""From a network to a version in the folder: the fitted robot goes in, and paired runs judge it."""

import logging
from typing import Any

import onnx

from alight.errors import AlightError
from alight.robots.differences import differences
from alight_policies.finetuning.modelling import Modelling
from alight_policies.finetuning.paired import Needs, PairedRuns
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.runtime.metadata import METADATA_KEY, Evidence, Stage
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.versions import Versions

_log = logging.getLogger(__name__)
COMPARING = "comparing a new version with the one in use, in the simulator"
_LONGEST_WAIT = 300.0  # Seconds of recording.


def with_metadata(policy: Policy, **changes: Any) -> Policy:
    model = onnx.load_from_string(policy.content)
    document = policy.metadata.model_copy(update=changes).model_dump_json()
    onnx.helper.set_model_props(model, {METADATA_KEY: document})
    return Policy(model.SerializeToString(), policy.source)


class Candidates:
    """One at a time. The folder must hold the base."""

    def __init__(self, versions: Versions, base: Policy, modelling: Modelling, seed: int) -> None:
        self._versions, self._base, self._modelling, self._seed = versions, base, modelling, seed
        self.latest = self._in_use = versions.load(versions.numbers()[-1])
        self.evidence: Evidence | None = None
        """Of the last paired runs."""
        self.has_passed = False
        """Whether the last candidate became a version."""
        self._published_at = 0.0
        self._trial: tuple[Policy, PairedRuns] | None = None

    @property
    def is_busy(self) -> bool:
        return self._trial is not None

    @property
    def awaits_the_pilot(self) -> bool:
        """Not for ever: the pilot may have refused the file, or its user have chosen another."""
        waited = self._modelling.seconds - self._published_at
        return self.latest.version > self._modelling.judged and waited < _LONGEST_WAIT

    @property
    def in_use(self) -> Policy:
        version = self._modelling.in_use
        if self._in_use.version != version and version in self._versions.numbers():
            self._in_use = self._versions.load(version)
        return self._in_use

    def offer(self, network: Policy, stage: Stage, needs: Needs) -> None:
        """Without a model of the robot, there are no paired runs, and it is left to the pilot."""
        modelling, robot = self._modelling, self._modelling.robot
        self._take_up_newer_versions()
        fitted: dict[str, Any] = {}
        if is_modelled := bool(modelling.fit.seconds or modelling.learned):
            known = differences(modelling.stated, robot)
            fitted = {"robot": robot, "differences": known, "findings": modelling.fit.findings}
            before = network.metadata.trained_on or network.metadata.robot
            fitted["trained_on"] = None if stage.method == DEFAULT_RECIPE else before
        lineage = *self.latest.metadata.lineage, stage
        candidate = with_metadata(network, lineage=lineage, evidence=None, **fitted)
        if not is_modelled:
            self._publish(candidate)
            return
        self._seed += 1
        self._trial = candidate, PairedRuns(candidate, self.in_use, robot, self._seed, needs)

    def withdraw(self) -> None:
        self._trial = None

    def work(self, seconds: float) -> None:
        if self._trial is None or self._trial[1].work(seconds):
            return
        (candidate, runs), self._trial = self._trial, None
        self.evidence, self.has_passed = runs.evidence, False
        if runs.passes:
            self._publish(with_metadata(candidate, evidence=runs.evidence))

    def _publish(self, candidate: Policy) -> None:
        self._take_up_newer_versions()
        stage = candidate.metadata.lineage[-1].model_copy(update={"parent": self.latest.digest})
        version = with_metadata(candidate, lineage=(*self.latest.metadata.lineage, stage))
        self._versions.keep(version)
        self.latest, self.has_passed, self._published_at = version, True, self._modelling.seconds

    def _take_up_newer_versions(self) -> None:
        """The sync node may have brought some."""
        versions = self._versions
        while (newest := max(versions.numbers(), default=0)) > self.latest.version:
            try:
                self.latest = versions.load_tuned(newest, self._base)
            except AlightError as error:
                _log.warning("%s. It is now %s", error, versions.set_aside(newest).name)
