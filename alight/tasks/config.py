"""The settings file: one YAML or JSON document for a task, its networks and their training."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from alight.core import registry
from alight.core.family import family_of
from alight.errors import AlightError, mistyped, suggest
from alight.robots.loading import AnyRobot
from alight.tasks.learning import PARTS, NetworkSettings, PpoSettings
from alight.tasks.task import Task, make_task
from alight.tasks.terms import TaskSettings
from alight.util.files import check_format, read_yaml
from alight.util.paths import user_path
from alight.util.settings import Model, Settings, lower_keys, validate

FORMAT = 1
_OF_THE_COMMAND = ("robot", "world", "seed", "steps", "minutes", "device", "adaptive", "out")


class _Document(Settings):
    """The keys that are no setting of the task."""

    format: PositiveInt = FORMAT
    task: str | None = None
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = PpoSettings()
    model: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class TaskConfig:
    """What a settings file gives, and nothing that it leaves out."""

    path: Path | None = None
    task: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Of the task, whose own class checks them in `task_on`."""
    network: Mapping[str, Any] = field(default_factory=dict)
    ppo: Mapping[str, Any] = field(default_factory=dict)
    model: Mapping[str, Any] = field(default_factory=dict)
    """How an imported model is wired. The importer checks it, and training has no use for it."""

    @property
    def source(self) -> str:
        """Begins a message about it."""
        return f"settings file {self.path}" if self.path else "the settings"

    def for_task(self, name: str) -> "TaskConfig":
        """Refuses a file that names another task."""
        if self.task not in (None, name):
            raise AlightError(
                f"{self.source} is for task {self.task}, not {name}. Name the same task in both"
            )
        return replace(self, task=name)

    def with_option(self, part: str, name: str, value: Any) -> "TaskConfig":
        """As if the file had that key in its `settings`, `network` or `ppo`. Refuses another value
        there, but for a list or a mapping, which says more than an option can."""
        given: Any = {name: value, **getattr(self, part)}
        if (
            not isinstance(own := given[name], list | dict)
            and f"{own}".lower() != f"{value}".lower()
        ):
            raise AlightError(
                f"{self.source} has `{name}: {own}`, and the option {name} is {value}. Leave one "
                "of them out"
            )
        return replace(self, **{part: given})

    def task_on(self, robot: AnyRobot, base: Mapping[str, Any] | None = None) -> Task:
        """The file's task, or else the first of the robot's family. What the file leaves out is as
        in the settings `base`, or else the task's default for that robot."""
        name = self.task or family_of(robot).system
        default, given = make_task(name, robot, base), dict(self.settings)
        kind = type(default.settings)
        rate = None if "control_rate" in kind.model_fields else given.pop("control_rate", None)
        self._check_keys(given, kind)
        values = _laid_over(default.settings.model_dump(), given)
        asked = _validated(kind, values, self.source) if given else default.settings
        self._check_rewards(given.get("reward"), spelt_out(default).get("reward"))
        try:
            task = make_task(name, robot, values) if given else default
        except AlightError as error:
            raise AlightError(f"{self.source}: {error}") from error
        self._check_kept(task, default, asked)
        if "observation" in given:
            self._check_not_hidden("term", [x.name for x in task.inputs if not x.is_own])
        if rate not in (None, task.control_rate):
            raise AlightError(
                f"{self.source}: 'control_rate' is {rate!r:.60}, and this task runs only at "
                f"{task.control_rate:g} Hz. Remove it"
            )
        return task

    def _check_kept(self, task: Task, default: Task, asked: Settings) -> None:
        for key in (self.settings.keys() & dict(asked)) - spelt_out(task).keys():
            if getattr(task.settings, key) != getattr(asked, key):
                raise AlightError(
                    f"{self.source}: the `low` and `high` of `action` override '{key}'. Remove "
                    "it, and change those"
                )
        if task.settings == default.settings != asked:
            raise AlightError(
                f"{self.source}: task {task.name} passes over the settings that it is given. Have "
                f"its constructor keep them as `settings`, or remove {', '.join(self.settings)}"
            )

    def _check_not_hidden(self, kind: registry.Kind, stock: Iterable[str]) -> None:
        """`stock` are the names in the file that alight has itself."""
        for name in {each.lower() for each in registry.names(kind)}.intersection(stock):
            raise AlightError(
                f"{self.source}: both alight and a package have a {kind} '{name}'. Give the "
                f"package's another name under `alight.{kind}s`"
            )

    def _check_rewards(self, weights: Any, stock: Any) -> None:
        """Only for slips: a reward of the user's own need not be installed where nothing trains."""
        if isinstance(weights, dict) and isinstance(stock, dict):
            self._check_not_hidden("reward", stock.keys() & lower_keys(weights))
            for name in lower_keys(weights).keys() - set(map(str.lower, registry.names("reward"))):
                if meant := mistyped(str(name), tuple(stock)):
                    raise AlightError(
                        f"{self.source}: unknown reward '{name:.60}': did you mean '{meant}'?"
                    )

    def _check_keys(self, given: Mapping[str, Any], kind: type[Settings]) -> None:
        for key in (str(each) for each in given if each not in kind.model_fields):
            homes = (x for x, part in PARTS.items() if key in part.model_fields or part.advice(key))
            if key in _OF_THE_COMMAND:
                advice = f"give it to the command, as --{key}"
            elif home := next(homes, None):
                advice = f"it belongs under {home}, so indent it there"
            else:
                advice = suggest(key, {*kind.model_fields, *_Document.model_fields})
            raise AlightError(f"{self.source}: unknown key '{key:.60}': {advice}")


