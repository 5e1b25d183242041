"""What the plots of a model show: which columns, in which order, and from which rows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitlore.mcm import dependence
from bitlore.mcm.coding import GAP, MOST_STATES
from bitlore.mcm.dependence import Floats, Rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

_MOST_COLUMNS = 1200
# In a wider table, the columns in no group would leave the groups too small to see.
_MOST_BESIDE_GROUPS = 130
_MOST_STATES_IN_ALL = 5000
# Pairs are counted on as many rows as these multiplications allow.
_MOST_PRODUCTS = 4e10
# Times the spread of chance in a pair's information. On a shorter scale, noise would look dark.
_LEAST_ON_SCALE = 50
_MOST_DRAWS, _MOST_DRAWN_CELLS = 500_000, 10**7


class Outline(NamedTuple):
    """A model as its plots see it. `draw` gives the states of that many of its rows."""

    names: Sequence[str]
    cardinalities: Sequence[int]
    groups: Sequence[Sequence[int]]
    gains: Floats
    draw: Callable[[int, "np.random.Generator"], NDArray[Any]]

    @property
    def sizes(self) -> NDArray[np.intp]:
        """A column with too many states for a table is coded as one state."""
        return np.array([1 if size > MOST_STATES else size for size in self.cardinalities])

    @property
    def ranking(self) -> list[int]:
        return sorted(range(len(self.groups)), key=lambda number: -self.gains[number])

    def shown(self, *, prefers_groups: bool = True) -> tuple[list[int], list[tuple[int, int]]]:
        """The columns that a matrix has room for, and the number and size of each group there."""
        order = [column for number in self.ranking for column in self.groups[number]]
        if not (prefers_groups and order and len(self.names) > _MOST_BESIDE_GROUPS):
            order += sorted({*range(len(self.names))} - {*order})
        n_fitting = np.searchsorted(np.cumsum(self.sizes[order]), _MOST_STATES_IN_ALL, "right")
        room = n = min(int(n_fitting), _MOST_COLUMNS)
        spans = []
        for number in self.ranking:
            if size := min(room, len(self.groups[number])):
                spans.append((number, size))
                room -= size
        return order[:n], spans

    def drawn(self) -> Rows:
        n_rows = min(_MOST_DRAWS, max(2000, _MOST_DRAWN_CELLS // len(self.names)))
        codes = self.draw(n_rows, np.random.default_rng(0))
        codes[:, self.sizes == 1] = 0
        return Rows(codes.astype(np.uint8, copy=False), self.sizes, np.ones(n_rows))


def plot_information(model: Outline, data: Rows | None, ax: "Where") -> "Figure":
    from bitlore.plot import plot_dependence

    columns, spans = model.shown()
    if data is None:
        values = _inside_groups(dependence.information, model.drawn(), columns, spans)
        source, least = "the model", 1e-3
    else:
        rows = _affordable(data.columns(columns))
        values, n_rows = dependence.information(rows), len(rows.codes)
        source = "the data" if n_rows == len(data.codes) else f"{n_rows:,} random rows"
        freedom = max(1, int(np.prod(np.sort(rows.sizes)[-2:] - 1)))
        least = min(_LEAST_ON_SCALE * np.sqrt(freedom) / rows.weights.sum(), np.log(2))
    names, label = [model.names[at] for at in columns], f"mutual information in {source} (nats)"
    return plot_dependence(values, least, names, spans, label, _title(model, columns), ax=ax)


def plot_fit(model: Outline, data: Rows, ax: "Where") -> "Figure":
    from bitlore.plot import plot_model_against_data

    (columns, spans), draws = model.shown(prefers_groups=False), model.drawn()
    statistic = dependence.correlations if data.is_binary else dependence.information
    pairs = np.triu_indices(len(columns), 1)
    in_data = statistic(_affordable(data.columns(columns)))[pairs]
    in_model = _inside_groups(statistic, draws, columns, spans)[pairs]
    ends = np.cumsum([size for _, size in spans])
    owners = np.searchsorted(ends, np.arange(len(columns)), "right")
    is_inside = (owners[pairs[0]] == owners[pairs[1]]) & (owners[pairs[0]] < len(spans))

    usual = 0 if data.is_binary else dependence.usual_states(data)
    is_seen, is_drawn = data.codes != GAP, draws.codes != usual
    if not is_seen.all():
        # The draws get the data's gaps, so that both count among as many cells.
        is_drawn &= is_seen[_random_rows(data.weights, len(is_drawn))]
    shares = (
        dependence.shares_by_count((data.codes != usual) & is_seen, data.weights),
        dependence.shares_by_count(is_drawn, draws.weights),
    )
    names = (
        ("correlation", "K, the ones in a row")
        if data.is_binary
        else ("mutual information", "K, the cells of a row that are not the usual value")
    )
    title = _title(model, columns)
    return plot_model_against_data((in_data, in_model), is_inside, shares, names, title, ax=ax)


def plot_assessment(
    model: Outline,
    together: Callable[[Sequence[int]], Floats],
    support: Floats,
    gains_text: str,
    ax: "Where",
) -> "Figure":
    from bitlore.plot import plot_support

    columns, spans = model.shown()
    names, shares = [model.names[at] for at in columns], [support[at] for at, _ in spans]
    title = f"{_title(model, columns)}\n{gains_text}"
    return plot_support(together(columns), names, spans, shares, title, ax=ax)


def _title(model: Outline, columns: Sequence[int]) -> str:
    n, n_groups = len(model.names), len(model.groups)
    part = f", of which {len(columns):,} are shown" if len(columns) < n else ""
    return f"{n_groups or 'No'} group{'s' * (n_groups != 1)} among {n:,} columns{part}"


def _inside_groups(
    statistic: Callable[[Rows], Floats],
    draws: Rows,
    columns: Sequence[int],
    spans: Sequence[tuple[int, int]],
) -> Floats:
    """A model's statistic for each two columns, which is exactly 0 outside its groups."""
    values, first = np.zeros((len(columns),) * 2), 0
    for _, size in spans:
        own = slice(first, first := first + size)
        values[own, own] = statistic(_affordable(draws.columns(columns[own])))
    return values


def _affordable(rows: Rows) -> Rows:
    most = int(_MOST_PRODUCTS / rows.n_indicators**2)
    if len(rows.codes) <= most:
        return rows
    kept = np.random.default_rng(0).choice(len(rows.codes), most, replace=False)
    return Rows(rows.codes[kept], rows.sizes, rows.weights[kept])


def _random_rows(weights: Floats, n: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).choice(len(weights), n, p=weights / weights.sum())
