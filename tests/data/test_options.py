import numpy as np
import pytest
from bitlore import InputError

TEXT = "a,b,c\n" + "1,yes,-9\n2,no,3\n1,no,NA\n" * 4


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"columns": ["c", "A"]}, "ca"),
        ({"columns": [1, -1]}, "bc"),
        ({"columns": "b"}, "b"),
        ({"drop": "b"}, "ac"),
        ({"drop": [0], "n_columns": 1}, "b"),
    ],
)
def test_choosing_columns(load, options, names):
    whole, part = load(TEXT).to_pandas(), load(TEXT, **options)
    assert part.names == tuple(names)
    assert part.to_pandas().equals(whole[[*names]])


def test_skipping_rows(load):
    assert np.array_equal(load("x,y,z\n" + TEXT, skip_rows=1).codes, load(TEXT).codes)
    assert np.array_equal(load(TEXT, skip_rows=[1, 2, 3]).codes, load(TEXT).codes[3:])
    with_sums = "1,0\n1,1\n0,1\n" * 4 + "8,8\n"
    assert (len(load(with_sums)), len(load(with_sums, skip_rows=0))) == (12, 13)


def test_marks_add_to_the_usual_ones_unless_the_list_is_complete(load):
    assert load(TEXT).states[2] == (-9, 3)
    assert load(TEXT, missing=-9).codes[:3, 2].tolist() == [-1, 0, -1]
    assert load("land,n\n" + "NA,1\nDE,2\n,1\n" * 4, missing=[""]).states[0] == ("DE", "NA")


def test_a_separator_and_an_encoding_can_be_named(load):
    data = load(
        ("miasto:kod\n" + "Łódź:a,b\nKraków:c,d\n" * 5).encode("cp1250"), sep=":", encoding="cp1250"
    )
    assert data.states == (("Kraków", "Łódź"), ("a,b", "c,d"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["d"]}, "no column 'd'; the 3 are a, b, c"),
        ({"drop": 3}, "no column 3"),
        ({"drop": [*"abc"]}, "the table has 0"),
        ({"skip_rows": -1}, "skip_rows"),
        ({"skip_rows": 99}, "no rows"),
        ({"sep": ";;"}, "sep must be one character"),
        ({"encoding": "klingon"}, "encoding must be a name"),
    ],
)
def test_bad_options(load, options, message):
    with pytest.raises(InputError, match=message):
        load(TEXT, **options)
