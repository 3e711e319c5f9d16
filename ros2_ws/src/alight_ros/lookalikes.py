"""Finding a robot's topics by their types, where it does not use the usual names."""

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from alight_ros.names import arguments_for, within, words_for

Offers = Mapping[str, Sequence[str]]
"""By a usual name: the full names of the topics in the graph that could serve as that topic."""


class Naming(NamedTuple):
    namespace: str
    remappings: dict[str, str]
    """Of the topics that would otherwise be missing."""

    def words(self, namespace: str, as_options: bool = False) -> list[str]:
        """What a system that is now in that namespace must be given."""
        moved = {"namespace": self.namespace * (self.namespace != namespace)}
        return words_for(moved, as_options) + arguments_for(self.remappings, as_options)


def namings(offers: Offers, in_use: Mapping[str, str], namespace: str) -> list[Naming]:
    """One for each robot that could be meant; none if no other name would help. `in_use` has the
    full name under which each topic is now looked for."""
    missing = [usual for usual in offers if in_use[usual] not in offers[usual]]
    robots = _namespaces_of_robots(offers)
    if 2 * len(missing) > len(offers) and robots and namespace not in robots:
        return [Naming(each, _renamed(offers, each, others=[])) for each in robots]
    # What lies in another whole robot's namespace is that robot's.
    others = [each for each in robots if not _is_below(namespace, each)]
    found = _renamed({usual: offers[usual] for usual in missing}, namespace, others, in_use)
    return [Naming(namespace, found)] if found else []


def advice(found: Sequence[Naming], namespace: str, as_options: bool = False) -> str:
    choices = (" ".join(each.words(namespace, as_options)) for each in found[:5])
    return f"add {', or '.join(choices)}" if found else ""


def _renamed(
    offers: Offers, namespace: str, others: Sequence[str], in_use: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A name is given in full, unless it lies in a robot's own namespace."""
    renamed = {}
    for usual, names in offers.items():
        free = [name for name in names if not any(_is_below(name, each) for each in others)]
        best = min(free, key=lambda name: _unlikeness(name, usual, namespace), default="")
        if best and best != (in_use[usual] if in_use else posixpath.join(namespace, usual)):
            renamed[usual] = best if namespace == "/" else within(namespace, best)
    return renamed


def _unlikeness(name: str, usual: str, namespace: str) -> tuple[object, ...]:
    """The nearest to the namespace is the likeliest: a multiplexer's input, which honours the
    robot's emergency stop, lies above its controller's."""
    last = posixpath.basename(name).removesuffix("_unstamped").removesuffix("_stamped")
    is_like = _is_below(name, namespace), last == usual, usual in name
    return *(not each for each in is_like), name.count("/"), name


def _namespaces_of_robots(offers: Offers) -> list[str]:
    """The innermost that have a topic of each kind."""
    holding = [{str(x) for y in each for x in PurePosixPath(y).parents} for each in offers.values()]
    whole = set.intersection(*holding) if len(holding) > 1 else set()
    return sorted(x for x in whole if not any(_is_below(y, x) for y in whole - {x}))


def _is_below(name: str, namespace: str) -> bool:
    return PurePosixPath(name).is_relative_to(namespace)
