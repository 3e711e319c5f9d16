"""A user's torch module as the actor: building it, trying it, and tracing it into ONNX."""

import inspect
import io
import pkgutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.learning import NetworkSettings
from alight.tasks.task import Input
from alight_policies.graph import OPSET
from alight_policies.networks import OwnActor
from alight_policies.runtime.sessions import open_session

SOURCE, SINK = "seen", "means"
_TRIAL_BATCHES, _TOLERANCE = (1, 2, 7), 1e-4


def make_own_actor(
    settings: NetworkSettings, inputs: Sequence[Input], outputs: int, seed: int
) -> OwnActor:
    """Refuses a module that could not be trained, or that would not run as an ONNX file."""
    name, sizes = str(settings.module), {each.name: each.size for each in inputs}
    with _explaining(name, "cannot be imported", "Install its package, or set PYTHONPATH"):
        kind = pkgutil.resolve_name(name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise AlightError(f"module {name} is no subclass of torch.nn.Module. Name one")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        with _explaining(name, "cannot be built", "It must take (inputs, outputs, **options)"):
            module = kind(sizes, outputs, **settings.model_dump()["options"])
        actor = OwnActor(module, name, sum(each.size for each in inputs))
        seen = torch.randn(max(_TRIAL_BATCHES), actor.observed)
        _check_learns(actor, seen, outputs)
        _check_exports(actor, seen)
    return actor


def learned_weights(actor: OwnActor) -> Array:
    return torch.cat([x.detach().ravel() for x in actor.parameters() if x.requires_grad]).numpy()


def fixed_tensors(actor: OwnActor) -> dict[str, Array]:
    """Its buffers and frozen weights, as live arrays while it is on the CPU."""
    tensors = (*actor.named_parameters(), *actor.named_buffers())
    return {f"actor/{name}": x.detach().numpy() for name, x in tensors if not x.requires_grad}


def traced(actor: OwnActor) -> onnx.ModelProto:
    """From SOURCE (batch, observed) to SINK (batch, outputs)."""
    # The tracer needs no further package, and writes an operator set that old runtimes know.
    has_choice = "dynamo" in inspect.signature(torch.onnx.export).parameters
    way_out = f"Use only operations of ONNX's operator set {OPSET}"
    with _explaining(actor.name, "cannot be exported", way_out), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # What it warns of is tried instead.
        torch.onnx.export(
            actor,
            (torch.zeros(3, actor.observed),),
            content := io.BytesIO(),  # type: ignore[arg-type]
            input_names=[SOURCE],
            output_names=[SINK],
            dynamic_axes={SOURCE: {0: "batch"}, SINK: {0: "batch"}},
            opset_version=OPSET,
            **({"dynamo": False} if has_choice else {}),  # type: ignore[arg-type]
        )
    return onnx.load_from_string(content.getvalue())


def _check_learns(actor: OwnActor, seen: Tensor, outputs: int) -> None:
    for count in _TRIAL_BATCHES:
        shapes = f"It must map float32 ({count}, {actor.observed}) to ({count}, {outputs})"
        with _explaining(actor.name, f"fails on a batch of {count}", shapes):
            means = actor(seen[:count])
        is_tensor = isinstance(means, Tensor)
        if not is_tensor or (means.shape, means.dtype) != ((count, outputs), torch.float32):
            gave = f"{means.dtype} {tuple(means.shape)}" if is_tensor else type(means).__name__
            raise AlightError(f"module {actor.name} gives a {gave}. {shapes}")
    learned = [each for each in actor.parameters() if each.requires_grad]
    with _explaining(actor.name, "cannot learn", "Give it weights that its output depends on"):
        slopes = torch.autograd.grad(means.sum(), learned, materialize_grads=True)
    if not all(x.dtype == torch.float32 and x.isfinite().all() for x in (means, *slopes)):
        raise AlightError(
            f"module {actor.name} gives values or gradients that are not finite float32. Its "
            "inputs are normalised, so let it take any numbers, negative ones too"
        )


@torch.no_grad()
def _check_exports(actor: OwnActor, seen: Tensor) -> None:
    """A trace keeps one way through Python's branches, and may keep the size of its batch."""
    content, expected = traced(actor).SerializeToString(), actor(seen).numpy()
    way_out = "Let its operations take a batch of any size, and be ones that onnxruntime has"
    with _explaining(actor.name, "does not run as an ONNX file", way_out):
        session = open_session(content, "it")
        results = [
            np.vstack([session.run([SINK], {SOURCE: x.numpy()})[0] for x in seen.split(count)])  # type: ignore[no-untyped-call]
            for count in _TRIAL_BATCHES
        ]
    tolerance = _TOLERANCE * np.abs(expected).max()
    if not all(
        x.shape == expected.shape and np.allclose(x, expected, 0, tolerance) for x in results
    ):
        raise AlightError(
            f"module {actor.name} gives other actions as an ONNX file. Let each row's action "
            "depend on that row alone, with no chance, no memory and no `if` on a tensor's values"
        )


@contextmanager
def _explaining(name: str, failure: str, way_out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # It is anybody's code.
        cause = error.__cause__ if isinstance(error, AlightError) else error
        said = str(cause or error).partition("\n")[0].split(". ")[0].rstrip(".")[:200]
        raise AlightError(f"module {name} {failure}: {said}. {way_out}") from error
