import bz2
import lzma

import numpy as np
import pandas as pd
import pytest
from bitlore import InputError
from scipy import io, sparse

WRITERS = {
    "dense.mat": lambda path, X: io.savemat(path, {"raster": X * 1.0, "dt": 0.02}),
    "logical.mat": lambda path, X: io.savemat(path, {"raster": X == 1}, do_compression=True),
    "sparse.mat": lambda path, X: io.savemat(path, {"raster": sparse.csc_array(X * 1.0)}),
    "one.npz": lambda path, X: np.savez_compressed(path, X=X, y=X[:, 0]),
    "sparse.npz": lambda path, X: sparse.save_npz(path, sparse.csr_array(X)),
    "book.xlsx": lambda path, X: pd.DataFrame(X, columns=[*"abcde"]).to_excel(
        path, index=False, startrow=2, startcol=1
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_containers_hold_the_same_table(load, name, X, tmp_path):
    WRITERS[name](tmp_path / name, X)
    assert np.array_equal(load(None, name), X)
    with pytest.raises(InputError, match=f"{name}: cannot be read as"):
        load((tmp_path / name).read_bytes()[:200], name)


def test_one_of_several_tables_is_chosen_by_name(load, X, tmp_path):
    np.savez(tmp_path / "two.npz", train=X, test=X[:9])
    with pytest.raises(InputError, match=r"sheet \(--sheet\): 'train', 'test'"):
        load(None, "two.npz")
    assert np.array_equal(load(None, "two.npz", sheet="test"), X[:9])

    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name, rows in (("May", X), ("June", X[:9])):
            pd.DataFrame(rows, columns=[*"abcde"]).to_excel(book, sheet_name=name, index=False)
    assert "'May' was read, and not 'June'" in load(None, "two.xlsx").notes[0]
    assert np.array_equal(load(None, "two.xlsx", sheet="June"), X[:9])


@pytest.mark.parametrize("padding", [0, 4, 64])
def test_every_stream_of_an_xz_file_is_read(load, padding):
    streams = [lzma.compress(text) + bytes(padding) for text in (b"01\n10\n", b"11\n", b"00\n")]
    assert np.asarray(load(b"".join(streams), "rows.xz")).tolist() == [
        [0, 1],
        [1, 0],
        [1, 1],
        [0, 0],
    ]
    with pytest.raises(InputError, match=r"rows\.xz"):
        load(streams[0] + b"not a stream", "rows.xz")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("rows.csv", b"PK\x03\x04\x14\0", "zip archive or a workbook"),
        ("rows.csv.bz2", bz2.compress(b"0,1\n"), "bzip2"),
        ("rows.dat", b"\x89HDF\r\n\x1a\n\0", "HDF5"),
        ("rows.parquet", b"PAR1", "Parquet"),
        ("rows.sav", b"$FL2@(#)", "SPSS"),
        ("rows.json", b"[[0, 1], [1, 0]]", "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_container_is_named(load, name, content, kind):
    with pytest.raises(InputError, match=f"{name}: this is .*{kind}"):
        load(content, name)
