use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const VALUES: [u8; 9] = [0, 1, 1, 1, 0, 1, 0, 0, 1];

fn bits(table: &Table) -> Result<Vec<u8>> {
    let (run, mut cells) = (Run::new()?, vec![0; table.n_rows * table.n_columns]);
    table.to_bits(&run)?.unpack_into(&mut cells, &run)?;
    Ok(cells)
}

#[test]
fn forms_without_a_header_give_the_same_rows() {
    for text in [
        "011\n101\n001",
        "\u{feff}011\r\n101\r\n001\r\n\r\n",
        "Votes of 1994\r# a comment\r011 \r  \r101\r001\r",
        "0,1,1\n1,0,1\n0,0,1\n",
        "0,1,1,\n1,0,1,\n0,0,1,\n,,,\n,,,\n",
        "0\t1 1\n1\t0\t1\n0\t0\t1\n",
        "Wave 1,,\n0, 1, 1\n1, 0, 1\n0, 0, 1\n",
        "0\t1\t1\n1\t0\t1\n0\t0\t1\n",
        "0|1|1\n1|0|1\n0|0|1\n",
        "My votes\n0 1 1\n1 0 1\n0 0 1\n",
        "-1  1  1\n 1 -1 +1 \n-1 -1  1\n",
        "0.0e+00 1.0e+00 1.0\n1 0. 1\n-0.0 0 1\n",
        "FALSE;True;true\n\"1\";\"0\";\"1\"\n0;0;1\n",
    ] {
        let table = table(text);
        assert_eq!((bits(&table).unwrap(), table.n_columns), (VALUES.into(), 3), "{text:?}");
        assert_eq!(table.names, None, "{text:?}");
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
        let table = table(text);
        assert_eq!(bits(&table).ok(), Some(VALUES.into()), "{text:?}");
        assert_eq!(table.names, Some(names.map(String::from).into()), "{text:?}");
    }
    let utf16: Vec<u8> = "\u{feff}é\tb\n0\t1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).unwrap().names.unwrap(), ["é", "b"]);
    let windows = read(b"Gr\xf6\xdfe;na\xefve\r\n0;1\r\n").unwrap();
    assert_eq!(windows.names.unwrap(), ["Größe", "naïve"]);
}

#[test]
fn a_refusal_names_the_place() {
    for (text, expected) in [
        ("", "no rows"),
        ("\n \n# nothing\n", "no rows"),
        ("a,b,c\n", "line 1 could be column names or a row"),
        ("011\n\n10\n", "line 3 has 2 columns, but line 1 has 3"),
        ("011\n1011\n", "line 2 has 4 columns"),
        ("0,1\n1,0,1\n", "line 2 has 3 columns, but line 1 has 2"),
        ("a,b\n0,1,1\n1,0,1\n", "line 1 has 2 columns, but line 2 has 3"),
        ("0110 # first row\n1010\n", "line 1 has 13 columns, but line 2 has 4"),
        ("0 1 # first row\n1 0\n0 0\n", "line 1 has 5 columns, but line 2 has 2"),
        ("0,x\n1,0\n", "line 1 could be column names or a row"),
        ("a,b,c\nkg,m,s\n0,1,1\n", "lines 1 and 2 both look like a header"),
        ("1,2,3\n3,2,2\n", "line 1 could be column names or a row"),
        ("\"a\nb\",c\n0,1\n0\n", "line 4 has 1 column,"),
        ("a,b\n0,1\n\0", "line 3 holds a zero byte"),
    ] {
        assert!(message(text).contains(expected), "{text:?} gave {:?}", message(text));
    }
}

#[test]
fn a_row_with_gaps_or_slips_is_kept() {
    for text in [
        "0,NaN,1\n1,0,1\n",
        "NA,NA,NA\n1,0,1\n",
        "0,1,1\n#N/A,0,1\n",
        "0.5,0.2\n1,0\n",
        "-9,-9,-9\n0,1,1\n",
        "0,1\n1,256\n",
        ",,\n0,1,1\n,,\n1,0,1\n,,\n",
        "3,9\n1,2\n",
    ] {
        assert_eq!(rows(&table(text)), lines(text));
    }
    assert_eq!(rows(&table("a,b,c\nx,,\n0,1,1\n")), ["x,,", "0,1,1"]);
    assert_eq!(rows(&table("0x1\n101\n")), ["0,x,1", "1,0,1"]);
    assert_eq!(rows(&table("0???\n1010\n")), ["0,?,?,?", "1,0,1,0"]);
    assert_eq!(rows(&table("a\n1\n\"\"\n0\n")), ["1", "", "0"]);
}

