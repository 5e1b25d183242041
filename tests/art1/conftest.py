import gzip
import json

import bitlore
import numpy as np
import pytest


@pytest.fixture(scope="session")
def folder(reference_data):
    return reference_data / "art1"


@pytest.fixture(scope="session")
def cases(folder):
    labels = json.loads(gzip.decompress((folder / "expected_labels.json.gz").read_bytes()))
    listed = json.loads((folder / "expected.json").read_text())["cases"]
    return [case | {"labels": labels[case["id"]]} for case in listed]


@pytest.fixture(scope="session")
def datasets(folder):
    """Each set as bits and classes."""

    def encoded(name, class_column):
        table, classes = bitlore.read_categories(folder / name).split(class_column)
        return bitlore.Vocabulary.of(table).encode(table), classes

    def load(name):
        with gzip.open(folder / f"fashion_train10k_{name}.npy.gz") as stream:
            return np.load(stream)

    noisy, classes = bitlore.read_categories(folder / "mushrooms_onehot_noisy.csv.gz").split(0)
    return {
        "mushrooms": encoded("mushrooms.data.gz", 0),
        "mushrooms_noisy": (np.asarray(noisy, np.uint8), classes),
        "zoo": encoded("zoo.data", -1),
        "votes": encoded("house-votes-84.data", "Class"),
        "soybean": encoded("soybean.arff.gz", -1),
        "fashion_train10k": (np.unpackbits(load("bits"), axis=1), load("classes")),
    }
