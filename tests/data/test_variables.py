import pickle

import bitlore
import numpy as np
import pytest
from bitlore import InputError, Variables


def test_variables_go_by_name_or_index_and_states_are_any_values():
    variables = Variables([2, 1, 2], ["a", "b", "a"], [[False, True], [2.5], ["x", "y"]])
    assert variables.indices(["b", np.int64(2), "a"]) == [1, 2, 0]
    assert (variables.name(1), variables.state_name(1, 0)) == ("b", "2.5")
    assert (Variables([3]).name(0), Variables([3]).state_name(0, 2)) == ("0", "2")
    for wrong in (["c"], [3], [-1], [0.0], "a"):
        with pytest.raises(InputError):
            variables.indices(wrong)
    for wrong in ({"names": "ab"}, {"states": [[0]]}):
        with pytest.raises(InputError):
            Variables([2], **wrong)
    with pytest.raises(AttributeError):
        variables.names = None


def test_results_carry_the_variables_of_their_graph(lawn):
    engine = bitlore.Inference(lawn)
    for result in (engine.marginals(), engine.map(), engine.explain(), bitlore.sample(lawn, 5)):
        assert pickle.loads(pickle.dumps(result.variables)) == lawn.variables
        with pytest.raises(AttributeError):
            result.variables.names = None
