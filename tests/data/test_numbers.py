import gzip
import io
import lzma
import pickle
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from bitlore import InputError, InputWarning, best_basis, read_data

NAMES = ("a", "b c", "d,e", "é", "f")


def frame(X):
    return pd.DataFrame(X, columns=NAMES)


WRITERS = {
    "digits.dat": lambda path, X: np.savetxt(path, X, "%d", delimiter=""),
    "floats.txt": np.savetxt,
    "spins.txt": lambda path, X: np.savetxt(path, 2 * X.astype(int) - 1, "%2d", header="spins"),
    "bare.csv": lambda path, X: frame(X).to_csv(path, header=False, index=False),
    "numbered.csv": lambda path, X: pd.DataFrame(X).to_csv(path, index=False),
    "named.csv": lambda path, X: frame(X).to_csv(path, index=False),
    "named_index.csv": lambda path, X: frame(X).to_csv(path),
    "named_bool.tsv": lambda path, X: frame(X == 1).to_csv(path, sep="\t", encoding="utf-16"),
    "named_excel.CSV": lambda path, X: frame(X * 1.0).to_csv(
        path, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "bytes.npy": np.save,
    "bools.npy": lambda path, X: np.save(path, X == 1),
    "spins.npy": lambda path, X: np.save(path, np.asfortranarray(2.0 * X - 1)),
}


@pytest.mark.parametrize("suffix", ["", ".gz", ".XZ"])
@pytest.mark.parametrize("name", WRITERS)
def test_files_as_tools_write_them(name, suffix, X, tmp_path):
    WRITERS[name](tmp_path / name, X)
    compress = {"": bytes, ".gz": gzip.compress, ".XZ": lzma.compress}[suffix]
    path = tmp_path / f"{name}{suffix}"
    path.write_bytes(compress((tmp_path / name).read_bytes()))
    with (
        pytest.warns(InputWarning, match="row labels")
        if "index" in name or "bool.tsv" in name
        else nullcontext()
    ):
        data, first_two = read_data(path), read_data(str(path), 2)
    assert (data.shape, np.asarray(data).dtype) == (X.shape, np.uint8)
    assert np.array_equal(data, X)
    assert np.array_equal(first_two, X[:, :2])
    if name.startswith("named"):
        assert data.names == best_basis(data).names == NAMES


def test_a_dataset_holds_a_2_and_a_binary_method_names_its_line(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("Title\n\n,a,b\n0,0,1\n\n1,1,0\n2,1,2\n")
    with pytest.warns(InputWarning):
        data = pickle.loads(pickle.dumps(read_data(path)))
    assert np.asarray(data).tolist() == [[0, 1], [1, 0], [1, 2]]
    assert "3 rows and 2 columns" in repr(data)
    with pytest.raises(InputError, match=r"survey.csv: line 7, column 3 \('b'\) holds 2"):
        best_basis(data)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.dat", None, "No such file"),
        ("empty.dat", b"", "no rows"),
        ("ragged.dat", b"01\n011\n", "line 2 has 3 columns"),
        ("plain.gz", b"01\n", "Not a gzipped file"),
        ("cut.gz", gzip.compress(b"01\n" * 99)[:-9], "ended before"),
        ("cut.xz", lzma.compress(b"01\n" * 99)[:-30], "ended before"),
        ("text.npy", b"01\n" * 9, "cannot be read as a .npy array"),
        ("flat.npy", np.zeros(3), r"shape \(3,\)"),
        ("objects.npy", np.array([[None]]), "cannot be read as a .npy array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_with_the_cause(name, content, message, tmp_path):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    elif content is not None:
        np.save(tmp_path / name, content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_data(tmp_path / name)


def test_an_npy_file_is_read_to_its_end(X, tmp_path):
    saved = io.BytesIO()
    np.save(saved, X)
    (tmp_path / "twice.npy").write_bytes(2 * saved.getvalue())
    with pytest.raises(InputError, match="more data follows the first array"):
        read_data(tmp_path / "twice.npy")

    # Stored without compression, the last cell stands just before the checksum and the length.
    damaged = bytearray(gzip.compress(saved.getvalue(), compresslevel=0))
    damaged[-9] ^= 1
    (tmp_path / "damaged.npy.gz").write_bytes(damaged)
    with pytest.raises(InputError, match="CRC check failed"):
        read_data(tmp_path / "damaged.npy.gz")
