"""The options that families add to `alight train`, `import` and `eval`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import click

from alight.errors import AlightError


class FamilyCommand(click.Command):
    """Only its own parser and help ask the families, since importing them takes a while."""

    def options_of(self, family: Any) -> Sequence[Any]:
        """Each is an alight.core.training.Option."""
        return list(family.training().options)

    @cached_property
    def declared(self) -> dict[str, list[tuple[Any, Any]]]:
        """By an option's name: each family that has it, with its Option."""
        from alight.core.family import families

        pairs = [(x, y) for x in families() for y in self.options_of(x)]
        return {y.name: [each for each in pairs if each[1].name == y.name] for _, y in pairs}

    @cached_property
    def _added(self) -> list[click.Parameter]:
        return [_merged(name, declared) for name, declared in self.declared.items()]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_option = super().get_params(ctx)
        return [*own, *self._added, help_option]


def _merged(name: str, declared: list[tuple[Any, Any]]) -> click.Option:
    flag, default = name.replace("_", "-"), declared[0][1].default
    text = " ".join(f"For {family.system}: {option.help}." for family, option in declared)
    choices = list(dict.fromkeys(each for _, option in declared for each in option.choices))
    defaults = dict.fromkeys(str(option.default) for _, option in declared)
    text += f"  [default: {', or '.join(defaults)}]" * (default is not None)
    if isinstance(default, bool):
        return click.Option([f"--{flag}/--no-{flag}"], default=None, help=text)
    kind = click.Choice(choices) if choices else str if default is None else type(default)
    return click.Option([f"--{flag}"], type=kind, help=text)


def own_options(family: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that the user typed. It refuses one that the family lacks."""
    command: Any = click.get_current_context().command
    typed = {name: value for name, value in values.items() if value is not None}
    for name, value in typed.items():
        declared = command.declared[name]
        takers = [x.system for x, y in declared if not y.choices or value in y.choices]
        if family.system not in takers:
            words = f"--{name}" + f" {value}" * any(x is family for x, _ in declared)
            raise AlightError(f"{words} is for the {' or '.join(takers)} task. Leave it out")
    return typed


def given_options() -> set[str]:
    """The names of all that the user typed, be they a family's or the command's."""
    context, default = click.get_current_context(), click.core.ParameterSource.DEFAULT
    return {name for name in context.params if context.get_parameter_source(name) != default}
