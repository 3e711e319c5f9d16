"""What each input of a model is fed, and which of its outputs is the action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Task
from alight_policies.importing.feeding import Feeder, words_of
from alight_policies.importing.network import Network, Port, listed
from alight_policies.importing.settings import EPISODE_START, ModelSettings

_STARTS = ("episode_start", "episode_starts", "done", "dones", "reset", "is_first", "first")
_EXTRAS: dict[str, float | tuple[str, ...]] = {
    **dict.fromkeys(_STARTS, (EPISODE_START,)),
    **dict.fromkeys(("mask", "masks", "action_mask", "action_masks", "not_done"), 1.0),
    **dict.fromkeys(("seq_lens", "seq_length", "sequence_length", "batch_size"), 1.0),
    **{"deterministic": 1.0, "epsilon": 0.0, "noise": 0.0},
}
_OF_DIRECTION = {"in", "ins", "input", "out", "outs", "output", "new", "next", "prev", "last", "n"}
_OF_AN_ACTION = {"action", "actions", "command", "cmd"}
_OF_NO_ACTION = {
    *("std", "logstd", "stddev", "sigma", "sigmas", "var", "logvar", "variance", "scale"),
    *("value", "values", "q", "prob", "probs", "logp", "entropy", "shape", "version"),
}
_LARGE = 1000.0


class Wiring(NamedTuple):
    """By the names of inputs. One that only a critic sees is in none."""

    order: Array
    """The observation's columns, with terms reversed and shifted as the settings ask."""
    columns: dict[str, Array]
    """Of that."""
    constants: dict[str, float]
    starts: list[str]
    """Those that are told of a first step."""
    state: dict[str, str]
    """The output that is fed back."""
    outputs: list[str]
    """Joined, they hold the action."""
    described: dict[str, str]
    """In words."""


def wire(network: Network, task: Task, settings: ModelSettings) -> Wiring:
    feeder, state = Feeder(task, network.named), _told_state(network, settings)
    nameless = [
        x for x in network.inputs.values() if x.name not in state and not feeder.namesake(x)
    ]
    told = {x.name: _EXTRAS[y] for x in nameless if (y := "_".join(words_of(x.name))) in _EXTRAS}
    told |= {network.port("input", x, "inputs").name: y for x, y in settings.inputs.items()}
    constants = {x: y for x, y in told.items() if isinstance(y, float)}
    starts = [x for x, y in told.items() if y == (EPISODE_START,)]
    terms = {x: y for x, y in told.items() if isinstance(y, tuple) and x not in starts}

    def fed() -> list[Port]:
        return [x for x in network.inputs.values() if x.name not in {*constants, *starts, *state}]

    def free() -> list[Port]:
        return [x for x in fed() if x in nameless and x.name not in terms]

    def excess() -> int:
        return sum(each.size for each in fed()) - feeder.size

    state |= _state_by_name(network, free(), state, excess()) if excess() else {}
    outputs = _action_outputs(network, task, settings, list(state.values()))
    state |= _state_by_shape(network, free(), [*outputs, *state.values()], excess())
    _, needed = network.behind([*outputs, *state.values()])
    unused = [x for x in free() if x.name not in needed and x != fed()[0]] if excess() else []
    columns = feeder.columns([x for x in fed() if x not in unused], terms)
    state = {x: state[x] for x in network.inputs if x in state}
    described = {x: " + ".join(feeder.names_at(y)) for x, y in columns.items()}
    described |= {x: f"output {y}" for x, y in state.items()} | dict.fromkeys(starts, EPISODE_START)
    described |= {x: f"{y:g}" for x, y in constants.items()}
    order = feeder.order(settings.reverse, settings.shift)
    return Wiring(order, columns, constants, starts, state, outputs, described)


def _told_state(network: Network, settings: ModelSettings) -> dict[str, str]:
    state = {}
    for names in settings.state.items():
        source, sink = map(network.port, ("input", "output"), names, ("state", "state"))
        if source.size != sink.size:
            raise AlightError(f"`model: state` pairs {source} with {sink}. Pair two of one size")
        state[source.name] = sink.name
    return state


