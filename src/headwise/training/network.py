"""Our network, and its loss."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from headwise.estimation.network import outputs as row
from headwise.estimation.network.model_file import ModelCard
from headwise.training.augment import Augmenter, Batch
from headwise.training.learner import Learner, complete_labels, masked_mean

CARD = ModelCard("network", side=112, margin=1.42, mean=(127.5,), std=(127.5,), convention="headwise")
_CAUTION = 1.25
"""The spread is taught this much wider than training's errors: new faces are harder, and a model's labels flatter."""


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]


class _Residual(nn.Module):
    """Plain convolutions, which a CPU runs at its peak, or separable ones for the wide stages."""

    def __init__(self, width: int, separable: bool = False) -> None:
        super().__init__()
        if separable:
            inner = [*_convolution(width, width, groups=width), *_convolution(width, 3 * width, 1)]
            self.branch = nn.Sequential(*inner, nn.ReLU(), *_convolution(3 * width, width, 1))
        else:
            self.branch = nn.Sequential(*_convolution(width, width), nn.ReLU(), *_convolution(width, width))
        nn.init.constant_(self.branch[-1].get_parameter("weight"), 0.2)

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = features + self.branch(features)
        return summed


class PoseNetwork(Learner):
    """From a grey crop to the row that ``estimation.network.outputs`` describes."""

    def __init__(self, card: ModelCard = CARD) -> None:
        super().__init__()
        self.card = card
        # Folding each block of 16 pixels into channels gives the first layer enough to vectorise over.
        self.features = nn.Sequential(
            *(nn.PixelUnshuffle(4), *_convolution(16, 32), nn.ReLU(), _Residual(32)),
            *(*_convolution(32, 64, stride=2), nn.ReLU(), _Residual(64), _Residual(64)),
            *(*_convolution(64, 128, stride=2), nn.ReLU(), *(_Residual(128, True) for _ in range(5))),
            *(*_convolution(128, 192, stride=2), nn.ReLU(), *(_Residual(192, True) for _ in range(2))),
            *(*_convolution(192, 96, 1), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(96 * 16, 384, bias=False), nn.BatchNorm1d(384), nn.ReLU()),
        )
        self.last = nn.Linear(384, row.COUNT)
        with torch.no_grad():
            self.last.weight *= 0.1
            self.last.bias[row.AXES] = torch.eye(3)[:2].flatten()

    def forward(self, pixels: Tensor) -> Tensor:
        # Each crop is brought to one brightness and contrast, so that exposure does not matter.
        centred = pixels - pixels.mean((2, 3), keepdim=True)
        features = self.features(centred / ((centred * centred).mean((2, 3), keepdim=True) + 1e-3).sqrt())
        with torch.autocast(pixels.device.type, enabled=False):
            outputs: Tensor = self.last(features.float())
        return outputs

    def augmenter(self, low_resolution: float) -> Augmenter:
        return Augmenter(self.card, low_resolution, roll_sd_deg=16, strays=True)

    def last_layers(self) -> list[nn.Module]:
        return [self.last]

    def loss(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        across, down = functional.normalize(outputs[:, row.AXES].view(-1, 2, 3), dim=2).unbind(1)
        # The nearest pair of square axes, which favours neither.
        between, apart = functional.normalize(across + down), functional.normalize(across - down)
        across, down = (between + apart) / math.sqrt(2), (between - apart) / math.sqrt(2)
        rotation = torch.stack([across, down, torch.linalg.cross(across, down)], 2)
        truth = complete_labels(batch, rotation)
        angle = ((rotation - truth).square().sum((1, 2)) / 2 + 1e-4).sqrt()
        square = (outputs[:, row.AXES].view(-1, 2, 3) - truth.mT[:, :2]).square().sum((1, 2))

        miss = (rotation @ truth.mT).detach()
        error = torch.stack(
            [miss[:, 2, 1] - miss[:, 1, 2], miss[:, 0, 2] - miss[:, 2, 0], miss[:, 1, 0] - miss[:, 0, 1]]
        )
        x, y, z = functional.normalize(error, dim=0) * _CAUTION * angle.detach() / row.SPREAD_UNIT_RAD
        spread = outputs[:, row.SPREAD].T
        logs = spread[:3].clamp(-3, 5)
        u = x / logs[0].exp()
        v = (y - spread[3] * u) / logs[1].exp()
        w = (z - spread[4] * u - spread[5] * v) / logs[2].exp()
        # Student's t with 8 degrees of freedom: one wrong label must not teach the network to doubt everything.
        surprise = logs.sum(0) + 5.5 * torch.log1p((u * u + v * v + w * w) / 8)

        marked = batch.present * batch.scale.isfinite()
        points = outputs[:, row.POINTS].view_as(batch.points) - batch.points.nan_to_num(0)
        place = (points.square().sum(2) + 1e-5).sqrt().mean(1)
        size = functional.smooth_l1_loss(outputs[:, row.SCALE], batch.scale.nan_to_num(0), reduction="none", beta=0.01)
        presence = functional.binary_cross_entropy_with_logits(outputs[:, row.PRESENCE], batch.present)
        pose = masked_mean(angle + 0.2 * square + 0.01 * surprise, batch.present)
        total = pose + masked_mean(1.5 * place + 0.4 * size, marked) + 0.15 * presence
        return total, masked_mean(angle.detach(), batch.present).rad2deg()
