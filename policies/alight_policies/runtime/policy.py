"""Loading and running policy files."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from alight.core.family import family_of
from alight.core.training import Training
from alight.errors import AlightError, suggest
from alight.geometry import Array
from alight.robots.differences import carried_over
from alight.robots.loading import AnyRobot, changed
from alight.tasks.task import Task, make_task
from alight.util.files import read_bytes
from alight.util.paths import user_path
from alight_policies.runtime.metadata import FORMAT, METADATA_KEY, Metadata
from alight_policies.runtime.sessions import LARGEST_FILE, open_session, read_metadata

OBSERVATION, ACTION = "observation", "action"
"""The graph's input (batch, inputs) and output (batch, outputs), both float32."""
STATE, NEXT_STATE = "state", "next_state"
"""A second input and output (batch, any), of a policy that has a state."""
_SHIPPED = Path(__file__).parents[1] / "shipped"
_TOLERANCE = 1e-3  # Of a sample's action.


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.onnx"))


class Policy:
    """A checked policy file. `source` names it in messages."""

    def __init__(self, content: bytes, source: str) -> None:
        self.content, self.source = content, source
        self.digest = hashlib.sha256(content).hexdigest()[:12]
        self._session = open_session(content, f"policy {source}")
        metadata = read_metadata(
            self._session, METADATA_KEY, Metadata, FORMAT, f"policy {source}", "alight train"
        )
        self.metadata = _with_kinds(metadata)
        self._check_samples()

    def __reduce__(self) -> tuple[type["Policy"], tuple[bytes, str]]:
        """A session cannot be handed to a worker process, but the file's content can."""
        return Policy, (self.content, self.source)

    @property
    def version(self) -> int:
        """0 as first trained, and one more for each stage since."""
        return len(self.metadata.lineage) - 1

    @property
    def training(self) -> Training:
        return family_of(self.metadata.robot).training()

    @property
    def calibrated_robot(self) -> AnyRobot:
        """The one that it trained on, as fine-tuning has found it to be."""
        return self.training.calibrated_robots(self.metadata)[-1]

    @property
    def stated_robot(self) -> AnyRobot:
        """Its own robot, as the file of that stated it before practice."""
        return self.as_stated(self.metadata.robot)

    def as_stated(self, robot: AnyRobot) -> AnyRobot:
        """That robot, without what practice has found of it."""
        known = self.metadata.differences
        return changed(robot, carried_over(robot, {x: each[::-1] for x, each in known.items()}))

    def model_of(self, robot: AnyRobot) -> AnyRobot:
        """That robot, with what practice has found of it."""
        return changed(robot, carried_over(robot, self.metadata.differences))

    def first_state(self, robots: int) -> Array:
        """(robots, any); no columns for a policy that has no state."""
        return np.zeros((robots, sum(each.size for each in self.metadata.state)), np.float32)

    def act(self, observations: Array, state: Array | None = None) -> Array:
        """Actions (n, outputs) within [-1, 1] for float32 observations (n, inputs). It moves
        `state` on in place; without one, each observation is a first."""
        actions: Array
        try:
            if not self.metadata.state:
                (actions,) = self._session.run([ACTION], {OBSERVATION: observations})
                return actions
            state = self.first_state(len(observations)) if state is None else state
            actions, state[:] = self._session.run(
                [ACTION, NEXT_STATE], {OBSERVATION: observations, STATE: state}
            )
        except Exception as error:  # onnxruntime's errors share no narrower base.
            cause = str(error).rpartition("Message: ")[2].partition("\n")[0]
            raise self.refusal(f"fails on an observation: {cause}. Export it again") from error
        return actions

    def states_before(self, observations: Array) -> Array:
        """The state before each of one robot's first observations."""
        states = self.first_state(len(observations))
        for step in range(1, len(states)):
            states[step] = states[step - 1]
            self.act(observations[step - 1 : step], states[step : step + 1])
        return states

    def task_on(self, robot: AnyRobot) -> Task:
        """The policy's task on a robot; refuses a robot that the policy does not fit."""
        if robot.family != self.metadata.robot.family:
            raise self.refusal(
                f"is for task {self.metadata.task} on {self.metadata.robot.name}, and {robot.name} "
                "is of another family. Choose another policy or robot"
            )
        task = make_task(self.metadata.task, self.as_stated(robot), self.metadata.task_settings)
        known = [*self.training.calibrated_robots(self.metadata), self.stated_robot]
        if misfits := min(map(task.misfits, known), key=len):
            raise self.refusal(
                f"was trained for {self.metadata.robot.name} and does not fit {robot.name}: "
                f"{'; '.join(misfits)}. Train one for this robot with `alight train {task.name}`"
            )
        self.check_layout(task)
        return task

    def check_layout(self, task: Task) -> None:
        if _layout(task) != _layout(self.metadata):
            raise self.refusal(f"has other inputs or outputs than task {task.name}. Train it again")

    def refusal(self, cause: str) -> AlightError:
        return AlightError(f"policy {self.source} {cause}")

    def _check_samples(self) -> None:
        samples = self.metadata.samples
        expected = np.array([each.action for each in samples])
        try:
            observations = np.array([each.observation for each in samples], np.float32)
            actions = self.act(observations, self.states_before(observations))
        except Exception as error:
            raise self.refusal("does not take the inputs that it lists. Export it again") from error
        if actions.shape != expected.shape or not np.allclose(actions, expected, 0, _TOLERANCE):
            raise self.refusal("does not reproduce its own samples. Copy or export it again")


def _with_kinds(metadata: Metadata) -> Metadata:
    with suppress(AlightError):  # Without its task, a policy can still be inspected.
        task = make_task(metadata.task, metadata.robot, metadata.task_settings)
        kinds = {each.name: each.kind for each in task.inputs}
        inputs = (x.model_copy(update={"kind": kinds.get(x.name, x.kind)}) for x in metadata.inputs)
        return metadata.model_copy(update={"inputs": tuple(inputs)})
    return metadata


def _layout(described: Task | Metadata) -> tuple[object, ...]:
    inputs = [(each.name, each.size, each.unit, each.frame) for each in described.inputs]
    return inputs, tuple(described.outputs), described.control_rate


def load_policy(name: str | Path) -> Policy:
    """A shipped policy by its name, or an ONNX file by its path."""
    path = user_path(name)
    if str(name).lower() in shipped_names():
        path = _SHIPPED / f"{str(name).lower()}.onnx"
    elif not path.suffix and not path.exists():
        raise AlightError(
            f"unknown policy '{name}': {suggest(str(name), shipped_names())}, or give an ONNX file"
        )
    return Policy(read_bytes(path, "policy", LARGEST_FILE), str(name))
