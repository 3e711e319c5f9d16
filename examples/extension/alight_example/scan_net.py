"""An actor: a small 1-D convolution over the scan. `alight train --config scan_net.yaml`."""

import torch
from torch import Tensor, nn


class ScanNet(nn.Module):
    def __init__(self, inputs: dict[str, int], outputs: int, channels: int = 8) -> None:
        super().__init__()
        self.sectors = inputs["nearness"]  # The settings file lists it first.
        self.scan = nn.Sequential(
            nn.Conv1d(1, channels, 6, stride=4, padding=1, padding_mode="circular"),
            nn.ReLU(),
            nn.Flatten(),
        )
        features = self.sectors // 4 * channels + sum(inputs.values()) - self.sectors
        self.head = nn.Sequential(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, outputs))
        self.head[-1].weight.data *= 0.01  # The first actions are then mostly exploration.

    def forward(self, seen: Tensor) -> Tensor:
        """From normalised observations (batch, inputs) to actions (batch, outputs)."""
        scan, rest = seen[:, None, : self.sectors], seen[:, self.sectors :]
        actions: Tensor = self.head(torch.cat([self.scan(scan), rest], dim=1))
        return actions
