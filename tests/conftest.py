import json
import os
from pathlib import Path

import numpy as np
import pytest

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def reference():
    """The folder of the reference data sets for the basis search."""
    folder = os.environ.get("BITLORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("BITLORE_REFERENCE_DATA is not set")
    return Path(folder).resolve() / "basis"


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
