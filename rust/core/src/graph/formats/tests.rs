//! Files as they are found, and files that must be refused.

use proptest::prelude::*;

use super::{bif, uai};
use crate::graph::model::{Factor, FactorGraph};
use crate::testing::seeded;
use crate::{Error, Result, Run};

const UAI: &str = "MARKOV\n3\n2 3 1\n3\n2 1 0\n0\n2 0 0\n\n6\n1 2 3 4 5 6e-1\n1 0.5\n4 1 0 0 2\n";
const BIF: &str = "network n { property \"a { b\" ; }
variable rain { type discrete [ 2 ] { yes, no }; }
variable wet { type discrete [ 3 ] { <5, 5-12, a/b }; property position = (1, 2) ; }
probability ( rain ) { table 0.2, 0.8; }
probability ( wet | rain ) {
  (no) 0.9, 0.1, 0.0;
  (yes) 0.1, 0.2, 0.7;
}
";

fn read_uai(text: &str) -> Result<FactorGraph> {
    uai::read_model(text.as_bytes(), false, &Run::new().unwrap())
}

fn read_bif(text: &str) -> Result<FactorGraph> {
    bif::read_model(text.as_bytes(), &Run::new().unwrap())
}

#[test]
fn a_uai_model_reads_the_same_in_every_form_and_after_writing() {
    let graph = read_uai(UAI).unwrap();
    assert_eq!(graph.cardinalities(), [2, 3, 1]);
    let Factor { scope, values, .. } = &graph.factors()[0];
    assert_eq!((&scope[..], &values[..]), (&[1, 0][..], &[1.0, 2.0, 3.0, 4.0, 5.0, 0.6][..]));
    let forms = [
        UAI.replace('\n', "\r\n"),
        UAI.replace('\n', "# 7 8\r"),
        format!("\u{feff}{}", UAI.to_lowercase().replace('\n', "\t")),
        uai::write_model(&graph, false).unwrap(),
    ];
    for text in forms {
        assert_eq!(read_uai(&text).unwrap(), graph, "{text:?}");
    }
}

#[test]
fn a_bad_uai_model_names_the_place() {
    for (from, to, message) in [
        ("MARKOV", "network", "line 1: expected BAYES or MARKOV"),
        ("2 3 1", "2 0 1", "line 3: variable 1 has no states"),
        ("2 1 0", "2 1 3", "line 5: there is no variable 3"),
        ("6\n", "5\n", "line 9: table 0 declares 5 values, but its scope needs 6"),
        ("2 3 4", "2 -3 4", "line 10: value 2 of table 0 is -3"),
        ("2 3 4", "2 NaN 4", "line 10: value 2 of table 0 is NaN"),
        ("2 3 4", "2 1e999 4", "line 10: value 2 of table 0 is 1e999"),
        ("2 3 4", "2 1e-999 4", "too small for a float"),
        ("0.5", "0,5", "line 11: expected value 0 of table 1, but found \"0,5\""),
        ("0 0 2\n", "0 0      ", "line 12: the file ends before value 3 of table 2"),
        ("0 0 2\n", "0 0 2 9", "line 12: expected nothing after the last table"),
    ] {
        let error = read_uai(&UAI.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error.contains(message), "{to:?} gave {error:?}");
    }
    let huge = "MARKOV 3 9999 9999 9999 1 3 0 1 2 999700029999 1 1";
    assert!(read_uai(huge).unwrap_err().to_string().contains("more than the rest of the file"));
    assert!(matches!(read_uai("MARKOV 1 99999999999 0"), Err(Error::Limit(_))));
}

#[test]
fn evidence_reads_in_both_styles() {
    let read = |text: &str| {
        let sets = uai::read_evidence(text.as_bytes())?;
        Ok::<_, Error>(sets.into_iter().map(|set| set.states).collect::<Vec<_>>())
    };
    for text in ["", "0", "1\n0\n"] {
        assert_eq!(read(text).unwrap(), [[]]);
    }
    for text in ["2 4 1 7 0", "2\n4 1\n7 0\n", "1\n2 4 1 7 0", "1 2 4 1 7 0 # one set"] {
        assert_eq!(read(text).unwrap(), [[(4, 1), (7, 0)]], "{text:?}");
    }
    assert_eq!(read("2\n1 0\n2 0\n").unwrap(), [[(1, 0), (2, 0)]]);
    // Where the numbers fit both styles, the older one needs each set to be a line.
    assert_eq!(read("2\n0\n1\n1\n0\n").unwrap(), [[(0, 1), (1, 0)]]);
    assert_eq!(read("2\n0\n1 1 0\n").unwrap(), [vec![], vec![(1, 0)]]);
    assert_eq!(read("2\n1 4 1\n0\n").unwrap(), [vec![(4, 1)], vec![]]);
    assert_eq!(read("3\n1 4 1\n1 4 0\n2 0 1 2 3").unwrap().len(), 3);
    for (text, message) in [
        ("2 4 1 7", "ends before the state of variable 7"),
        ("2 4 1 4 1", "stands twice"),
        ("1 4 x", "found \"x\""),
    ] {
        assert!(read(text).unwrap_err().to_string().contains(message), "{text:?}");
    }
}

