import numpy as np
import pytest
from bitlore import FactorGraph, InputError


def test_factors_keep_their_scope_and_shape():
    graph, table = FactorGraph(np.array([2, 3]), "ab"), np.arange(6).reshape(2, 3)
    assert graph.factors == ()
    graph.add_factor(["b", 0], table.T)
    graph.add_factor([0], [0, -np.inf], log=True)
    first, second = graph.factors
    assert (first.scope, first.table.tolist()) == ((1, 0), table.T.tolist())
    assert second.table.tolist() == [1, 0]
    assert (graph.cardinalities, graph.names) == ((2, 3), ("a", "b"))
    assert repr(graph) == "<FactorGraph of 2 variables and 2 factors>"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2, 0],), "variable 1 has no states"),
        (([2.5],), "whole numbers"),
        (([2, 2], ["a"]), "1 names for 2"),
        (([2, 2], ["a", "a"]), '"a" stands twice'),
        (([2], None, [["x"]]), "has 2 states, but 1 names"),
    ],
)
def test_bad_variables(arguments, message):
    with pytest.raises(InputError, match=message):
        FactorGraph(*arguments)


@pytest.mark.parametrize(
    ("scope", "table", "message"),
    [
        ([0, 1], np.ones((3, 2)), r"shape \(2, 3\), not \(3, 2\)"),
        ([2], [1, 1], "no variable 2"),
        ([-1], [1, 1], "not -1"),
        (["c"], [1, 1], 'no variable named "c"'),
        ("a", [1, 1], "a list of variables"),
        ([0], [1, -1], "entry 1 .* is -1"),
        ([0], [np.nan, 1], "entry 0 .* is NaN"),
        ([0], [1j, 1], "not an array of numbers"),
    ],
)
def test_bad_factors(scope, table, message):
    graph = FactorGraph([2, 3], "ab")
    with pytest.raises(InputError, match=message):
        graph.add_factor(scope, table)
    assert graph.factors == ()
