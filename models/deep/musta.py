"""MUSTA: an MLP for each date, fused over the season with attention, and heads for each trait's value and class."""

import torch
from torch import Tensor, nn

from .blocks import Attention, Dropout, Net

WIDTH, HEADS = 64, 4


class _PerDate(nn.Module):
    """A linear layer with its own weights for each date."""

    def __init__(self, dates: int, before: int, after: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(dates, before, after).uniform_(-(before**-0.5), before**-0.5))
        self.bias = nn.Parameter(torch.zeros(dates, 1, after))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.transpose(0, 1), self.weight).transpose(0, 1)


class _Convolution(nn.Conv1d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.mT).relu().mT


class _Recurrence(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


class _Branch(nn.Module):
    """A shared layer, a shortcut from the input, and a head for each trait."""

    def __init__(self, fused: int, inputs: int, traits: int, outputs: int, shortcut: bool) -> None:
        super().__init__()
        self.shared, self.heads, self.outputs = nn.Linear(fused, WIDTH), nn.Linear(WIDTH, traits * outputs), outputs
        self.shortcut = nn.Linear(inputs, WIDTH, bias=False) if shortcut else None

    def forward(self, fused: Tensor, x: Tensor) -> Tensor:
        hidden = self.shared(fused).relu()
        return self.heads(hidden if self.shortcut is None else hidden + self.shortcut(x)).unflatten(
            1, (-1, self.outputs)
        )


class Musta(Net):
    """`kind` is 'musta', or a baseline: 'dnn', 'cnn' or 'bilstm', the last two with or without '_attention'."""

    def __init__(self, classes: list[int], kind: str, dates: int, features: int, dropout: float) -> None:
        super().__init__()
        whole, inputs = kind == "musta", dates * features
        self.dates = 1 if kind == "dnn" else dates
        self.embed = nn.Sequential(
            _PerDate(self.dates, inputs // self.dates, WIDTH),
            nn.ReLU(),
            Dropout(dropout),
            _PerDate(self.dates, WIDTH, WIDTH),
        )
        paths: list[nn.Module] = [_Convolution(WIDTH, WIDTH, 3, padding=1)] if whole or kind.startswith("cnn") else []
        paths += [_Recurrence()] if whole or kind.startswith("bilstm") else []
        attending = whole or kind.endswith("attention")
        self.paths = nn.ModuleList(
            [nn.Sequential(path, Attention(WIDTH, 1)) if attending else path for path in paths] or [nn.ReLU()]
        )
        self.joint, self.dropout = Attention(WIDTH, HEADS) if whole else nn.Identity(), Dropout(dropout)
        self.branches = nn.ModuleList(
            _Branch(self.dates * WIDTH, inputs, len(classes), n, whole) for n in (1, max(classes))
        )

    def fuse(self, *inputs: Tensor) -> Tensor:
        steps = self.embed(inputs[0].unflatten(1, (self.dates, -1)))
        return self.joint(sum(path(steps) for path in self.paths)).flatten(1)

    def forward(self, x: Tensor) -> Tensor:
        fused = self.dropout(self.fuse(x))
        return torch.cat([branch(fused, x) for branch in self.branches], 2)

    def penalised(self) -> list[Tensor]:
        """Those that meet the thousands of inputs."""
        return [own for name, own in self.named_parameters() if name == "embed.0.weight" or "shortcut" in name]
