"""The versions of a policy, in the folder of the recording that they were learned from."""

import filecmp
import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, NonNegativeInt

from alight.errors import AlightError
from alight.tasks.task import make_task
from alight.util import files
from alight.util.settings import Settings, validate
from alight_policies.runtime.metadata import Evidence
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.promotion import CHOSEN, Verdict
from alight_policies.runtime.trials import Goal

FORMAT = 1
POLICY_FILE, FOLDER = "policy.onnx", "policies"
_NAME = re.compile(r"v(\d{5,9})\.onnx")
Document = TypeVar("Document", bound=Settings)
Corner = Annotated[list[float], Field(min_length=2, max_length=2)]
Place = Annotated[list[float], Field(min_length=2, max_length=3)]


class PracticeState(Settings):
    """What a pilot needs to carry on. Only the pilot writes it."""

    format: Literal[1] = 1
    incumbent: int
    fallback: int | None = None
    verdicts: dict[int, Verdict] = Field(default_factory=dict)
    records: dict[int, list[bool]] = Field(default_factory=dict)
    totals: dict[int, tuple[NonNegativeInt, NonNegativeInt]] = Field(default_factory=dict)
    """By version: all of its goals, and the unassisted ones. `records` has only the last."""
    reasons: dict[int, str] = Field(default_factory=dict)
    """By version: why it was taken or dropped, or how its trial stands."""
    trial: tuple[int, list[Goal]] | None = None
    """The version on trial, and the goals of that trial so far."""
    findings: list[str] = Field(default_factory=list)
    """What the pilot has learned of the robot, in sentences."""
    troubles: list[Place] = Field(default_factory=list)
    fence: list[Corner] = Field(default_factory=list)
    ceiling: float | None = None
    obeyed: int = 0
    """The `serial` of the last choice that it has taken up."""

    def totals_of(self, version: int) -> tuple[int, int]:
        """Where a file has none, the record is all that is known."""
        record = self.records.get(version, ())
        return self.totals.get(version, (len(record), sum(record)))


class Choice(Settings):
    """The user's wish to go back to a version."""

    format: Literal[1] = 1
    version: int
    serial: int
    newest: int
    """What was learned up to this version is not to undo the choice."""


