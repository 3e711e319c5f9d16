"""The part of a classifier that learns: what to look for in a cell, and where it should be.

Few marks lie near the edge of success. A head that is free to use every feature of every cell
learns those by their background, so this one has only a few maps, which all cells share.
"""

import torch
from torch import Tensor, nn

from alight_policies.export import Graph

_MAPS, _UPDATES, _BATCH, _DROPOUT = 4, 1200, 64, 0.2
_SHARES = 0.15, 0.4, 0.45
"""Of a batch: unmarked frames, failures and successes."""


class Head(nn.Module):
    """From features (n, cells, channels) to the log odds (n,) of success."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        _, cells, channels = features.shape
        some = features[:: len(features) // 500 + 1].float()
        self.mean, self.gain = some.mean((0, 1)), 1 / (some.std((0, 1)) + 1e-3)
        self.maps, self.places = nn.Linear(channels, _MAPS), nn.Linear(cells * _MAPS, 1)

    def forward(self, features: Tensor) -> Tensor:
        found = self.maps((features - self.mean) * self.gain).sigmoid().flatten(1) - 0.5
        logits: Tensor = self.places(nn.functional.dropout(found, _DROPOUT, self.training))
        return logits[:, 0]

    def add_to(self, graph: Graph, features: str) -> None:
        value = graph.apply("Mul", graph.apply("Sub", features, self.mean), self.gain)
        value = graph.apply("Add", graph.apply("MatMul", value, self.maps.weight.T), self.maps.bias)
        value = graph.apply("Sub", graph.apply("Flatten", graph.apply("Sigmoid", value)), 0.5)
        graph.through(nn.Sequential(self.places), value)


def fit_head(features: Tensor, is_success: Tensor, is_marked: Tensor, seed: int) -> Head:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head, kinds = Head(features), is_success.long() + is_marked.long()
        optimiser = torch.optim.AdamW(head.parameters(), 1e-2, weight_decay=0.5)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _UPDATES)
        chances = (torch.tensor(_SHARES) / torch.bincount(kinds, minlength=3))[kinds]
        has_failures = bool((kinds == 1).any())
        for _ in range(_UPDATES):
            rows = torch.multinomial(chances, _BATCH, replacement=True)
            logits = head(features[rows].float())
            losses = nn.functional.binary_cross_entropy_with_logits(
                logits, is_success[rows].float(), reduction="none"
            )
            if has_failures:
                # Some unmarked frames do show success, so what one can cost is bounded.
                losses = torch.where(is_marked[rows], losses, logits.sigmoid())
            optimiser.zero_grad()
            losses.mean().backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
    return head.eval()
