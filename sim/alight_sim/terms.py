"""Compiles a list of terms into one kernel over a batch of robots."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import literal_unroll, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload, register_jitable

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.terms import Term
from alight_sim.jit import OPTIONS, made_kernel, names_in

Function = Callable[..., Any]
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_WRAPPING = (
    "Failed in",
    "TypingError: Failed in",
    "No implementation",
    ">>>",
    "There are",
    "- Of which",
    "With arg",
    "Overload in",
    "Rejected",
)
_ALLOWED: set[tuple[Function, bool]] = set()


class CompiledTerms:
    """The compiled `values_of`. `state_of(batch, i)` is a plain function that gives the state of
    robot i. Sizes are data, so only another list of functions is compiled anew."""

    def __init__(self, terms: Sequence[Term], state_of: Function) -> None:
        self.size = sum(each.size for each in terms)
        self._terms, self._state_of = terms, state_of
        self._kernel = _kernel_of(_calls(terms), state_of)
        ends = np.cumsum([each.size for each in terms])
        self._plan = np.array([ends, [each.members for each in terms]], np.int64).T.copy()
        self._has_own = any(each.is_own for each in terms)

    def __call__(self, batch: Any, values: Array) -> None:
        """Fills the first `size` columns of `values`, which has a row for each of `batch`."""
        if values.shape[1] < self.size:
            raise ValueError(f"{values.shape[1]} columns cannot hold {self.size} values")
        try:
            self._kernel(batch, values, self._plan)
        except Exception:
            self._blame(batch, values)
            raise
        if self._has_own and not np.isfinite(values[:, : self.size]).all():
            self._blame(batch, values)

    def _blame(self, batch: Any, values: Array) -> None:
        """Tries each of the user's functions alone, to name the one that is at fault."""
        for term in (each for each in self._terms if each.is_own):
            alone, plan = np.zeros_like(values), np.array([[term.size, 0]])
            named = f"{term.function.__module__}:{term.function.__name__}"
            try:
                _kernel_of(_calls([term]), self._state_of)(batch, alone, plan)
            except Exception as error:  # It is anybody's code.
                raise AlightError(
                    f"{named} cannot run compiled: {_cause_of(error)}. Leave its argument "
                    "unchanged, and keep to arithmetic, `math` and the parts of NumPy that Numba "
                    "supports"
                ) from error
            if not np.isfinite(alone).all():
                raise AlightError(
                    f"{named} did not give {term.size} finite value{'s' * (term.size > 1)}. Make "
                    "it do so in every state"
                )


def _cause_of(error: Exception) -> str:
    """Numba wraps the cause once for each function that it was compiling."""
    if isinstance(error, KeyError):  # As it reports a field that a record lacks.
        return f"its argument has no {error}"
    lines = [each.strip() for each in _COLOURS.sub("", str(error)).splitlines()]
    causes = (x for x in lines if x and not x.startswith(_WRAPPING))
    return next(causes, type(error).__name__)[:200]


def _calls(terms: Sequence[Term]) -> tuple[tuple[Function, bool, bool], ...]:
    return tuple((each.function, bool(each.members), each.is_own) for each in terms)


@cache
def _kernel_of(calls: tuple[tuple[Function, bool, bool], ...], state_of: Function) -> Function:
    write: Function = _nothing
    for index, (function, has_members, is_own) in reversed(list(enumerate(calls))):
        _allow(function, is_own)
        write = _inlined((_each_member if has_members else _once)(function, index, write))
    _allow(state_of, False)

    def write_all(batch: Any, values: Array, plan: Array) -> None:
        states, rows, ends = _borrowed((batch, values, plan))  # The caller keeps them alive.
        for i in range(len(rows)):
            write(_read_only(state_of(states, i)), rows[i], 0, ends)

    return made_kernel(write_all)


@intrinsic
def _borrowed(_: Any, kind: Any) -> Any:
    """Tuples of arrays, with no reference counts. Counting would take most of the time, and cannot
    be switched off as in a `kernel`, because a user's term may allocate."""

    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            return builder.insert_value(value, array.meminfo.type(None), 0)
        for index, part in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            stripped = strip(context, builder, part, builder.extract_value(value, index))
            value = builder.insert_value(value, stripped, index)
        return value

    return kind(kind), lambda context, builder, _, given: strip(context, builder, kind, given[0])


@intrinsic
def _read_only(_: Any, kind: Any) -> Any:
    """A state whose arrays no term can change: they are the simulator's, and outlast a step."""
    sealed = kind
    if isinstance(kind, types.BaseNamedTuple):
        parts = [x.copy(readonly=True) if isinstance(x, types.Array) else x for x in kind]
        sealed = types.BaseTuple.from_types(parts, kind.instance_class)
    return sealed(kind), lambda *call: impl_ret_borrowed(*call[:2], sealed, call[3][0])


def _once(function: Function, index: int, rest: Function) -> Function:
    def write(state: Any, row: Array, at: int, plan: Array) -> None:
        end = plan[index, 0]
        if _store(function(state), row, at, end) != end:
            row[at] = np.nan
        rest(state, row, end, plan)

    return write


def _each_member(function: Function, index: int, rest: Function) -> Function:
    def write(state: Any, row: Array, at: int, plan: Array) -> None:
        end = plan[index, 0]
        for member in range(plan[index, 1]):
            at = _store(function(state, member), row, at, end)
        rest(state, row, end, plan)

    return write


def _inlined(function: Function, **options: bool) -> Function:
    register_jitable(**OPTIONS, forceinline=True, **options)(function)
    return function


@_inlined
def _nothing(state: Any, row: Array, at: int, plan: Array) -> None:
    pass


def _allow(function: Function, is_own: bool) -> None:
    """Lets kernels call a plain function, and those of its own package that it calls. A user's is
    checked for bounds."""
    if not inspect.isfunction(function) or (function, is_own) in _ALLOWED:
        return
    _ALLOWED.add((function, is_own))
    _inlined(function, boundscheck=is_own)
    names, package = names_in(function.__code__), function.__module__.partition(".")[0]
    found = [function.__globals__.get(name) for name in names]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    found += [vars(x).get(name) for x in found if inspect.ismodule(x) for name in names]
    for called in filter(inspect.isfunction, found):
        if str(called.__module__).partition(".")[0] == package:
            _allow(called, is_own)


def _store(value: Any, row: Array, at: int, end: int) -> int:
    """Writes a term's values from `at` on, but never beyond `end`. Returns where they reach."""
    raise NotImplementedError("only a kernel calls this")


@overload(_store, jit_options=OPTIONS | {"forceinline": True})
def _store_by_type(value: Any, row: Array, at: int, end: int) -> Function:
    def number(value: Any, row: Array, at: int, end: int) -> int:
        if at < end:
            row[numba.uint64(at)] = value
        return at + 1

    def vector(value: Any, row: Array, at: int, end: int) -> int:
        for k in range(min(len(value), end - at)):
            row[numba.uint64(at + k)] = value[numba.uint64(k)]
        return at + len(value)

    def parts(value: Any, row: Array, at: int, end: int) -> int:
        for part in value:
            at = _store(part, row, at, end)
        return at

    def mixed(value: Any, row: Array, at: int, end: int) -> int:
        for part in literal_unroll(value):
            at = _store(part, row, at, end)
        return at

    if isinstance(value, types.Number | types.Boolean):
        return number
    if isinstance(value, types.Array) and value.ndim == 1:
        return vector
    return mixed if isinstance(value, types.Tuple) else parts
