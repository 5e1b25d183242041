"""Whole networks: a feature map, and layers that pool its grid down to the class."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bitlore._base.arguments import positive_count
from bitlore._base.errors import InputError
from bitlore.btn.arguments import counts
from bitlore.btn.nn.contraction import contract
from bitlore.btn.nn.features import ColumnMap, FeatureMap, check_values
from bitlore.btn.nn.layers import Pool, Pool2x2, PoolColumns, PoolRows, Recode, check_grid
from bitlore.btn.nn.tables import TABLE_MAPS
from bitlore.btn.nn.wiring import pooled_shape
from bitlore.graph import FactorGraph

_OPTIONS = ("table_map", "edges", "generator", "device", "dtype")


class Network(nn.Module):
    """From a batch of values in [0, 1], or NaN where missing, to class probabilities.

    `btn1`, `btn2` and `tree` build the usual ones.

    Args:
        kinds: The layers' classes, taken in turn until one position is left.
        d: The number of states of an input.
        chi: The number of states of a hidden node, or one for each hidden layer. The last of too
            few goes on.
        shape: One input's shape: a length; a height and a width; or channels, a height and a width.
            A pixel's channels are joined first, into one node of `d` states.
        order: For rows, the column that each of the tree's leaves reads.
        categories: For rows, the number of categories of each column that has some. Such a column
            holds k / 64 for its category k, and a first layer recodes each column alone.
        init, options: As for the layers: `table_map`, `edges`, `generator`, `device`, `dtype`.
            Under "average", the root starts as "dirichlet", since classes have no order.
    """

    def __init__(
        self,
        kinds: Sequence[type[Pool]],
        d: int,
        chi: int | Sequence[int],
        shape: Sequence[int],
        n_classes: int,
        init: str = "average",
        *,
        order: Sequence[int] | None = None,
        categories: Mapping[int, int] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if unknown := options.keys() - _OPTIONS:
            raise InputError(f"a network takes init, {', '.join(_OPTIONS)}; not {min(unknown)}")
        n_channels, grid = _channels_and_grid(shape)
        self.shape = tuple(map(int, shape))
        self.n_classes = positive_count("n_classes", n_classes)
        hidden = counts("chi", chi)
        place = {"device": options.get("device"), "dtype": options.get("dtype")}
        self.features = _feature_map(d, self.shape, order, categories or {}, place)
        layers: list[Pool] = []
        if categories:
            layers.append(Recode(grid, self.features.missing.shape[1], d, init=init, **options))
        while n_channels > 1:
            layers.append(PoolRows((n_channels, math.prod(grid)), d, d, init=init, **options))
            n_channels = layers[-1].output_shape[0]
        for depth, kind in enumerate(_layer_kinds(kinds, grid)):
            states_in = layers[-1].states_out if layers else d
            states_out = hidden[min(depth, len(hidden) - 1)]
            if pooled_shape(grid, kind.window) == (1, 1):
                states_out, init = n_classes, "dirichlet" if init == "average" else init
            layers.append(kind(grid, states_in, states_out, init=init, **options))
            grid = layers[-1].output_shape
        self.layers: Sequence[Pool] = nn.ModuleList(layers)  # type: ignore[assignment]

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1:] not in (self.shape, (1, *self.shape)):
            raise InputError(
                f"each input must be shaped {self.shape}, but the batch is {tuple(x.shape)}"
            )
        return self.propagate(self.features.encode(check_values(x)))

    def propagate(self, distributions: Tensor) -> Tensor:
        """The class probabilities from the inputs' distributions, as (position, state, sample)."""
        wirings = [layer.wiring for layer in self.layers]
        weights = [layer.contracted_weight() for layer in self.layers]
        return contract(distributions, wirings, weights).squeeze(0).T

    @torch.no_grad()
    def to_factor_graph(
        self,
        x: Any,
        names: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
        categories: Mapping[int, Sequence[str]] | None = None,
    ) -> FactorGraph:
        """The Bayesian network for one input.

        Its variables are the inputs, row by row, then the hidden nodes, and last "class", whose
        marginal is this network's output. `names` name the inputs, `classes` the last variable's
        states, and `categories` those of the columns that have some.
        """
        x = torch.as_tensor(x).to(self.features.missing)
        if x.shape not in (self.shape, (1, *self.shape)):
            raise InputError(f"x must be one input, shaped {self.shape}, not {tuple(x.shape)}")
        x = x.reshape(1, -1)
        priors = self.features.encode(check_values(x))[:, :, 0].cpu().double().numpy()
        # The variable at each position of the grid that a layer reads, and its number of states.
        variables, sizes = [*range(len(priors))], [priors.shape[1]] * len(priors)
        if isinstance(self.features, ColumnMap):
            variables, sizes = self.features.order.tolist(), self.features.sizes.tolist()
        factors: list[tuple[tuple[int, ...], Any]] = [
            ((variables[at],), priors[at, : sizes[at]]) for at in np.argsort(variables)
        ]
        labels: list[str] = []
        for depth, layer in enumerate(self.layers, 1):
            if any(len(set(node.parents)) < len(node.parents) for node in layer.wiring.nodes):
                raise InputError("a network with copied edges is no Bayesian network")
            first_child = len(factors)
            tables = TABLE_MAPS[layer.table_map][0](layer.weight.cpu().double())
            nodes = zip(layer.wiring.nodes, tables.split(layer.wiring.node_rows), strict=True)
            for (child, parents), table in sorted(nodes, key=lambda pair: pair[0].child):
                scope = (*(variables[parent] for parent in parents), first_child + child)
                used = tuple(slice(sizes[parent]) for parent in parents)
                cells = table.view(*[layer.states_in] * len(parents), -1).numpy()
                factors.append((scope, cells[used]))
            places = np.ndindex(layer.output_shape[-len(self.shape) :])
            labels += [_label(f"h{depth}", place) for place in places]
            variables = [*range(first_child, len(factors))]
            sizes = [layer.states_out] * len(variables)
        labels[-1] = "class"
        inputs, taken = names or [_label("x", place) for place in np.ndindex(self.shape)], {*labels}
        labels[:0] = [f"x_{name}" if name in taken else name for name in inputs]
        sizes = [table.shape[-1] for _, table in factors]
        named = {**(categories or {}), len(sizes) - 1: classes}
        states = [named.get(at) or [*map(str, range(size))] for at, size in enumerate(sizes)]
        graph = FactorGraph(sizes, labels, states)
        for scope, table in factors:
            graph.add_factor(scope, table)
        return graph


