"""Pickles that version 0.1 wrote, each beside the answer that its object gave then."""

import pickle
from pathlib import Path

import bitlore
import numpy as np
import pytest

ROWS = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 1, 1, 1]])
PETS = [["fur", "4"], ["feathers", "2"], ["scales", "4"]]
WET = {"grass": "wet"}


def forward(module, *shape):
    import torch

    return module(torch.linspace(0.1, 0.9, int(np.prod(shape))).reshape(shape)).detach().numpy()


def turned(optimizer):
    [fibres] = optimizer.param_groups[0]["params"]
    fibres.grad = fibres.detach().flip(-1)
    optimizer.step()
    return fibres.detach().numpy()


QUESTIONS = {
    "dataset": lambda data: [data, data.names, data.locate(2, 1), data.has_row_labels],
    "categories": lambda table: [table, table.names, table.locate(2, 1), table.values],
    "basis": lambda basis: [basis.transform(ROWS), basis.counts, basis.names],
    "pass": lambda step: [step.max_order, step.basis.counts],
    "transformer": lambda model: [model.transform(ROWS), model.get_feature_names_out()],
    "mcm": lambda model: [model.log_prob(ROWS), model.log_evidence],
    "component": lambda table: [*table, table.seen_share(2)],
    "art1": lambda model: [model.predict(ROWS), model.partial_fit(ROWS).cluster_centers_],
    "art1 classifier": lambda model: [model.predict(ROWS), model.predict_proba(ROWS)],
    "art1 with a vocabulary": lambda model: [model.predict(PETS), model.cluster_centers_],
    "art1 classifier with a vocabulary": lambda model: [model.predict(PETS)],
    "vocabulary": lambda vocabulary: [vocabulary.encode(PETS), vocabulary.bit_names],
    "sweep": lambda sweep: list(vars(sweep).values()),
    "graph": lambda graph: [bitlore.Inference(graph).log_partition(), graph.states],
    "factor": lambda factor: [factor.scope, factor.table],
    "all different": lambda constraint: [constraint.scope, constraint.offsets],
    "parity": lambda constraint: [constraint.scope, constraint.odd],
    "engine": lambda engine: [engine.log_partition(WET)],
    "cost": list,
    "marginals": lambda marginals: [marginals["rain"], marginals.log_partition],
    "assignment": lambda best: [str(best.named_states), best.log_value],
    "explanation": lambda found: [str(found.named_states), found.steps, found.confidence],
    "step": list,
    "trial": lambda trial: [str(trial.evidence), trial.is_match, trial.exact.log_value],
    "samples": lambda samples: [samples.draws, samples.marginals()["rain"]],
    "move": list,
    "error": lambda error: [str(error), type(error) is bitlore.InputError],
    "warning": lambda warning: [str(warning), type(warning) is bitlore.MixingWarning],
    "btn classifier of rows": lambda model: [model.predict_proba(ROWS), model.predict(ROWS)],
    "btn classifier of images": lambda model: [model.predict_proba(ROWS.reshape(4, 2, 2))],
    "btn btn1": lambda network: [forward(network, 2, 4, 4)],
    "btn btn2": lambda network: [forward(network, 2, 4, 4)],
    "btn tree": lambda network: [forward(network, 2, 3)],
    "btn layers": lambda layers: [forward(layers, 2, 4, 4)],
    "btn rotation": lambda optimizer: [turned(optimizer)],
    "btn examples": list,
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_pickle_opens_and_answers_as_it_did(name):
    if name.startswith("btn"):
        pytest.importorskip("torch")
    saved = pickle.loads((Path(__file__).parent / "saved/objects-1.pickle").read_bytes())
    content, answers = saved[name]
    for now, then in zip(QUESTIONS[name](pickle.loads(content)), answers, strict=True):
        if np.asarray(then).dtype.kind == "f":
            np.testing.assert_allclose(now, then, rtol=1e-5 if name.startswith("btn") else 1e-12)
        else:
            assert np.asarray(now).tolist() == then


def test_a_pickled_transformer_refits_as_it_did():
    saved = pickle.loads((Path(__file__).parent / "saved/objects-1.pickle").read_bytes())
    transformer = pickle.loads(saved["transformer"][0])
    assert transformer.get_params()["prior"] == "uniform"
    assert transformer.fit(ROWS).basis_.prior == "uniform"