class Versions:
    """The lowest is the base, which all others descend from."""

    def __init__(self, recording: Path) -> None:
        self.recording, self.folder = recording, recording / FOLDER
        self._in_use = recording / POLICY_FILE
        self._claims: dict[tuple[int, int], dict[str, Any]] = {}

    def path(self, version: int) -> Path:
        return self.folder / f"v{version:05d}.onnx"

    def numbers(self) -> list[int]:
        names = (_NAME.fullmatch(path.name) for path in self.folder.glob("v*.onnx"))
        return sorted(int(name[1]) for name in names if name)

    def load(self, version: int) -> Policy:
        if not self.path(version).is_file():
            numbers = self.numbers()
            has = f"has {numbers[0]} to {numbers[-1]}" if numbers else "has none"
            raise AlightError(f"there is no version {version}: {self.recording} {has}")
        if (policy := load_policy(self.path(version))).version != version:
            raise policy.refusal(f"is version {policy.version}. Remove it")
        return policy

    def load_tuned(self, version: int, base: Policy) -> Policy:
        """Refuses one that could not take the place of `base`."""
        policy = self.load(version)
        if base.digest not in {policy.digest, *(x.parent for x in policy.metadata.lineage)}:
            raise policy.refusal(f"was not fine-tuned from {base.source}")
        robot = policy.stated_robot
        # The user may since have put into the robot file what was learned, and the base not fit it.
        task = make_task(base.metadata.task, robot, base.metadata.task_settings)
        if policy.task_on(robot).settings != task.settings:
            raise policy.refusal(f"observes differently from {base.source}")
        return policy

    def set_aside(self, version: int) -> Path:
        """So that its number is free again. Returns where it is now."""
        path = self.path(version)
        return path.rename(path.with_name(f"refused-{time.time_ns()}-{path.name}"))

    def keep(self, policy: Policy) -> None:
        files.make_folder(self.folder)
        files.write_whole(self.path(policy.version), policy.content)

    def check_has(self, policy: Policy) -> None:
        """A folder takes any policy at first, and after that only its own versions."""
        numbers = self.numbers()
        is_own = policy.version in numbers and self.load(policy.version).digest == policy.digest
        if numbers and not is_own:
            raise AlightError(
                f"{self.recording} holds the fine-tuning of another policy than {policy.source}. "
                "Give that policy, or record into another folder"
            )
        if numbers:
            self._check_in_use_is_a_copy()
        elif self._in_use.exists() and load_policy(self._in_use).digest != policy.digest:
            raise AlightError(f"{self._in_use} would be lost. Give that policy, or another folder")

    def begin_with(self, policy: Policy) -> Policy:
        """Returns the base."""
        self.check_has(policy)
        if not self.numbers():
            self.keep(policy)
        return self.load(self.numbers()[0])

    def read_state(self) -> PracticeState | None:
        return read_document(self.folder / "practice.json", PracticeState)

    def write_state(self, state: PracticeState) -> None:
        files.write_whole(self.folder / "practice.json", state.model_dump_json().encode())

    def put_in_use(self, policy: Policy) -> None:
        files.write_whole(self._in_use, policy.content)

    def read_choice(self) -> Choice | None:
        return read_document(self.folder / "choice.json", Choice)

    def choose(self, version: int) -> None:
        """A pilot takes it up between two goals, or when it next starts."""
        policy = self.load(version)
        choice = Choice(version=version, serial=time.time_ns(), newest=self.numbers()[-1])
        self._check_in_use_is_a_copy()
        document = choice.model_dump_json().encode()
        files.write_together({self.folder / "choice.json": document, self._in_use: policy.content})

    def describe(self) -> list[dict[str, Any]]:
        """A row for each version."""
        if not (numbers := self.numbers()):
            raise AlightError(f"{self.recording} holds no versions. Give a folder of fine-tuning")
        state, choice = self.read_state() or PracticeState(incumbent=numbers[0]), self.read_choice()
        in_use = choice.version if choice and choice.serial != state.obeyed else state.incumbent
        verdicts = state.verdicts | {state.incumbent: "replaced"} | {in_use: "in use"}
        stages = self.load(numbers[-1]).metadata.lineage
        reasons = state.reasons | ({} if in_use == state.incumbent else {in_use: CHOSEN})
        return [
            {
                "version": number,
                "verdict": verdicts.get(number, "not tried"),
                "goals": state.totals_of(number)[0],
                "unassisted": state.totals_of(number)[1],
                **stages[number].model_dump(include={"method", "steps", "parent"}),
                **self._claims_of(number),
                "reason": reasons.get(number, ""),
            }
            for number in numbers
        ]

    def findings(self) -> list[str]:
        """What the pilot has learned of the robot, in sentences."""
        return state.findings if (state := self.read_state()) else []

    def _claims_of(self, version: int) -> dict[str, Any]:
        """What the learner wrote into it. The console asks again every few seconds."""
        key = version, self.path(version).stat().st_mtime_ns
        if key not in self._claims:
            self._claims[key] = {"findings": [], "evidence": None}
            with suppress(AlightError):  # A damaged version must not hide the others.
                metadata = self.load(version).metadata
                self._claims[key] = metadata.model_dump(mode="json", include=set(self._claims[key]))
        return self._claims[key]

    def _check_in_use_is_a_copy(self) -> None:
        """Of one of the versions, so that nothing is lost when another takes its place."""
        in_use, versions = self._in_use, self.folder.glob("*.onnx")
        if in_use.exists() and not any(filecmp.cmp(in_use, x, shallow=False) for x in versions):
            raise AlightError(
                f"{in_use} is no version in {self.folder}, and would be lost. Move it away"
            )


def account_of(row: Mapping[str, Any]) -> list[str]:
    """In sentences, what is known of the version in that row of `Versions.describe`."""
    found = "; ".join(each.removesuffix(".") for each in row["findings"])
    model = found and f"Its model of the robot differs from the file: {found}."
    evidence = row["evidence"] and str(Evidence(**row["evidence"]))
    return [each for each in (model, evidence, row["reason"]) if each]


def read_document(path: Path, model: type[Document]) -> Document | None:
    """One of the JSON files beside the versions; None if it is not there."""
    if not path.exists():
        return None
    try:
        values = dict(json.loads(files.read_text(path, "file", 16 * files.MEBIBYTE)))
    except (ValueError, TypeError, RecursionError) as error:
        raise AlightError(f"{path} is damaged. Remove it") from error
    return validate(model, files.check_format(values, FORMAT, str(path)), str(path))
