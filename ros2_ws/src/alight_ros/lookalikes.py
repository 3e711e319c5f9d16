"""Finding a robot's topics by their types, where it does not use the usual names."""

import posixpath
from collections.abc import Mapping, Sequence
from functools import partial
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
        return [_in_namespace(offers, each) for each in robots]
    found = further(offers, in_use, namespace, offers)
    return [Naming(namespace, found)] if found else []


def further(
    offers: Offers, in_use: Mapping[str, str], namespace: str, needed: Offers
) -> dict[str, str]:
    """Names for those of `offers` that are missing. A namespace that has all of the `needed`
    topics is another robot's, and so is what lies in it."""
    others = [each for each in _namespaces_of_robots(needed) if not _is_below(namespace, each)]
    missing = {
        usual: [name for name in names if not any(_is_below(name, each) for each in others)]
        for usual, names in offers.items()
        if in_use[usual] not in names
    }
    return _likeliest(missing, namespace)


def advice(found: Sequence[Naming], namespace: str, as_options: bool = False) -> str:
    choices = (" ".join(each.words(namespace, as_options)) for each in found[:5])
    return f"add {', or '.join(choices)}" if found else ""


def _in_namespace(offers: Offers, namespace: str) -> Naming:
    missing = {x: names for x, names in offers.items() if posixpath.join(namespace, x) not in names}
    return Naming(namespace, _likeliest(missing, namespace))


def _likeliest(offers: Offers, namespace: str) -> dict[str, str]:
    """A name is given in full, unless it lies in a robot's own namespace."""
    best = {x: min(offers[x], key=partial(_unlikeness, x, namespace)) for x in offers if offers[x]}
    return best if namespace == "/" else {x: within(namespace, name) for x, name in best.items()}


def _unlikeness(usual: str, namespace: str, name: str) -> tuple[object, ...]:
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
