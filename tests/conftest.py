import json
import os
import signal
import sys
from pathlib import Path

import bitlore
import numpy as np
import pytest

os.environ["MPLBACKEND"] = "agg"
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("BITLORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("BITLORE_REFERENCE_DATA is not set")
    # From here on nothing skips: a missing file fails the test that reads it.
    assert Path(folder).is_dir(), f"BITLORE_REFERENCE_DATA names {folder}, which is no folder"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference(reference_data):
    return reference_data / "basis"


@pytest.fixture(scope="session")
def models(reference_data):
    return reference_data / "models"


@pytest.fixture(scope="session")
def expected(reference):
    return json.loads((reference / "expected.json").read_text())


@pytest.fixture
def X():
    """Five columns: 1 nearly copies 0, and 4 is the parity of 0, 2 and 3."""
    rng = np.random.default_rng(0)
    rows = rng.random((200, 5)) < [0.5, 0.05, 0.4, 0.7, 0]
    rows[:, 1] ^= rows[:, 0]
    rows[:, 4] = rows[:, 0] ^ rows[:, 2] ^ rows[:, 3]
    return rows.astype(np.uint8)


@pytest.fixture
def lawn():
    """Rain and a sprinkler wet the grass: P(wet) = 0.3884, and P(rain | wet) = 0.1684 / 0.3884."""
    graph = bitlore.FactorGraph(
        [2, 2, 2], ["rain", "sprinkler", "grass"], [["no", "yes"], ["off", "on"], ["dry", "wet"]]
    )
    graph.add_factor(["rain"], [0.8, 0.2])
    graph.add_factor(["rain", "sprinkler"], [[0.725, 0.275], [0.79, 0.21]])
    graph.add_factor([0, 1, 2], [[[1, 0], [0, 1]], [[0.2, 0.8], [0, 1]]])
    return graph


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
