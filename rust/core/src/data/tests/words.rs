use proptest::prelude::*;

use super::*;
use crate::data::Earlier;
use crate::testing::seeded;

const ROWS: &str =
    "red,small,4\nblue,large,2\nred,large,4\nblue,small,2\nred,small,4\nred,large,2\n";

const ARFF: &str = "% Title\n@RELATION x\n@attribute 'colour' {red,blue}\n@attribute size{small,large}\n\
                    @attribute legs\tnumeric\n\n@data\n";

#[test]
fn saved_forms_give_the_clean_table() {
    let named = format!("colour,size,legs\n{ROWS}");
    let forms = [
        (ROWS.to_string(), false),
        (ROWS.replace('\n', ",\r\n"), false),
        (ROWS.replacen('\n', ",\n", 3), false),
        (ROWS.replace(',', " "), false),
        (ROWS.replace(',', ", ").replace('4', "4.0"), false),
        (format!("My survey of 2026\n\n{ROWS}"), false),
        (format!("# Made today\n{ROWS}# red,small,4\n,,\n,,\n"), false),
        (format!("# colour,size,legs\n{ROWS}"), true),
        (format!("sep=,\n{ROWS}"), false),
        (named.clone(), true),
        (format!("{ARFF}{}% end\n", ROWS.replace("red", "'red'")), true),
        (format!("\u{feff}Survey;;\n;;\n{}", named.replace(',', ";")), true),
        (format!("Survey\n{}", named.replace(',', "\t").replace("red", "\"red\"")), true),
        (format!(",colour,size,legs\n{}", numbered(ROWS)), true),
        (format!("\"colour\",\"size\",\"legs\"\n{}", numbered(ROWS)), true),
    ];
    for (text, has_names) in forms {
        let table = read(&text).unwrap_or_else(|error| panic!("{error} in {text}"));
        assert_eq!(rows(&table), lines(ROWS), "{text}");
        let names = table.names.map(|names| names.join(","));
        assert_eq!(names.as_deref(), has_names.then_some("colour,size,legs"), "{text}");
    }
}

#[test]
fn unusual_rows_are_kept() {
    for text in [
        "#f00,small,4\nblue,large,2\nred,small,4\n#0f0,large,2\n",
        "#f00,small,4\n#00f,large,2\n#f00,small,4\n",
        "red,,\nblue,large,2\nred,large,\nblue,small,2\n",
        "a;b,x,1\nc;d,y,1\nc,x,0\n",
        "p,1,0\ne,0,1\n",
        "pink,,\nblue,large,2\nred,large,4\nblue,small,2\n",
        "0.25,1300,cat\n0.5,1700,dog\n0.75,1100,emu\n",
        "dark red\nblue\nblue\ndark red\nblue\n",
    ] {
        assert_eq!(rows(&table(text)), lines(text));
    }
    assert_eq!(rows(&read("Title\n0110\n1010\n").unwrap()), ["0,1,1,0", "1,0,1,0"]);
}

#[test]
fn ragged_and_ambiguous_files_are_refused() {
    let ended = ROWS.replace('\n', ",\n");
    assert_eq!(message(&format!("{ROWS}red,small\n")), "line 7 has 2 columns, but line 1 has 3");
    assert_eq!(message(&format!("red,small\n{ROWS}")), "line 1 has 2 columns, but line 2 has 3");
    assert_eq!(message(&format!("red\n{ROWS}")), "line 1 has 1 column, but line 2 has 3");
    assert_eq!(message(&format!("{ended}red,small,\n")), "line 7 has 2 columns, but line 1 has 3");
    assert_eq!(message(&format!("{ended}red,small,4,1")), "line 7 has 4 columns, but line 1 has 3");
    assert_eq!(message(&format!("a,b,c,d\n{ROWS}")), "line 1 has 4 columns, but line 2 has 3");
    assert!(message("cat,dog\nemu,fox\n").starts_with("line 1 could be column names or a row"));
    assert!(message(&format!("a,b,c\nd,e,f\n{}", ROWS.repeat(9))).contains("both look like"));
    let many = ROWS.repeat(9);
    let joined = format!("a,b,c\n{many}a,b,c\n{ROWS}").replace('2', "two").replace('4', "four");
    for text in [joined, format!("pink,huge,2\n{many}")] {
        assert!(message(&text).starts_with("line 1 could be column names or a row"));
    }
    assert_eq!(message(&format!("pink\n{ROWS}")), "line 1 has 1 column, but line 2 has 3");
    let units = format!("size,mass\ncm,kg\n{}", "1.5,2\n2.5,3\n".repeat(6));
    assert!(message(&units).contains("both look like"));
    let no_header = with_header(false);
    let nothing = read_with("\"\n\"", no_header).unwrap_err();
    assert_eq!(nothing.to_string(), "the file has no rows");
    assert!(message("red,a;b\nblue,b;c\n").contains("split alike"));
    assert_eq!(message("# nothing\n\n"), "the file has no rows");
}

