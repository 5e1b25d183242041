import os

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

torch = pytest.importorskip("torch")
# Triton reads this when it is imported.
if not torch.cuda.device_count():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def digits():
    """Training images, test images, and the labels of each."""
    data = load_digits()
    images = data.images.astype(np.uint8)
    return train_test_split(images, data.target, random_state=0, stratify=data.target)


@pytest.fixture
def table():
    """Five features, of which the first two decide the class."""
    X = np.random.default_rng(0).random((200, 5))
    return X, np.where(X[:, 0] > X[:, 1], "up", "down")
