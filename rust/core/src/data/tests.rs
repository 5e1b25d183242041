//! Files as people save them, and files that must be refused.

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const VALUES: [u8; 9] = [0, 1, 1, 1, 0, 1, 0, 0, 1];

fn read_with(text: impl AsRef<[u8]>, options: ReadOptions) -> Result<Table> {
    read_text(text.as_ref(), options, &Run::new().unwrap())
}

fn read(text: impl AsRef<[u8]>) -> Result<Table> {
    read_with(text, ReadOptions::default())
}

#[test]
fn forms_without_a_header_give_the_same_rows() {
    for text in [
        "011\n101\n001",
        "\u{feff}011\r\n101\r\n001\r\n\r\n",
        "Votes of 1994\r# a comment\r011 \r  \r101\r001\r",
        "0,1,1\n1,0,1\n0,0,1\n",
        "0,1,1,\n1,0,1,\n,,,\n0,0,1,\n",
        "Wave 1,,\n0, 1, 1\n1, 0, 1\n0, 0, 1\n",
        "0\t1\t1\n1\t0\t1\n0\t0\t1\n",
        "0|1|1\n1|0|1\n0|0|1\n",
        "My votes\n0 1 1\n1 0 1\n0 0 1\n",
        "-1  1  1\n 1 -1 +1 \n-1 -1  1\n",
        "0.0e+00 1.0e+00 1.0\n1 0. 1\n-0.0 0 1\n",
        "FALSE;True;true\n\"1\";\"0\";\"1\"\n0;0;1\n",
    ] {
        let table = read(text).unwrap();
        assert_eq!(
            (&table.values[..], table.n_columns, table.names),
            (&VALUES[..], 3, None),
            "{text:?}"
        );
    }
}

#[test]
fn forms_with_a_header_give_the_same_rows_and_names() {
    for (text, names) in [
        ("a,b,c\n0,1,1\n1,0,1\n0,0,1\n", ["a", "b", "c"]),
        ("sep=;\nSurvey, wave 2\n\na ;b ;c ;\n0;1;1;\n1;0;1;\n0;0;1;\n", ["a", "b", "c"]),
        ("Exported,today\nRows,3\n\na,b,c\n0,1,1\n1,0,1\n0,0,1\n", ["a", "b", "c"]),
        ("\"a,1\",\"b\nb\",\"é \"\"c\"\"\"\n0,1,1\n1,0,1\n0,0,1\n", ["a,1", "b\nb", "é \"c\""]),
        ("12\" disc,b,7\" disc\n0,1,1\n1,0,1\n0,0,1\n", ["12\" disc", "b", "7\" disc"]),
        ("2001\t2002\t2003\n0\t1\t1\n1\t0\t1\n0\t0\t1\n", ["2001", "2002", "2003"]),
        (",a,b,c\n0,0,1,1\n1,1,0,1\n2,0,0,1\n", ["a", "b", "c"]),
        (",a,b,c\n#x,0,1,1\ny,1,0,1\n#z,0,0,1\n", ["a", "b", "c"]),
        (",a,b,c\nx,0,1,1\n# a comment, too\ny,1,0,1\nz,0,0,1\n", ["a", "b", "c"]),
        (",0,1,2\n0,0,1,1\n1,1,0,1\n2,0,0,1\n", ["0", "1", "2"]),
        ("1,2,3\n0,1,1\n1,0,1\n0,0,1\n", ["1", "2", "3"]),
        (",b,c\n0,1,1\n1,0,1\n0,0,1\n", ["", "b", "c"]),
        ("\"a\" \"b\" \"c\"\n\"1\" 0 1 1\n\"2\" 1 0 1\n\"3\" 0 0 1\n", ["a", "b", "c"]),
    ] {
        let table = read(text).unwrap();
        assert_eq!(
            (&table.values[..], table.names.unwrap()),
            (&VALUES[..], names.map(String::from).into()),
            "{text:?}"
        );
    }
    let utf16: Vec<u8> = "\u{feff}é\tb\n0\t1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).unwrap().names.unwrap(), ["é", "b"]);
}

#[test]
fn a_refusal_names_the_place() {
    for (text, message) in [
        ("", "no rows"),
        ("\n \n# nothing\n", "no rows"),
        ("a,b,c\n", "no rows of numbers; line 1"),
        ("011\n\n10\n", "line 3 has 2 columns, but line 1 has 3"),
        ("011\n1011\n", "line 2 has 4 columns"),
        ("0x1\n101\n", "line 1, column 2: 'x' is not a digit"),
        ("0,1\n1,0,1\n", "line 2 has 3 columns, but line 1 has 2"),
        ("a,b\n0,1,1\n1,0,1\n", "line 2 has 3 columns, but line 1 has 2"),
        ("a,b,c\n0,1,\n1,0,1\n", "line 2, column 3: the cell is empty"),
        ("0,NaN,1\n1,0,1\n", "line 1, column 2: the value is missing"),
        ("NA,NA,NA\n1,0,1\n", "line 1, column 1: the value is missing"),
        ("a,b,c\nNA,NA,1\n1,0,1\n", "line 2, column 1: the value is missing"),
        ("a,b,c\n0,1,1\n#N/A,0,1\n", "line 3, column 1: the value is missing"),
        ("0.5,0.2\n1,0\n", "line 1, column 1: \"0.5\" is not"),
        ("0110 # first row\n1010\n", "line 1 has 16 columns, but line 2 has 4"),
        ("0???\n1010\n", "line 1, column 2: '?' is not a digit"),
        ("0 1 # first row\n1 0\n", "line 1, column 3: \"#\" is not"),
        ("-9,-9,-9\n0,1,1\n", "line 1, column 1: \"-9\" is not"),
        ("a,b,c\nx,,\n0,1,1\n", "line 2, column 1: \"x\" is not"),
        ("0,x\n1,0\n", "line 1, column 2: \"x\" is not"),
        ("a,b\nyes,no\nno,no\n", "line 2, column 1: \"yes\" is not"),
        ("0,1\n1,256\n", "line 2, column 2"),
        ("a,b,c\nkg,m,s\n0,1,1\n", "lines 1 and 2 both look like a header"),
        (
            "1 1\n1 -1\n0 1\n",
            "line 2, column 2 holds -1, so every value must be -1 or +1, but line 3, column 1",
        ),
        ("1,2,3\n3,2,2\n", "line 1 could be numbered column names or a row"),
        ("\"a\nb\",c\n0,1\n0\n", "line 4 has 1 column,"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?} gave {error:?}");
    }
    assert!(read(b"a,b\n0,1\n\xe9").unwrap_err().to_string().contains("line 3 is not UTF-8"));
}

