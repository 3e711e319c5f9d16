"""The systems by name: that of each family, and those of the entry points `alight.systems`."""

from alight.core import registry
from alight.core.family import families
from alight.errors import AlightError, suggest
from alight_ros.systems.arguments import arguments_of
from alight_ros.systems.system import Arguments


def arguments_named(system: str) -> type[Arguments]:
    by_system = {family.system: family for family in families()}
    if system in by_system:
        return arguments_of(by_system[system])
    if system not in (others := registry.names("system")):
        raise AlightError(f"unknown system '{system}': {suggest(system, [*by_system, *others])}")
    return registry.load("system", system)  # type: ignore[no-any-return]
