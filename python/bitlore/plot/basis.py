"""Which variables each operator of a basis joins."""

from matplotlib import pyplot
from matplotlib.figure import Figure

from bitlore._base.text import printable
from bitlore.basis.model import Basis

_COLOUR = "#1f5f8b"
_POINTS_PER_INCH = 72


def plot_basis(basis: Basis) -> Figure:
    """Draw a row for each operator, with a dot on each of its variables and a bar for its bias."""
    n = len(basis)
    side = min(max(0.3 * n, 2.5), 11.0)
    cell = side / n * _POINTS_PER_INCH
    labels = [printable(name, 24) for name in basis.names] if basis.names else map(str, range(n))
    figure = pyplot.figure(figsize=(side + 2.6, side + 1.4), layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(side, 1.8))

    members = figure.add_subplot(grid[0] if basis.n_rows else grid[:])
    dots = [(column, row) for row, operator in enumerate(basis.operators) for column in operator]
    firsts, lasts = ([operator[end] for operator in basis.operators] for end in (0, -1))
    members.hlines(range(n), firsts, lasts, color=_COLOUR, linewidth=min(1.5, cell / 10), alpha=0.6)
    columns, rows = zip(*dots, strict=True)
    members.scatter(columns, rows, s=min(12, 0.65 * cell) ** 2, color=_COLOUR, linewidths=0)
    size = min(10, 0.8 * cell)
    rotation = 90 if basis.names or n > 30 else 0
    members.set_xticks(range(n), labels, rotation=rotation, fontsize=size, parse_math=False)
    members.set_yticks(range(n), map(str, range(n)), fontsize=size)
    members.set(xlim=(-0.6, n - 0.4), ylim=(n - 0.4, -0.6), xlabel="variable", ylabel="operator")
    members.grid(color="0.92", linewidth=0.5)
    members.set_axisbelow(True)

    if basis.n_rows:
        bias = figure.add_subplot(grid[1], sharey=members)
        bias.barh(range(n), basis.bias, height=0.7, color=_COLOUR)
        bias.set(xlim=(0, 0.5), xticks=(0, 0.25, 0.5), xlabel="bias")
        bias.tick_params(left=False, labelleft=False)
        figure.suptitle(f"Log-likelihood {basis.log_likelihood_per_row:.4f} per row")
    return figure
