"""What anyone's bag holds."""

from typing import Any

from alight.logs.bags import Bag
from alight.logs.indices import index_of


def describe_bag(bag: Bag) -> dict[str, Any]:
    """A rate is in hertz, and is the mean over the whole bag."""
    index, counts = bag.index, bag.counts
    seconds = (index.last - index.first) / 1e9
    topics = {
        topic: {
            "type": kind,
            "messages": counts[topic],
            "rate": round(counts[topic] / seconds, 2) if seconds and counts[topic] > 1 else None,
        }
        for topic, kind in bag.topics().items()
    }
    unfinished = [x.name for x in bag.files if not (index.is_whole or index_of(x).is_whole)]
    return {
        "seconds": round(seconds, 2),
        "files": len(bag.files),
        "unfinished_files": unfinished,
        "topics": topics,
    }