#[test]
fn an_earlier_file_tells_a_row_from_a_header() {
    let words = |text: &str| text.split_terminator(',').map(String::from).collect::<Vec<_>>();
    let after = |names: &str, text: &str| {
        let earlier = Some(Earlier { names: &words(names), values: &words("red,small,size") });
        rows(&read_with(text, Options::default().earlier(earlier)).unwrap())
    };
    assert_eq!(after("colour,size", "red,small\n"), ["red,small"]);
    assert_eq!(after("colour,size", "Colour,Size\nred,small\n"), ["red,small"]);
    assert_eq!(after("", "pink,huge\nred,small\n"), ["pink,huge", "red,small"]);
}

#[test]
fn numbered_and_commented_headers_are_found() {
    let many = ROWS.repeat(4);
    let promised = with_header(true);
    let likert = "red,1,2,3\nblue,3,2,1\nred,2,1,1\n".repeat(8);
    for (table, expected) in [
        (read(format!(",0,1,2\n{}", numbered(&many))), &many),
        (read(format!(",a,b,c\n{}", numbered(&many).replace("1,blue", "0,blue"))), &many),
        (read(format!("0,1,2\n{}", many.replace('2', "4"))), &many.replace('2', "4")),
        (read(format!("party,1,2,3\n{likert}")), &likert),
        (read_with(format!("# a,b,c\n{many}"), promised), &many),
    ] {
        assert_eq!(rows(&table.unwrap()), lines(expected));
    }
}

#[test]
fn numbered_names_and_many_values() {
    let text: String = (0..900).map(|row| format!("kind{},0,1,1,0\n", row % 300)).collect();
    assert_eq!(rows(&table(&format!("name,0,1,2,3\n{text}"))), lines(&text));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_text_gives_a_table_or_one_line_of_error(
        start in "(@relation x\n@attribute a \\{a,'b'\\}\n@attribute b real\n@data\n)?",
        text in "([-ab0-3é#\"',;| \t\r\n.{}\\\\\u{feff}\u{a0}]|Total|id|Response){0,40}",
        header: Option<bool>,
    ) {
        match read_with(start + &text, Options::default().header(header)) {
            Ok(table) => {
                prop_assert!(!rows(&table).is_empty());
                prop_assert!(table.names.is_none_or(|names| names.len() == table.n_columns));
            }
            Err(error) => prop_assert!(!error.to_string().contains(['\n', '\r'])),
        }
    }

    #[test]
    fn quoted_cells_come_back_whole(
        cells in proptest::collection::vec("[a#]([a,; \"\n]{0,70}[a\"])?", 12),
        separator in "[,;\t ]",
    ) {
        let quoted: Vec<_> = cells.iter().map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).collect();
        let text = quoted.chunks(3).map(|row| row.join(&separator) + "\n").collect::<String>();
        let table = read_with(text, with_header(false).separator(separator.bytes().next())).unwrap();
        let expected: Vec<_> = cells.chunks(3).map(|row| row.join(",")).collect();
        prop_assert_eq!(rows(&table), expected);
    }
}