NO_CONFIG = TaskConfig()


def spelt_out(task: Task) -> dict[str, Any]:
    """A task's part of a settings file, with nothing left out."""
    settings = task.settings
    head = {"task": task.name, "control_rate": task.control_rate}
    if isinstance(settings, TaskSettings):
        return head | settings.spelt_out()
    return head | settings.model_dump(mode="json")


def digest_of(task: Task) -> str:
    """The same for two tasks that observe and act alike."""
    document = json.dumps(spelt_out(task) | {"reward": None}, sort_keys=True)
    return hashlib.sha256(document.encode()).hexdigest()[:12]


def read_config(path: str | Path | None) -> TaskConfig:
    """No file is like one that changes nothing."""
    if path is None:
        return NO_CONFIG
    path = user_path(path)
    source = TaskConfig(path).source
    values = check_format(read_yaml(path, "settings file"), FORMAT, source)
    own = {key: values.pop(key, None) for key in _Document.model_fields}
    # A heading whose lines are all commented out has no value.
    document = _validated(_Document, {key: x for key, x in own.items() if x is not None}, source)
    task, known = document.task, registry.names("task")
    if task is not None and task not in known and (task := task.strip().lower()) not in known:
        raise AlightError(f"{source}: unknown task '{task:.60}': {suggest(task, known)}")
    network, ppo = (x.model_dump(exclude_unset=True) for x in (document.network, document.ppo))
    return TaskConfig(path, task, values, network, ppo, document.model)


def _validated(model: type[Model], values: Any, source: str) -> Model:
    """pydantic would take true for the number 1. As a word, it passes only for a switch."""

    def in_words(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: in_words(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(in_words, value))
        return str(value).lower() if isinstance(value, bool) else value

    validate(model, in_words(values), source)
    return validate(model, values, source)


def _laid_over(defaults: Any, given: Any) -> Any:
    """Mappings are merged, by their keys in any letter case. A list is replaced as a whole."""
    if not isinstance(defaults, dict) or not isinstance(given, dict | None):
        return given
    merged, known = dict(defaults), {str(key).lower(): key for key in defaults}
    for key, value in (given or {}).items():
        own = key if key in defaults else known.get(str(key).lower(), key)
        merged[own] = _laid_over(defaults.get(own), value)
    return merged
