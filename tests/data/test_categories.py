import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import InputError, LimitError, Vocabulary, read_categories
from bitlore._base.csv_text import csv_bytes

FRAME = pd.DataFrame(
    {"colour": ["red", "blé", "red", "blé"], "legs": [4, 2, 2, None], "tame": [True, False] * 2}
)
CELLS = [["red", "4", "true"], ["blé", "2", "false"], ["red", "2", "true"], ["blé", "", "false"]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return read_categories(tmp_path / "table.csv", **options)

    return read


@pytest.mark.filterwarnings("ignore::bitlore.InputWarning")
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("sep", ",;\t|")
def test_what_pandas_writes_is_read_back(read, index, sep):
    table = read(FRAME.to_csv(index=index, sep=sep))
    assert (table.names, table.has_row_labels) == (tuple(FRAME.columns), index)
    assert np.asarray(table).tolist() == CELLS
    assert Vocabulary.of(table) == Vocabulary.of(FRAME)


def test_a_column_is_split_off_by_name_or_position(read):
    table = read(FRAME.to_csv(index=False))
    for column in ("legs", 1, -2):
        rest, cells = table.split(column)
        assert (rest.names, cells.tolist()) == (("colour", "tame"), ["4", "2", "2", ""])
        assert rest.locate(1, 1).endswith("line 3, column 3")
    with pytest.raises(InputError, match="no single column 3 among its 3"):
        table.split(3)


def test_spellings_of_a_word_are_one_value_and_codes_are_ambiguous(read):
    assert read("Yes,é\nno,e\u0301\nYES,é\nNo,é\n").values == [["Yes", "no"], ["é"]]
    with pytest.raises(InputError, match="whether they are the same"):
        read("AABB,1\naabb,0\nAABB,1\n")
    genotypes = "Aa,1\naa,0\nAa,1\n"
    with pytest.raises(InputError, match="line 2, column 1 holds 'aa', and an earlier row 'Aa'"):
        read(genotypes)
    assert read(genotypes, ignore_case=True).codes[:, 0].tolist() == [0, 0, 0]
    assert read(genotypes, ignore_case=False).codes[:, 0].tolist() == [0, 1, 0]


def test_later_tables_get_the_bits_of_the_first():
    vocabulary = Vocabulary.of(FRAME)
    assert vocabulary.bit_names[:4] == ("colour=red", "colour=blé", "legs=4", "legs=2")
    later = pd.DataFrame({"Tame": ["TRUE"], "Legs": [6], "Colour": ["BLÉ"]})
    assert vocabulary.encode(later).tolist() == [[0, 1, 0, 0, 0, 1, 0]]
    assert vocabulary.indices(later).tolist() == [[5, -1, 1]]
    assert Vocabulary([["Aa", "aa"]]).indices([["aa"], ["AA"]]).tolist() == [[1], [-1]]
    with pytest.raises(InputError, match="'arms' stands where training had 'legs'"):
        vocabulary.encode(FRAME.rename(columns={"legs": "arms"}))
    with pytest.raises(InputError, match="2 attributes, but training had 3"):
        vocabulary.encode([["red", 4]])


def test_a_column_of_identifiers_is_refused_before_it_fills_the_memory():
    table = bitlore.Categories(
        np.arange(70_000, dtype=np.uint32)[:, None], [["a"] * 70_000], ("id",)
    )
    with pytest.raises(LimitError, match="such as 'id' with 70000"):
        Vocabulary.of(table).encode(table)


def test_written_text_stays_text():
    rows = [["=1+1", "-1.5", "@a", "#b", 'c,"d"', -2]]
    assert csv_bytes(rows) == b'\'=1+1,-1.5,\'@a,"#b","c,""d""",-2\n'
