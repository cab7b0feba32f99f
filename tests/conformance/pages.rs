//! Holds `docs/conformance-*.md` against the tests that they name and the rules that errors cite.

use std::collections::BTreeSet;
use std::fs;

/// Each page, 3.1.1 first, with the number of statements that its standard numbers.
const PAGES: [(&str, usize); 2] =
    [("docs/conformance-3.1.1.md", 141), ("docs/conformance-5.0.md", 251)];

fn read(path: &str) -> String {
    fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap_or_default()
}

/// The rules and the evidence of each row. A row of sections may be for several.
fn rows(page: &str) -> impl Iterator<Item = (Vec<&str>, &str)> {
    let lines = page.lines().filter(|line| line.starts_with("| MQTT-") || line.starts_with("| §"));
    lines.map(|line| match line.split('|').map(str::trim).collect::<Vec<_>>()[..] {
        ["", rules, words, evidence, ""] if !words.is_empty() => {
            (rules.split(", ").collect(), evidence)
        }
        _ => panic!("not a row of three cells: {line}"),
    })
}

/// The tests that some text names, each as `binary::module::function` in backticks.
fn tests_in(text: &str) -> impl Iterator<Item = &str> {
    let quoted = text.split('`').skip(1).step_by(2);
    quoted.filter(|it| it.contains("::") && !it.contains(char::is_uppercase))
}

fn exists(test: &str) -> bool {
    let [binary, module, function] = test.split("::").collect::<Vec<_>>()[..] else { return false };
    let source = read(&format!("tests/{binary}/{module}.rs"));
    let source = source.split_whitespace().collect::<Vec<_>>().join(" ");
    read(&format!("tests/{binary}/main.rs")).lines().any(|line| line == format!("mod {module};"))
        && source.contains(&format!("#[test] fn {function}("))
}

/// The rules that `src/wire/rule.rs` can give, for 3.1.1 and for 5.0.
///
/// It writes them as `[older, v5]` or `[both; 2]`. One that stands alone is of 5.0.
fn cited(source: &str) -> [BTreeSet<&str>; 2] {
    let (pieces, mut rules) =
        (source.split('"').collect::<Vec<_>>(), [(); 2].map(|()| BTreeSet::new()));
    for around in pieces.windows(3).step_by(2).filter(|it| !it[1].is_empty()) {
        let (is_first, is_both) =
            (around[0].trim_end().ends_with('['), around[2].starts_with("; 2]"));
        rules[0].extend(is_first.then_some(around[1]));
        rules[1].extend((!is_first || is_both).then_some(around[1]));
    }
    rules
}

#[test]
fn each_numbered_statement_has_one_row() {
    for (path, count) in PAGES {
        let page = read(path);
        let rules = rows(&page).flat_map(|(rules, _)| rules);
        let numbered: Vec<_> = rules.filter(|it| it.starts_with("MQTT-")).collect();
        assert_eq!((numbered.len(), BTreeSet::from_iter(numbered).len()), (count, count), "{path}");
    }
}

#[test]
fn each_row_names_a_test_or_says_why_the_rule_is_the_callers() {
    for (path, _) in PAGES {
        for (rules, evidence) in rows(&read(path)) {
            let is_covered =
                tests_in(evidence).count() > 0 || evidence.starts_with("The caller's: ");
            assert!(is_covered, "{rules:?} in {path}");
        }
    }
}

#[test]
fn every_test_that_a_page_names_exists() {
    for (path, _) in PAGES {
        let page = read(path);
        let missing: Vec<_> = page.lines().flat_map(tests_in).filter(|it| !exists(it)).collect();
        assert!(missing.is_empty(), "{path} names {missing:#?}");
    }
}

#[test]
fn every_rule_that_an_error_cites_has_a_row_for_that_version() {
    let source = read("src/wire/rule.rs");
    for ((path, _), cited) in PAGES.into_iter().zip(cited(&source)) {
        assert!(cited.len() > 40, "the rules are no longer where this test looks for them");
        let page = read(path);
        let listed: BTreeSet<_> = rows(&page).flat_map(|(rules, _)| rules).collect();
        let missing: Vec<_> = cited.difference(&listed).collect();
        assert!(missing.is_empty(), "{path} has no row for {missing:?}");
    }
}

#[test]
fn only_a_test_function_of_a_built_module_counts_as_a_test() {
    assert!(exists("conformance::pages::each_numbered_statement_has_one_row"));
    for other in ["conformance::pages::each_numbered", "conformance::pages::rows", "pages::rows"] {
        assert!(!exists(other), "{other}");
    }
}

#[test]
fn a_citation_is_read_for_its_own_version() {
    let source = r#"A => ["a", "b"], B => ["c"; 2], C => ["", "d"], D => ["e", ""], E => "f","#;
    assert_eq!(cited(source), [["a", "c", "e"].into(), ["b", "c", "d", "f"].into()]);
}
