"""Multi-Hybrid: a CNN for each sensor, a MobileViT block (Mehta and Rastegari 2022) on their join, and thermal time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import Net, Transformer

TOKEN, HEADS, HIDDEN, LAYERS, DROPOUT, PATCH = 96, 3, 192, 12, 0.1, 2
STRIDE = 32  # image pixels to one of the CNN's


def _convolution(before: int, after: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, size // 2, bias=False), nn.GroupNorm(2, after), nn.ReLU()
    )


def _branch(bands: int, width: int) -> nn.Sequential:
    stem = [_convolution(bands, width, 7, 2), nn.MaxPool2d(2)]
    blocks = [[_convolution(width << n, width << n + 1, 3), nn.MaxPool2d(2)] for n in range(3)]
    return nn.Sequential(*stem, *(layer for block in blocks for layer in block))


class MobileVit(nn.Module):
    """Local features from convolutions; then each pixel of a patch attends to the same pixel of all other patches."""

    def __init__(self, channels: int, layers: int) -> None:
        super().__init__()
        self.local = nn.Sequential(_convolution(channels, channels, 3), nn.Conv2d(channels, TOKEN, 1))
        self.layers = nn.Sequential(
            *(Transformer(TOKEN, HEADS, HIDDEN, DROPOUT) for _ in range(min(layers, LAYERS))), nn.LayerNorm(TOKEN)
        )
        self.back, self.fusion = _convolution(TOKEN, channels, 1), _convolution(2 * channels, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        side = x.shape[-1]
        even = functional.pad(self.local(x), (0, -side % PATCH) * 2, "replicate")
        patches = functional.pixel_unshuffle(even, PATCH).unflatten(1, (TOKEN, -1))  # row, channel, pixel, down, across
        tokens = self.layers(patches.flatten(3).permute(0, 2, 3, 1).flatten(0, 1))
        patches = tokens.unflatten(0, (len(x), -1)).permute(0, 3, 1, 2).reshape(patches.shape)
        wide = functional.pixel_shuffle(patches.flatten(1, 2), PATCH)[..., :side, :side]
        return self.fusion(torch.cat([x, self.back(wide)], 1))


class MultiHybrid(Net):
    def __init__(
        self,
        classes: list[int],
        bands: list[int],
        width: int,
        numbers: int,
        layers: int = LAYERS,
        convolutions: bool = True,
    ) -> None:
        super().__init__()
        channels = 16 * width
        self.branches = nn.ModuleList(
            _branch(n, width) if convolutions else nn.Conv2d(n, 8 * width, STRIDE, STRIDE) for n in bands[:2]
        )
        mixing = [_convolution(n, channels, 1) for n in (8 * width * len(bands), channels, channels)]
        self.joint = nn.Sequential(*mixing, *([MobileVit(channels, layers)] if layers else []))
        self.head = nn.Sequential(nn.Linear(channels + numbers, 128), nn.GELU(), nn.Linear(128, 1 + classes[0]))

    def fuse(self, *inputs: Tensor) -> Tensor:
        numbers, *images = inputs
        maps = [
            branch(image.contiguous(memory_format=torch.channels_last)) for branch, image in zip(self.branches, images)
        ]
        # One number among hundreds of channels would be slow to be heard.
        return torch.cat([self.joint(torch.cat(maps, 1)).mean((2, 3)), 4 * numbers], 1)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(self.fuse(*inputs))[:, None]