#[test]
fn options_settle_the_header_and_keep_the_first_columns() {
    let with_header = |header| ReadOptions { header: Some(header), n_columns: None };
    assert_eq!(read_with("0,1\n1,1\n", with_header(true)).unwrap().values, [1, 1]);
    assert_eq!(read_with("id,1\n1,0\n", with_header(true)).unwrap().names.unwrap(), ["id", "1"]);
    assert_eq!(read_with("a b\n10\n", with_header(true)).unwrap().names.unwrap(), ["a", "b"]);
    assert_eq!(read_with("1,2,3\n3,2,2\n", with_header(false)).unwrap().values, [1, 2, 3, 3, 2, 2]);

    let first = |n| ReadOptions { header: None, n_columns: Some(n) };
    assert_eq!(read_with("012\n107\n", first(2)).unwrap().values, [0, 1, 1, 0]);
    assert_eq!(read_with("a,b,c\n0,1,cat\n1,0,dog\n", first(2)).unwrap().values, [0, 1, 1, 0]);
    assert!(read_with("01\n10\n", first(3)).unwrap_err().to_string().contains("line 1 has 2"));
}

#[test]
fn a_variable_is_not_taken_for_row_labels() {
    let table = read("My votes\n0 1 1\n1 0 1\n2 0 1\n0 1 1\n").unwrap();
    assert_eq!((table.n_columns, table.names), (3, None));
    let error = read("a,b\n0,1,1\n1,0,1\n2,0,1\n0,1,1\n").unwrap_err().to_string();
    assert!(error.contains("line 2 has 3 columns, but line 1 has 2"), "{error}");
}

#[test]
fn a_promised_header_does_not_swallow_a_row() {
    let options = ReadOptions { header: Some(true), n_columns: None };
    for above in ["# a,b,c", "#a,b,c", "Title\n# made today\n# a, b, c"] {
        let table = read_with(format!("{above}\n0,1,1\n1,0,1\n0,0,1\n"), options).unwrap();
        assert_eq!(table.values, VALUES);
        assert_eq!(table.names.unwrap(), ["a", "b", "c"]);
    }
    for above in ["", "a b c", "# made today"] {
        let error = read_with(format!("{above}\n0,1,1\n1,0,1\n"), options).unwrap_err();
        assert_eq!(error.to_string(), "no line above line 2 names its 3 columns");
    }
    assert_eq!(read_with("# made today\n0 1 2\n1 0 1\n", options).unwrap().values, [1, 0, 1]);
}

#[test]
fn rows_remember_their_lines() {
    assert_eq!(read("a,b\n0,1\n0,1\n\n# gap\n1,1\n").unwrap().line_runs, [(0, 2), (2, 6)]);
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn any_text_gives_whole_rows_or_one_line_of_error(
        text in "[-0-3.,;|\"#aé \t\r\n\u{feff}\u{a0}]{0,40}",
        header in any::<Option<bool>>(),
        n_columns in proptest::option::of(0..4usize),
    ) {
        match read_with(&text, ReadOptions { header, n_columns }) {
            Ok(table) => {
                prop_assert!(!table.values.is_empty() && table.values.len() % table.n_columns == 0);
                prop_assert!(table.names.is_none_or(|names| names.len() == table.n_columns));
            }
            Err(error) => prop_assert!(!error.to_string().contains(['\n', '\r'])),
        }
    }

    #[test]
    fn plain_lines_read_as_they_would_if_split(
        start in prop_oneof![Just("a,b,c\n0,1,1"), Just("a,b,c\n1,-1,1"), Just(",a,b,c\nx,1,-1,1"), Just(",a,b,c\nx,0,1,1")],
        line in "((y|\"y\"|\"y|),)?( ?[-+]?[1110x]?,){2}[-+ ]?1",
        separator in "[, ]",
    ) {
        // A separator at the end changes nothing, but sends the line through the CSV reader.
        let text = format!("{start}\n{line}").replace(',', &separator);
        let outcome = |text: &str| read(text).map(|table| table.values).ok();
        prop_assert_eq!(outcome(&text), outcome(&(text.clone() + &separator)));
    }

    #[test]
    fn a_damaged_cell_is_never_skipped(
        bits in proptest::collection::vec("[01]", 12),
        width in 2..5usize,
        place in 0..12usize,
        damage in "NaN|NA|x|0\\.5|#N/A|-2|inf|",
        separator in "[,;\t ]",
        has_header in any::<bool>(),
    ) {
        let mut cells = bits;
        cells[place] = damage;
        let header = ["a", "b", "c", "d"][..width].join(&separator);
        let rows = cells.chunks(width).map(|row| row.join(&separator));
        let lines: Vec<_> = has_header.then_some(header).into_iter().chain(rows).collect();
        prop_assert!(read(lines.join("\n")).is_err());
    }
}
