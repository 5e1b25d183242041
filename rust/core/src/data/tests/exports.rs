//! What surveys and spreadsheets put around their rows.

use super::*;

type Cell = fn(usize) -> String;

/// Answers to three questions. Their columns add up to 20, 15 and 12.
fn answers() -> String {
    (0..30)
        .map(|row| format!("{},{},{}\n", u8::from(row % 3 > 0), row % 2, u8::from(row % 5 < 2)))
        .collect()
}

fn labelled(label: impl Fn(usize) -> String) -> String {
    answers().lines().enumerate().map(|(row, cells)| format!("{},{cells}\n", label(row))).collect()
}

#[track_caller]
fn assert_clean(text: &str, expected_names: Option<&str>, note: &str) {
    let table = table(text);
    assert_eq!(rows(&table), lines(&answers()), "{text}");
    assert_eq!(names(&table).as_deref(), expected_names, "{text}");
    assert!(table.notes.concat().contains(note), "{:?}", table.notes);
}

#[test]
fn labels_are_left_out_named_or_not() {
    let labels: [Cell; 6] = [
        |row| row.to_string(),
        |row| (7000 + 3 * row).to_string(),
        |row| (row * 7 % 30).to_string(),
        |row| format!("M {}", 101 + row),
        |row| format!("#{row}x"),
        |row| format!("2026-05-04 09:{:02}:00", row * 2 / 3),
    ];
    for label in labels {
        assert_clean(&labelled(label), None, "column 1 only labels");
        for name in ["", "Unnamed: 0", "Motion", "#"] {
            assert_clean(&format!("{name},a,b,c\n{}", labelled(label)), Some("a,b,c"), "column 1");
        }
    }
    let scattered = labelled(|row| (row * 7919 % 9973).to_string());
    assert_clean(&scattered, None, "column 1");
    assert_clean(&format!("RespondentID,a,b,c\n{scattered}"), Some("a,b,c"), "column 1");
    let last: String =
        answers().lines().zip(1..).map(|(row, id)| format!("{row},P{id}\n")).collect();
    assert_clean(&format!("a,b,c,who\n{last}"), Some("a,b,c"), "column 4");
}

#[test]
fn numbers_beside_the_name_of_labels_are_names() {
    let rows = labelled(|row| (7000 + row).to_string());
    for first in ["respondent", "Unnamed: 0", ""] {
        for names in ["0,1,2", "1,0,7", "1995,1996,1997"] {
            assert_clean(&format!("{first},{names}\n{rows}"), Some(names), "column 1");
        }
    }
}

#[test]
fn numbers_that_their_columns_lack_are_names() {
    for (header, rows) in
        [("1995", "0\n1\n"), ("1995,1996", "0,red\n1,blue\n"), ("0,1,2", "1,2,3\n2,1,2\n")]
    {
        let table = table(&format!("{header}\n{}", rows.repeat(20)));
        assert_eq!((names(&table).as_deref(), table.n_rows), (Some(header), 40));
    }
}

#[test]
fn measurements_and_groups_are_no_labels() {
    let columns: [(&str, Cell); 5] = [
        ("income", |row| (row * 7919 % 9973).to_string()),
        ("x", |row| format!("0.{}", 11 + row)),
        ("subject_id", |row| format!("S{}", row / 5)),
        ("paid", |row| (row % 4).to_string()),
        ("share", |row| format!("{row}%")),
    ];
    for (name, cell) in columns {
        assert_eq!(table(&format!("{name},a,b,c\n{}", labelled(cell))).n_columns, 4, "{name}");
    }
    let cycling: String = (0..900).map(|row| format!("city{},{}\n", row % 600, row % 2)).collect();
    assert_eq!(table(&cycling).n_columns, 2);
}

