"""The systems by name: that of each family, and those of the entry points `alight.systems`."""

from alight.core import registry
from alight.core.family import families, only_family
from alight.errors import AlightError, suggest
from alight_ros.systems.arguments import arguments_of
from alight_ros.systems.system import Arguments


def arguments_named(system: str) -> type[Arguments]:
    if family := only_family(lambda each: each.system == system, f"the system {system}"):
        return arguments_of(family)
    if system not in (others := registry.names("system")):
        known = [*(each.system for each in families()), *others]
        raise AlightError(f"unknown system '{system}': {suggest(system, known)}")
    return registry.load("system", system)  # type: ignore[no-any-return]
