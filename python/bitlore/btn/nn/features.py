"""From values in [0, 1] to distributions over a few states."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from bitlore import _core
from bitlore._base.arguments import positive_count
from bitlore._base.errors import InputError
from bitlore.btn.devices import Device, find_device
from bitlore.btn.nn.native import as_array, core_running, fits_core, new_array, untraced

# Well past this, binomial coefficients overflow single precision.
MAX_STATES = 64


class FeatureMap(nn.Module):
    """Turn each value x in [0, 1] into a Binomial(d - 1, sin²(πx/2)) distribution over d states.

    Takes (n, height, width) or (n, channels, height, width), and gives (n, channels, d, height,
    width). NaN is a missing value, and becomes the distribution in `missing`.

    Args:
        shape: An input's shape, if each of its positions is to have its own `missing`.

    Attributes:
        missing: Shaped (position, d), and uniform at first.
    """

    missing: Tensor

    def __init__(
        self,
        d: int,
        shape: Sequence[int] = (),
        *,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.d = positive_count("d", d)
        if not 2 <= d <= MAX_STATES:
            raise InputError(f"d must be from 2 to {MAX_STATES}, not {d}")
        missing = torch.full((math.prod(shape), d), 1 / d, device=find_device(device), dtype=dtype)
        self.register_buffer("missing", missing)

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in (3, 4) or len(self.missing) not in (1, math.prod(x.shape[1:])):
            raise InputError(
                "the input must be shaped (n, height, width) or (n, channels, height, width), and "
                f"fit the map's own shape, but it is {tuple(x.shape)}"
            )
        grid = x.shape[1:] if x.ndim == 4 else (1, *x.shape[1:])
        return torch.unflatten(self.encode(check_values(x)), 0, grid).permute(4, 0, 3, 1, 2)

    def encode(self, x: Tensor) -> Tensor:
        """The distributions as (position, state, sample), without a check of the values."""
        return _binomial(x.flatten(1).to(self.missing.dtype), self.missing)

    @torch.no_grad()
    def fit_missing(self, x: Tensor | Iterable[Tensor]) -> None:
        """Set `missing` to the mean distribution of the known values in one batch or several."""
        # With no weight on any state, missing values add nothing to the sums.
        sums, blank = torch.zeros_like(self.missing), deepcopy(self)
        blank.missing.zero_()
        for part in x.split(256) if isinstance(x, Tensor) else x:
            sums += blank.encode(check_values(part).reshape(-1, len(sums))).sum(2)
        totals = sums.sum(1, keepdim=True)
        self.missing.copy_(torch.where(totals > 0, sums / totals, self._uniform()))

    def _uniform(self) -> Tensor:
        return torch.full_like(self.missing, 1 / self.d)

    def extra_repr(self) -> str:
        return f"d={self.d}"


class ColumnMap(FeatureMap):
    """A feature map for rows, which reorders their columns and gives categories their own states.

    Args:
        order: The column that each position reads.
        categories: The number of categories of each column that has some. Such a column holds
            k / MAX_STATES for its category k.
    """

    order: Tensor
    sizes: Tensor
    is_category: Tensor

    def __init__(
        self, d: int, order: Sequence[int], categories: Mapping[int, int], **options: Any
    ) -> None:
        super().__init__(d, (len(order),), **options)
        sizes = [categories.get(column, d) for column in order]
        if not 1 <= min(sizes) <= max(sizes) <= MAX_STATES:
            raise InputError(f"a column must have from 1 to {MAX_STATES} categories")
        self.has_categories = bool(categories)
        is_category = [column in categories for column in order]
        for name, values in {"order": order, "sizes": sizes, "is_category": is_category}.items():
            buffer = torch.tensor(values, device=self.missing.device)
            self.register_buffer(name, buffer, persistent=False)
        # Every position has as many states as the widest. Its spare ones have no probability.
        self.missing = self.missing.new_empty(len(order), max(d, *sizes))
        self.missing.copy_(self._uniform())

    def encode(self, x: Tensor) -> Tensor:
        x = x.flatten(1).to(self.missing.dtype).index_select(1, self.order)
        numbers = _binomial(x, self.missing[:, : self.d])
        if not self.has_categories:
            return numbers
        x, states = x.T.contiguous().unsqueeze(1), self._states()
        numbers = functional.pad(numbers, (0, 0, 0, len(states) - self.d))
        chosen = (x * MAX_STATES).round() == states.unsqueeze(1)
        known = torch.where(self.is_category.view(-1, 1, 1), chosen, numbers)
        return torch.where(x.isnan(), self.missing.unsqueeze(2), known)

    def _states(self) -> Tensor:
        return torch.arange(self.missing.shape[1], device=self.missing.device)

    def _uniform(self) -> Tensor:
        sizes = self.sizes.unsqueeze(1)
        return (self._states() < sizes).to(self.missing.dtype) / sizes


def _binomial(x: Tensor, missing: Tensor) -> Tensor:
    """From (sample, position) to (position, state, sample), with as many states as `missing`."""
    if fits_core(x) and not x.requires_grad:
        return untraced(_encode_in_core, x, missing)
    x, d = x.T.contiguous(), missing.shape[1]
    high = (x.nan_to_num() * (math.pi / 2)).sin().square()
    lows, highs = [1 - high], [high]
    for _ in range(d - 2):
        lows.append(lows[-1] * lows[0])
        highs.append(highs[-1] * high)
    middle = [math.comb(d - 1, k) * lows[-1 - k] * highs[k - 1] for k in range(1, d - 1)]
    states = torch.stack([lows[-1], *middle, highs[-1]], 1)
    return torch.where(x.isnan().unsqueeze(1), missing.unsqueeze(2), states)


def _encode_in_core(x: Tensor, missing: Tensor) -> Tensor:
    (n_samples, n_positions), d = x.shape, missing.shape[1]
    states = new_array(n_positions, d, n_samples)
    with core_running() as runner:
        _core.encode_features(
            as_array(x), as_array(missing.expand(n_positions, d)), d, states, runner
        )
    return torch.from_numpy(states)


def check_values(x: Tensor) -> Tensor:
    """Refuse values outside [0, 1]."""
    return untraced(_check_values, x)


def _check_values(x: Tensor) -> Tensor:
    least, most = map(float, x.detach().aminmax()) if x.numel() else (0, 1)
    # A NaN hides the least and the most.
    if not (least >= 0 and most <= 1) and (is_outside := (x < 0) | (x > 1)).any():
        place = tuple(is_outside.nonzero()[0].tolist())
        raise InputError(
            f"values must lie in [0, 1], but the one at {place} is {x[place].item():g}"
        )
    return x
