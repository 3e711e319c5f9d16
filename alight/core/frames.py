"""A TF tree. Stamps are by the sender's clock, which may be any; age is by the time of arrival."""

import math
from bisect import bisect_right
from collections import defaultdict, deque
from typing import NamedTuple

from alight.core.transforms import Transform

_LIFETIME = 3.0  # Seconds without news, after which a moving link connects nothing.
_KEPT_SECONDS, _MOST_KEPT = 10.0, 5000
_CLOCK_STEP = 1.0  # Seconds. A stamp that goes back further is of a new clock, and not merely late.


class Link(NamedTuple):
    """The newest transform of a frame into its parent."""

    parent: str
    stamp: float
    transform: Transform
    heard_at: float
    """When its stamp last advanced. Infinite for a static one, which never grows old."""


class History:
    """The recent transforms of each frame, as tf2's buffer keeps them."""

    def __init__(self) -> None:
        self._links: dict[str, deque[Link]] = defaultdict(lambda: deque(maxlen=_MOST_KEPT))

    def add(self, child: str, link: Link) -> None:
        (links := self._links[child]).append(link)
        while links[0].stamp < link.stamp - _KEPT_SECONDS:
            links.popleft()

    def forget(self, child: str) -> None:
        self._links[child].clear()

    def at(self, parent: str, child: str, stamp: float) -> Transform | None:
        """Interpolated; None for a stamp that is 0, or not among those kept."""
        links = self._links[child]
        index = bisect_right(links, stamp, key=lambda each: each.stamp)
        if not stamp or not 0 < index < len(links):
            return None
        before, after = links[index - 1], links[index]
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        return before.transform.towards(after.transform, share)


class FrameTree:
    def __init__(self, history: History | None = None) -> None:
        self.now = 0.0
        """Seconds on the monotonic clock. Whoever feeds the tree keeps this up."""
        self.links: dict[str, Link] = {}
        """By child, expired ones too."""
        self._history = history or History()

    def set(
        self, parent: str, child: str, stamp: float, transform: Transform, is_static: bool = False
    ) -> None:
        """It ignores what tf2 would: a link to nowhere, or one that is no rigid transform."""
        is_rigid = (
            abs(math.hypot(*transform.turned) - 1) < 0.005 and math.hypot(*transform.at) < 1e8
        )
        if not (is_rigid and parent and child and parent != child):
            return
        heard_at, old = math.inf if is_static else self.now, self.links.get(child)
        if old is not None and not is_static:
            if old.parent != parent or old.heard_at == math.inf or old.stamp - stamp > _CLOCK_STEP:
                self._history.forget(child)
            elif stamp < old.stamp:
                return
            elif stamp == old.stamp != 0:  # A sender that hangs may go on repeating itself.
                heard_at = old.heard_at
        self.links[child] = link = Link(parent, stamp, transform.normalised(), heard_at)
        self._history.add(child, link)

    def knows(self, frame: str) -> bool:
        return frame in self.links or any(each.parent == frame for each in self.links.values())

    def ancestors(self, frame: str) -> list[str]:
        """From the frame itself up to its root, or to the first link that has expired."""
        frames = [frame]
        while (link := self.links.get(frames[-1])) and link.parent not in frames:
            if self.now - link.heard_at > _LIFETIME:
                break
            frames.append(link.parent)
        return frames

    def path(self, target: str, source: str) -> list[str] | None:
        """The frames whose links connect the two; None if they are not connected."""
        downs, ups = self.ancestors(target), self.ancestors(source)
        if (common := next((each for each in ups if each in downs), None)) is None:
            return None
        return ups[: ups.index(common)] + downs[: downs.index(common)][::-1]

    def moving(self, path: list[str]) -> list[Link]:
        """Those of its links that are not static."""
        return [link for each in path if (link := self.links[each]).heard_at < math.inf]

    def lookup(self, target: str, source: str, stamp: float = 0.0) -> Transform | None:
        """target_from_source at that stamp, or None where the two are not connected. A link whose
        history does not reach the stamp gives its newest transform, as all do for 0."""
        if (path := self.path(target, source)) is None:
            return None
        result, frame = Transform(), source
        for child in path:
            link, is_upwards = self.links[child], child == frame
            step = self._history.at(link.parent, child, stamp) if link.heard_at < math.inf else None
            step = step or link.transform
            result = (step if is_upwards else step.inverse()).compose(result)
            frame = link.parent if is_upwards else child
        return result
