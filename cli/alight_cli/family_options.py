"""The options that families add to `alight train` and `alight import`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import click

from alight.errors import AlightError


def _declared(name: str | None = None) -> list[tuple[Any, Any]]:
    """Each family with each of its options, or with the one of that name."""
    from alight.core.family import families

    return [(x, y) for x in families() for y in x.training().options if name in (None, y.name)]


class TrainingCommand(click.Command):
    """Only its own parser and help ask the families, since importing them takes a while."""

    part: str | None = None
    """If set, it takes only the options of that part."""

    @cached_property
    def _added(self) -> list[click.Parameter]:
        names = (option.name for _, option in _declared() if self.part in (None, option.part))
        return [_merged(name) for name in dict.fromkeys(names)]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_option = super().get_params(ctx)
        return [*own, *self._added, help_option]


def _merged(name: str) -> click.Option:
    declared, flag = _declared(name), name.replace("_", "-")
    text = " ".join(f"For {family.system}: {option.help}." for family, option in declared)
    choices = list(dict.fromkeys(each for _, option in declared for each in option.choices))
    default = declared[0][1].default
    text += f"  [default: {default}]" * (default is not None)
    if isinstance(default, bool):
        return click.Option([f"--{flag}/--no-{flag}"], default=None, help=text)
    kind = click.Choice(choices) if choices else str if default is None else type(default)
    return click.Option([f"--{flag}"], type=kind, help=text)


def own_options(family: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that the user typed. It refuses one that the family lacks."""
    typed = {name: value for name, value in values.items() if value is not None}
    for name, value in typed.items():
        takers = [x.system for x, y in _declared(name) if not y.choices or value in y.choices]
        if family.system not in takers:
            words = f"--{name}" + f" {value}" * any(x is family for x, _ in _declared(name))
            raise AlightError(f"{words} is for the {' or '.join(takers)} task. Leave it out")
    return typed
