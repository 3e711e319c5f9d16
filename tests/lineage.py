"""Versions of a policy, made without learning."""

import numpy as np

from alight_policies.export import Graph
from alight_policies.graph import samples_of
from alight_policies.runtime.metadata import Stage


def child_of(parent, shift=0.0, **changes):
    """A version whose actions are all shifted; by -2, it only spins and backs."""
    graph, metadata = Graph(parent), parent.metadata
    seen = np.array([each.observation for each in metadata.samples], np.float32)
    changes |= {
        "samples": samples_of(seen, np.clip(parent.act(seen) + shift, -1, 1)),
        "lineage": (*metadata.lineage, Stage(method="test", steps=1, parent=parent.digest)),
    }
    action = graph.apply("Add", graph.base_action, shift)
    return graph.finish(action, metadata.model_copy(update=changes))