#[test]
fn totals_are_left_out() {
    let body = labelled(|row| format!("P{row}"));
    for footer in
        ["Total,20,15,12\n", ",,,\nGrand total:,20,,\nMean,0.67,0.5,0.4\n,,,\n", "TOTAL,47"]
    {
        assert_clean(&format!("who,a,b,c\n{body}{footer}"), Some("a,b,c"), "totals");
    }
    assert_clean(&format!("who,a,b,c\nTotal,20,15,12\n{body}"), Some("a,b,c"), "line 2");
    assert_clean(&format!("who,a,b,c\n{body},20,15,12\n"), Some("a,b,c"), "line 32");
    assert_clean(&format!("{}20,15,12\n", answers()), None, "line 31");
    let surgery = "partial,1,0\nnone,0,1\n".repeat(9) + "total,1,1\n";
    assert_eq!(rows(&table(&surgery)), lines(&surgery));
    let everything = Options::default().skip_rows(Some(&[]));
    assert_eq!(read_with(answers() + "20,15,12\n", everything).unwrap().n_rows, 31);
}

#[test]
fn numbers_may_be_names() {
    for header in ["2001,2002,2003", "4,9,17", "1,5,8"] {
        assert_clean(&format!("{header}\n{}", answers()), Some(header), "");
        let text = format!("Country,{header}\n{}", labelled(|row| format!("land {row}")));
        assert_clean(&text, Some(header), "");
    }
}

#[test]
fn further_header_rows_are_no_data() {
    let body = labelled(|row| format!("2026-05-04 09:{row:02}:00"));
    let ids = r#""{""ImportId"":""startDate""}","{""ImportId"":""QID1""}",{},{}"#;
    for rest in [format!("\n{ids}"), String::new()] {
        let text = format!(
            "StartDate,Q1,Q2,Q3\nStart Date,\"Do you,\nat times?\",Swim?,Run?{rest}\n{body}"
        );
        assert_clean(&text, Some("Q1,Q2,Q3"), "part of the header");
    }
    let body = labelled(|row| (5000 + row).to_string());
    let monkey = format!("Respondent ID,Cycle?,Pets,\n,Response,Cat,Dog\n{body}");
    assert_clean(&monkey, Some("Cycle?,Pets: Cat,Pets: Dog"), "line 2");
    assert_clean(&format!("Who,,Sport,\nid,a,b,c\n{body}"), Some("a,b,c"), "line 2");
    let joined = format!("a,b,c\n{}", answers().replacen("\n", "\na,b,c\n", 1));
    assert_clean(&joined, Some("a,b,c"), "line 3 was left out as a repeated header");
}

#[test]
fn separators_inside_quotes_split_nothing() {
    let table =
        table(&"1,\"tea;milk\",\"said \"\"no\"\",\nthen; yes\"\n0,\"tea;jam\",-\n".repeat(3));
    assert_eq!(rows(&table)[..2], ["1,tea;milk,said \"no\",\nthen; yes", "0,tea;jam,-"]);
}

#[test]
fn a_hash_may_start_a_name_or_a_value() {
    for header in ["#a,b,c", "# of pets,b,c"] {
        assert_clean(&format!("{header}\n{}", answers()), Some(header), "");
    }
    let tags = "#python,good\npython,bad\n# 1 choice,good\nnews,good\n".repeat(5);
    assert_eq!(rows(&table(&format!("tag,mood\n{tags}"))), lines(&tags));
    assert_clean(&format!("{}#1,1,0\n", answers()), None, "line 31 was left out as a comment");
}

#[test]
fn arff_is_read_as_weka_reads_it() {
    let head = "@relation 'a b'\n@attribute \"it's\"\t{yes,Yes,'don\\'t know','?'} % why\n\
                @attribute note STRING\n@attribute n numeric\n@DATA\n";
    let body = "yes,\"a, b\",1 % first\nYes\t'50%\\n'\t?\n% none\n'don\\'t know' ,#x, 2,{1}\n'?',?,0\n{1 x}\n";
    let table = table(&format!("{head}{body}"));
    assert_eq!(names(&table).unwrap(), "it's,note,n");
    assert_eq!(
        rows(&table),
        ["yes,a, b,1", "Yes,50%\n,?", "don't know,#x,2", "'?',?,0", "yes,x,0"]
    );
    for (row, expected) in [
        ("yes,'open,1", "line 6 has a quote that does not close"),
        ("yes,x", "line 6 has 2 columns, but line 5 has 3"),
        ("yes,x,1,{3}", "line 6 has an ARFF weight"),
        ("{7 x}", "line 6: \"7\" is no column"),
    ] {
        assert!(message(&format!("{head}{row}\n")).starts_with(expected), "{row}");
    }
}
