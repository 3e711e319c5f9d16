"""Giving a network that was trained elsewhere the contract of a policy."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, compose, version_converter

from alight.environment import BatchEnvironment
from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task
from alight_policies.export import SAMPLES, Graph, describe_policy, samples_of
from alight_policies.runtime.metadata import METADATA_KEY, Stage
from alight_policies.runtime.policy import OBSERVATION, Policy
from alight_policies.runtime.sessions import LARGEST_FILE, open_session

_OLDEST_OPSET, _PREFIX, _STEPS = 13, "imported/", 300


class ImportedModel:
    """An ONNX file whose one input is the task's observation. Its action is the first output of
    the right size, so values and log-probabilities may come too."""

    def __init__(self, path: Path, task: Task) -> None:
        self._path, self._task, self._named = path, task, f"model {path}"
        self._model = model = self._load()
        constants = {each.name for each in model.graph.initializer}
        inputs = [each for each in model.graph.input if each.name not in constants]
        if len(inputs) != 1:
            raise AlightError(
                f"{self._named} has {len(inputs)} inputs, and a policy has one, with no recurrent "
                "state. Export only the step from an observation to an action"
            )
        self._input, size = inputs[0], sum(each.size for each in task.inputs)
        kind = self._input.type.tensor_type
        shape = [each.dim_value or "any" for each in kind.shape.dim]
        is_float = kind.elem_type in (TensorProto.FLOAT, TensorProto.DOUBLE)
        if len(shape) != 2 or shape[1] not in (size, "any") or not is_float:
            raise AlightError(
                f"{self._named} takes {TensorProto.DataType.Name(kind.elem_type).lower()} of shape "
                f"{shape}, and task {task.name} gives floats of shape [batch, {size}]. Train it in "
                "that task's environment, for this robot"
            )
        # An export's example has often fixed the batch's size, though nothing depends on it.
        kind.shape.dim[0].dim_param = "batch"
        del model.graph.value_info[:]
        for each in model.graph.output:
            each.type.tensor_type.ClearField("shape")
        self._session = open_session(model.SerializeToString(), self._named)
        self._output, results = "", self._run(np.zeros((3, size), np.float32))
        for each, result in zip(model.graph.output, results, strict=True):
            if np.shape(result) == (3, len(task.outputs)) and not self._output:
                self._output = each.name
        if not self._output:
            raise AlightError(
                f"{self._named} gives no output of shape [batch, {len(task.outputs)}], which task "
                f"{task.name} needs. Export the action, with a batch of any size"
            )

    def policy(self, robot: AnyRobot, environment: BatchEnvironment, command: str) -> Policy:
        """Nothing tells what it was trained on, so its ranges are those in `environment`."""
        seen = [environment.current.observation.copy()]
        for _ in range(_STEPS):
            seen.append(environment.step(self._act(seen[-1])).observation.copy())
        observations = seen[-1][:SAMPLES]
        actions = self._act(observations)
        if not np.allclose(actions, self._act(observations)):
            raise AlightError(f"{self._named} draws random actions. Export its deterministic one")
        extremes = np.array([np.min(seen, axis=(0, 1)), np.max(seen, axis=(0, 1))], float)
        samples = samples_of(observations, actions)
        stage = Stage(method="imported", steps=0, command=command)
        metadata = describe_policy(self._task, robot, samples, extremes, stage)
        graph = Graph()
        given = graph.apply("Cast", OBSERVATION, to=self._input.type.tensor_type.elem_type)
        graph.adopt(compose.add_prefix(self._model, _PREFIX), {_PREFIX + self._input.name: given})
        action = graph.apply("Cast", _PREFIX + self._output, to=TensorProto.FLOAT)
        return graph.finish(action, metadata)

    def _load(self) -> onnx.ModelProto:
        try:
            if self._path.stat().st_size > LARGEST_FILE:
                raise ValueError(f"it has over {LARGEST_FILE >> 20} MiB")
            model = onnx.load(self._path, format="protobuf")
            (opset,) = (x.version for x in model.opset_import if x.domain in ("", "ai.onnx"))
            if opset < _OLDEST_OPSET:
                model = version_converter.convert_version(model, _OLDEST_OPSET)
        except Exception as error:  # Protobuf's, ONNX's and the disk's share no narrower base.
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise AlightError(f"cannot read {self._named}: {cause}. Export it again") from error
        if any(each.key == METADATA_KEY for each in model.metadata_props):
            raise AlightError(f"{self._path} is a policy already. Use it as it is")
        return model

    def _run(self, observations: Array, *outputs: str) -> list[Array]:
        kind = onnx.helper.tensor_dtype_to_np_dtype(self._input.type.tensor_type.elem_type)
        try:
            return list(self._session.run(outputs, {self._input.name: observations.astype(kind)}))
        except Exception as error:
            raise AlightError(
                f"{self._named} fails on a batch of {len(observations)} observations. Export it "
                "with a batch of any size"
            ) from error

    def _act(self, observations: Array) -> Array:
        (actions,) = self._run(observations, self._output)
        if not np.isfinite(actions).all():
            raise AlightError(f"{self._named} gives actions that are not finite. Train it again")
        return np.asarray(np.clip(actions, -1, 1), np.float32)
