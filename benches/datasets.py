"""The real data that several benchmarks share."""

import gzip
import os
from pathlib import Path

import bitlore
import numpy as np
from numpy.typing import NDArray

# From Debian's dataset-fashion-mnist.
FASHION = Path("/usr/share/datasets/fashion-mnist")
REFERENCE = os.environ.get("BITLORE_REFERENCE_DATA")
_FILES = {
    "MNIST11": "mnist11_train_n121_N60000.dat.xz",
    "MNIST11 test": "mnist11_test_n121_N10000.dat.xz",
    "Big5": "Big5-IPC1_VS3_N5e4.dat.xz",
    "Big5, five states": "big5_2014_q5_n50_N19718.dat.xz",
    "Retina": "retina_n50_N283041.dat.xz",
    "SCOTUS": "SCOTUS_n9_N895_Data.dat",
}


def fashion(part: str) -> NDArray[np.uint8]:
    content = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())
    return (np.frombuffer(content, np.uint8, offset=16).reshape(-1, 784) > 127).view(np.uint8)


def reference(name: str) -> NDArray[np.uint8]:
    return np.asarray(bitlore.read_data(Path(REFERENCE or "", "basis", _FILES[name])))