#[test]
fn a_bif_network_reads_the_same_in_every_form() {
    let graph = read_bif(BIF).unwrap();
    assert_eq!((graph.variable("wet"), graph.state(1, "a/b")), (Ok(1), Ok(2)));
    let Factor { scope, values, .. } = &graph.factors()[1];
    assert_eq!((&scope[..], &values[..]), (&[0, 1][..], &[0.1, 0.2, 0.7, 0.9, 0.1, 0.0][..]));
    let forms = [
        BIF.replace("(no)", "default"),
        BIF.replace("(no)", "default").replace("(yes)", "property at = http://x.org ;\n(yes)"),
        BIF.replace(
            "(no) 0.9, 0.1, 0.0;\n  (yes) 0.1, 0.2, 0.7;",
            "table 0.1 0.9 0.2 0.1 0.7 0.0;",
        ),
        BIF.replace("wet | rain", "\"wet\" \"rain\"").replace("variable", "VARIABLE"),
        BIF.replace(";\n", "; // a comment {\r\n/* and } another */"),
    ];
    for text in forms {
        assert_eq!(read_bif(&text).unwrap(), graph, "{text:?}");
    }
}

#[test]
fn bif_names_may_hold_spaces_and_brackets() {
    let graph = read_bif(
        &BIF.replace("rain", "heavy rain").replace("yes", "(0 - 5]").replace("no", "not (yet)"),
    )
    .unwrap();
    assert_eq!((graph.variable("heavy rain"), graph.state(0, "not (yet)")), (Ok(0), Ok(1)));
    assert_eq!(graph.factors(), read_bif(BIF).unwrap().factors());
}

#[test]
fn a_bad_bif_network_names_the_place() {
    for (from, to, message) in [
        ("[ 2 ]", "[ 3 ]", "line 2: 3 states are declared, and 2 named"),
        ("| rain", "| sun", "line 5: the model has no variable named \"sun\""),
        ("(no)", "(maybe)", "line 6: variable \"rain\" has no state named \"maybe\""),
        ("(no)", "(yes)", "line 7: this row of variable \"wet\" stands twice"),
        ("(no) 0.9, 0.1, 0.0;", "", "line 8: the table of variable \"wet\" lacks a row"),
        ("0.9, 0.1, 0.0", "0.9, 0.1", "line 6: expected one of 3 probabilities"),
        (
            "0.9, 0.1, 0.0",
            "0.9, 0.9, 0.0",
            "line 6: probabilities of variable \"wet\" add up to 1.8",
        ),
        ("probability ( rain ) { table 0.2, 0.8; }", "", "variable \"rain\" has no table"),
        ("variable wet", "variable rain", "line 3: the variable \"rain\" stands twice"),
        ("( rain ) { table", "( rain | wet ) { default", "has a cycle"),
        (
            "0.2, 0.8;",
            "0.2, 0.8; table 0.5, 0.5;",
            "line 4: variable \"rain\" already has probabilities",
        ),
    ] {
        let error = read_bif(&BIF.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error.contains(message), "{to:?} gave {error:?}");
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_damaged_file_gives_a_model_or_one_line_of_error(start in 0..300usize, length in 0..9usize, patch in "[-0-9 \n\"é{}();|/*#e.]{0,5}") {
        let damage = |text: &str| {
            let start = start % text.len();
            format!("{}{patch}{}", &text[..start], &text[text.len().min(start + length)..])
        };
        let numbers = damage("2\n1 4 1\n2 0 1 3 2\n");
        let errors = [
            read_uai(&damage(UAI)).err(),
            read_bif(&damage(BIF)).err(),
            uai::read_evidence(numbers.as_bytes()).err(),
            uai::read_virtual_evidence(numbers.as_bytes()).err(),
            uai::read_query(numbers.as_bytes()).err(),
        ];
        prop_assert!(errors.iter().flatten().all(|error| !error.to_string().contains('\n')));
    }
}
