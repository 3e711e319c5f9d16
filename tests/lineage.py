"""Versions of a policy, made without learning."""

import numpy as np

from alight.robots.differences import differences
from alight_policies.export import Graph
from alight_policies.graph import samples_of
from alight_policies.runtime.metadata import Stage


def refitted(parent, robot, **changes):
    """The same network, with a fitted robot."""
    changes |= {"robot": robot, "differences": differences(parent.stated_robot, robot)}
    return child_of(parent, method="identify", **changes)


def child_of(parent, shift=0.0, method="test", **changes):
    """A version whose actions are all shifted; by -2, it only spins and backs."""
    graph, metadata = Graph(parent), parent.metadata
    seen = np.array([each.observation for each in metadata.samples], np.float32)
    changes |= {
        "samples": samples_of(seen, np.clip(parent.act(seen) + shift, -1, 1)),
        "lineage": (*metadata.lineage, Stage(method=method, steps=1, parent=parent.digest)),
    }
    if method == "identify":
        changes["samples"] = metadata.samples
    action = graph.apply("Add", graph.base_action, shift)
    return graph.finish(action, metadata.model_copy(update=changes))