def _state_by_name(
    network: Network, ports: Sequence[Port], known: dict[str, str], excess: int
) -> dict[str, str]:
    """Such as h_in and h_out, or state_in_0 and state_out_0. A last action is one only if the
    inputs have that much `excess` over the observation: otherwise a term gives it."""

    def stem(port: Port) -> tuple[object, ...]:
        words = [each for each in words_of(port.name) if each not in _OF_DIRECTION]
        return (port.size, *words) if not "".join(words or "0").isdecimal() else (port.name,)

    sinks = {stem(x): x.name for x in network.outputs.values() if x.name not in known.values()}
    pairs = {each.name: sinks.pop(stem(each)) for each in ports if stem(each) in sinks}
    if sum(network.inputs[each].size for each in pairs) > excess:
        pairs = {x: y for x, y in pairs.items() if _OF_AN_ACTION.isdisjoint(words_of(x))}
    return pairs if len(pairs) < len(network.inputs) else {}


def _state_by_shape(
    network: Network, ports: Sequence[Port], taken: Sequence[str], excess: int
) -> dict[str, str]:
    """Until the other inputs have no `excess` over the observation. Exporters put state last, and
    in one order on both sides, but an LSTM's cell gives itself away in any order."""
    sinks = [x for x in network.outputs.values() if x.name not in taken and x.size > 1]
    sources: list[Port] = []
    for port in reversed(ports):
        count = sum(x.extents == port.extents for x in sinks)
        is_spare = excess and len(sources) + 1 < len(network.inputs)
        if is_spare and count > sum(x.extents == port.extents for x in sources):
            sources.insert(0, port)
            excess -= port.size
    pairs: dict[str, str] = {}
    for port in sources:
        results = network.run({port.name: _LARGE})
        alike = [x.name for x in sinks if x.extents == port.extents]
        carriers = [x for x in alike if np.abs(results[x]).max() > _LARGE / 100]
        pairs |= {port.name: carriers[0]} if len(carriers) == 1 else {}
    pairs = pairs if len(set(pairs.values())) == len(pairs) else {}
    for port in reversed([each for each in sources if each.name not in pairs]):
        alike = [x.name for x in sinks if x.extents == port.extents]
        pairs[port.name] = [each for each in alike if each not in pairs.values()][-1]
    return pairs


def _action_outputs(
    network: Network, task: Task, settings: ModelSettings, state: Sequence[str]
) -> list[str]:
    """Unless the settings name them: the first of the right size that is not drawn at random. One
    that is named as the action comes first, unless a mean is to be squashed."""
    size, random = (
        len(settings.choices) or len(task.outputs) << settings.log_std,
        network.random_outputs(),
    )

    def fits(*ports: Port) -> bool:
        is_index = [(x.size, x.kind != TensorProto.FLOAT) for x in ports] == [(1, True)]
        return sum(each.size for each in ports) == size or (is_index and bool(settings.choices))

    told = [network.port("output", each, "output") for each in settings.output]
    fitting = [told] if told else [[each] for each in network.outputs.values()]
    if not (fitting := [each for each in fitting if fits(*each)]):
        raise _no_action(network, task, told or list(network.outputs.values()), size)
    names = [[port.name for port in each] for each in fitting]
    names = [x for x in names if told or _OF_NO_ACTION.isdisjoint(words_of(x[0]))] or names
    if not (steady := [each for each in names if random.isdisjoint(each)]):
        raise AlightError(
            f"{network.named} draws random actions in {names[0][0]!r}. Export its deterministic one"
        )
    if settings.action != "tanh":
        steady.sort(key=lambda each: _OF_AN_ACTION.isdisjoint(words_of(each[0])))
    return min(steady, key=lambda each: each[0] in state)


def _no_action(network: Network, task: Task, ports: Sequence[Port], size: int) -> AlightError:
    advice = "If it picks among fixed actions, list them as `model: {choices: ...}`"
    if any(each.size == 2 * size for each in ports):
        advice = f"If it gives a mean and a log-std, add `model: {{log_std: true}}`. {advice}"
    elif size > 1 and sum(each.size == 1 for each in ports) >= size:
        advice = f"If each action is an output, list them as `model: {{output: ...}}`. {advice}"
    return AlightError(
        f"{network.named} takes {listed(network.inputs.values())} and gives {listed(ports)}, with "
        f"no output of {size} values. Task {task.name} observes "
        f"{sum(each.size for each in task.inputs)} values, and its action is "
        f"{', '.join(each.name for each in task.outputs)}. {advice}. Otherwise it was trained for "
        "another kind of robot"
    )