#[test]
fn options_settle_the_layout() {
    let read = |text, options| read_with(text, options).unwrap();
    assert_eq!(rows(&read("0,1\n1,1\n", with_header(true))), ["1,1"]);
    assert_eq!(names(&read("q,1\n1,0\n", with_header(true))).unwrap(), "q,1");
    assert_eq!(names(&read("a b\n10\n", with_header(true))).unwrap(), "a,b");
    assert_eq!(rows(&read("1,2,3\n3,2,2\n", with_header(false))), ["1,2,3", "3,2,2"]);
    assert_eq!(rows(&read("10\n25\n", Options::default().separator(Some(b',')))), ["10", "25"]);
    let skipping = Options::default().skip_rows(Some(&[0..1, 3..4]));
    assert_eq!(rows(&read("1,1\na,b\n0,1\n1,1\n0,0\n", skipping)), ["0,1", "0,0"]);
}

#[test]
fn a_variable_is_not_taken_for_row_labels() {
    let table = table("My votes\n0 1 1\n1 0 1\n2 0 1\n0 1 1\n");
    assert_eq!((table.n_columns, table.names), (3, None));
    assert_eq!(
        message("a,b\n0,1,1\n1,0,1\n2,0,1\n0,1,1\n"),
        "line 1 has 2 columns, but line 2 has 3"
    );
}

#[test]
fn a_promised_header_does_not_swallow_a_row() {
    for above in ["# a,b,c", "Title\n# made today\n# a, b, c"] {
        let table =
            read_with(format!("{above}\n0,1,1\n1,0,1\n0,0,1\n"), with_header(true)).unwrap();
        assert_eq!(
            (bits(&table).unwrap(), names(&table).unwrap()),
            (VALUES.into(), "a,b,c".into())
        );
    }
    for above in ["", "a b c", "# made today"] {
        let error = read_with(format!("{above}\n0,1,1\n1,0,1\n"), with_header(true)).unwrap_err();
        assert_eq!(error.to_string(), "no line above line 2 names its 3 columns");
    }
    let table = read_with("# made today\n0 1 2\n1 0 1\n", with_header(true)).unwrap();
    assert_eq!(rows(&table), ["1,0,1"]);
}

#[test]
fn many_titles_leave_a_short_table_of_numbers_alone() {
    let table = table(&format!(
        "{}\n0 1 1\n1 0 1\n0 0 1\n",
        "Unit,spikes per second and trial\n".repeat(900)
    ));
    assert_eq!(bits(&table).unwrap(), VALUES);
    assert_eq!(table.notes, ["the 900 lines above the table were read as titles"]);
}

#[test]
fn rows_remember_their_lines() {
    assert_eq!(table("a,b\n0,1\n0,1\n\n# gap\n1,1\n").line_runs, [(0, 2), (2, 6)]);
}

proptest! {
    #![proptest_config(seeded(2500))]

    #[test]
    fn plain_lines_read_as_they_would_if_split(
        start in prop_oneof![Just("a,b,c\n0,1,1"), Just("a,b,c\n1,-1,1"), Just(",a,b,c\nx,1,-1,1"), Just(",a,b,c\nx,0,1,x")],
        line in "((y|\"y\"|\"y|),)?( ?[-+]?[1110x]?,){2}[-+ ]?1",
        separator in "[, ]",
    ) {
        // Only a line with an end is plain.
        let text = format!("{start}\n{line}").replace(',', &separator);
        let outcome = |text: &str| read(text).map(|table| rows(&table)).ok();
        prop_assert_eq!(outcome(&text), outcome(&(text.clone() + "\n")));
    }

    #[test]
    fn a_damaged_cell_is_never_skipped(
        cells in proptest::collection::vec("[01]", 12),
        width in 2..5usize,
        place in 0..12usize,
        damage in "NaN|NA|x|0\\.5|#N/A|-2|inf|",
        separator in "[,;\t ]",
        has_header in any::<bool>(),
    ) {
        let mut cells = cells;
        cells[place] = damage;
        let header = ["a", "b", "c", "d"][..width].join(&separator);
        let rows = cells.chunks(width).map(|row| row.join(&separator));
        let lines: Vec<_> = has_header.then_some(header).into_iter().chain(rows).collect();
        prop_assert!(read(lines.join("\n")).and_then(|table| bits(&table)).is_err());
    }
}
