import gzip
import struct

import numpy as np
import pytest
from bitlore import InputError
from bitlore.btn import read_examples

IMAGES, LABELS = np.arange(24, dtype=np.uint8).reshape(4, 2, 3), np.array([3, 1, 4, 1], np.uint8)


def idx(array, code=0x08):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def assert_read(examples, X, y):
    assert np.array_equal(examples.X, X)
    assert np.array_equal(examples.y, y)


def test_idx_files_as_distributed_and_as_unpacked(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES)))
    (tmp_path / "train-images-idx3-ubyte").write_bytes(idx(IMAGES))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(LABELS)))
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(idx((IMAGES[:2] / 32).astype(">f4"), 0x0D))
    assert_read(read_examples(tmp_path), IMAGES, LABELS)
    assert_read(read_examples(tmp_path / "train-images-idx3-ubyte.gz"), IMAGES, LABELS)
    assert_read(read_examples(tmp_path, "test"), IMAGES[:2] / 32, None)
    np.save(tmp_path / "answers.npy", ["a", "b"])
    assert read_examples(tmp_path, "test", tmp_path / "answers.npy").y.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": IMAGES, "y": LABELS},
        {"images": IMAGES[..., None], "labels": LABELS[:, None]},
        {"x_train": IMAGES[:1], "y_train": LABELS[:1], "x_test": IMAGES, "y_test": LABELS},
        {"test_images": IMAGES[:, None], "test_labels": LABELS},
        {"arr_0": IMAGES, "arr_1": LABELS},
    ],
)
def test_npz_files(arrays, tmp_path):
    np.savez_compressed(tmp_path / "data.npz", **arrays)
    assert_read(read_examples(tmp_path / "data.npz", "test"), IMAGES, LABELS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.idx", idx(IMAGES)[:-1], "promises 40 bytes, but there are 39"),
        ("a.idx", b"\0\0\x08\x03" + b"\xff" * 12, "promises"),
        ("a.idx", gzip.compress(idx(IMAGES), mtime=0), "must end in .gz"),
        ("a.idx", b"", "not an IDX file"),
        ("a.idx", idx(LABELS), "expected images or rows"),
        ("a.npz", b"PK\x03\x04 and no more", "cannot be read"),
        ("a.npz", {"pictures": IMAGES}, "but found pictures"),
        ("a.npz", {"X": IMAGES, "y": LABELS[:3]}, "expected 4 labels"),
        ("a.npz", {"X": IMAGES.astype(object)}, "cannot be read"),
    ],
)
def test_bad_files(name, content, message, tmp_path):
    if isinstance(content, dict):
        np.savez(tmp_path / name, **content)
    else:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_examples(tmp_path / name)