def _channels_and_grid(shape: Sequence[int]) -> tuple[int, tuple[int, int]]:
    n_axes = len(shape) if isinstance(shape, Sequence) else 0
    if n_axes != 3:
        return 1, check_grid((1, *shape) if n_axes == 1 else shape)
    n_channels, grid = positive_count("the channels", shape[0]), check_grid(shape[1:])
    check_grid((n_channels, math.prod(grid)))
    return n_channels, grid


def _feature_map(
    d: int,
    shape: tuple[int, ...],
    order: Sequence[int] | None,
    categories: Mapping[int, int],
    options: dict[str, Any],
) -> FeatureMap:
    if order is None and not categories:
        return FeatureMap(d, shape, **options)
    columns = [*range(shape[0])]
    order = columns if order is None else order
    if len(shape) > 1 or sorted(order) != columns or categories.keys() - columns:
        raise InputError("order must list each column of a row once, and categories only those")
    return ColumnMap(d, [*map(int, order)], categories, **options)


def _label(prefix: str, place: tuple[int, ...]) -> str:
    return "_".join(map(str, (prefix, *place)))


def _layer_kinds(kinds: Sequence[type[Pool]], grid: tuple[int, int]) -> list[type[Pool]]:
    """The layers down to one position, without those that would pool nothing."""
    plan: list[type[Pool]] = []
    while grid != (1, 1):
        before = grid
        for kind in kinds:
            if (pooled := pooled_shape(grid, kind.window)) != grid:
                plan.append(kind)
                grid = pooled
        if grid == before:
            raise InputError(f"these layers cannot pool the grid {grid}")
    return plan or [kinds[0]]


def btn1(
    d: int,
    chi: int | Sequence[int],
    shape: Sequence[int] = (28, 28),
    n_classes: int = 10,
    **options: Any,
) -> Network:
    """A tree of `Pool2x2` layers over images. The arguments are those of `Network`."""
    return Network([Pool2x2], d, chi, shape, n_classes, **options)


def btn2(
    d: int,
    chi: int | Sequence[int],
    shape: Sequence[int] = (28, 28),
    n_classes: int = 10,
    **options: Any,
) -> Network:
    """A tree of `PoolRows` and `PoolColumns` in turn. The arguments are those of `Network`."""
    return Network([PoolRows, PoolColumns], d, chi, shape, n_classes, **options)


def tree(
    d: int, chi: int | Sequence[int], n_features: int, n_classes: int, **options: Any
) -> Network:
    """A binary tree over flat vectors, which joins neighbours first. See `Network`."""
    n_features = positive_count("n_features", n_features)
    return Network([PoolColumns], d, chi, (n_features,), n_classes, **options)
