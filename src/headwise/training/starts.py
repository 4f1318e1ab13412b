"""The network that a run starts from: a new one, or one that was trained before."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from headwise.errors import HeadwiseError
from headwise.estimation.network.model_file import NetworkFile
from headwise.training.export import load_weights
from headwise.training.learner import Learner
from headwise.training.network import PoseNetwork

_CHECKPOINT_SUFFIXES = (".pkl", ".pt", ".pth")


def network_start(init: Path | None) -> Learner:
    if init is None:
        return PoseNetwork()
    network = PoseNetwork(NetworkFile(init, "network").card)
    load_weights(network, init)
    return network


def hopenet_start(
    init: Path | None, backbone: str | None, side: int | None, alpha: float | None, regression: bool, pretrained: bool
) -> Learner:
    from headwise.training.hopenet import Hopenet, from_authors_checkpoint, hopenet_card

    if init is None:
        card = hopenet_card(backbone or "resnet50", side or 224, 1.0 if alpha is None else alpha, not regression)
        if pretrained:
            card = replace(card, trained_on=("ImageNet",), licence="ImageNet: non-commercial research")
        return Hopenet(card, pretrained)
    if backbone or side or regression or pretrained:
        raise HeadwiseError("--init fixes the network: leave out --backbone, --side, --regression and --pretrained")
    if init.suffix.lower() in _CHECKPOINT_SUFFIXES:
        network = from_authors_checkpoint(init)
    else:
        network = Hopenet(NetworkFile(init, "hopenet").card)
        load_weights(network, init)
    if alpha is not None:
        network.card.architecture["alpha"] = alpha
    return network
