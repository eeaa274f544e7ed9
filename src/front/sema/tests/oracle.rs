//! Compares with gcc: a program whose function bodies are printed back from their typed form must
//! print what the original does. Sizes and offsets are printed as the numbers that we computed.

use std::fmt::Write;
use std::process::Command;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::opaque_nodes;
use super::printer::Printer;
use crate::front::sema::testing::program;

#[test]
fn programs_keep_their_meaning() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/front/sema/tests/programs");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect_vec();
    assert!(!paths.is_empty());
    for path in paths {
        println!("{}", path.display());
        compare(&std::fs::read_to_string(path).unwrap());
    }
}

#[test]
fn generated_expressions_keep_their_meaning() {
    let mut source = String::from("#include <stdio.h>\ntypedef short T;\nint main(void) {\n");
    for expression in samples(expression(), 400) {
        let variables = "signed char a = -3; unsigned char b = 200; short c = -300; unsigned short d \
            = 60000; int e = -7; unsigned g = 4000000000; long h = -9; unsigned long k = 11; _Bool m = 1;";
        let shown = format!("sizeof({expression}), ({expression}) * 1.0");
        writeln!(source, "{{ {variables} printf(\"%zu %a\\n\", {shown}); }}").unwrap();
    }
    compare(&(source + "return 0; }\n"));
}

#[test]
fn generated_layouts_match() {
    let (mut types, mut shown) = (String::new(), String::new());
    let attribute =
        || one_of(&["", "", "", "__attribute__((packed))", "__attribute__((aligned(16)))"]);
    let record =
        (one_of(&["struct", "struct", "union"]), attribute(), one_of(&["", "", "1", "2", "4"]));
    let records = samples((record, prop::collection::vec(member(), 1..7)), 300);
    for (index, ((keyword, attribute, pack), members)) in records.into_iter().enumerate() {
        let body =
            members.iter().enumerate().map(|(at, it)| it.replace('@', &format!("m{at}"))).join(" ");
        writeln!(
            types,
            "#pragma pack({pack})\ntypedef {keyword} {{ {body} }} {attribute} t{index};"
        )
        .unwrap();
        let plain = members.iter().positions(|member| !member.contains(':'));
        let offsets = plain.map(|at| format!("offsetof(t{index}, m{at})"));
        for value in offsets.chain([format!("sizeof(t{index})"), format!("_Alignof(t{index})")]) {
            writeln!(shown, "printf(\"{value} %zu\\n\", {value});").unwrap();
        }
    }
    compare(&format!(
        "#include <stddef.h>\n#include <stdio.h>\n{types}int main(void) {{\n{shown}}}\n"
    ));
}

fn member() -> impl Strategy<Value = &'static str> {
    one_of(&[
        "char @;",
        "short @;",
        "int @;",
        "double @;",
        "long double @;",
        "void *@;",
        "char @[3];",
        "float @[2][3];",
        "int @ : 3;",
        "unsigned @ : 30;",
        "long @ : 40;",
        "char @ : 7;",
        "short @ : 9;",
        "int : 0;",
        "long : 5;",
        "_Bool @ : 1;",
        "_Alignas(8) char @;",
        "int @ __attribute__((packed));",
        "short @ __attribute__((aligned(4)));",
        "struct { char c; int i; } @;",
    ])
}

/// Operators without parentheses, so that precedence matters, and without undefined results.
fn expression() -> impl Strategy<Value = String> {
    let leaves = one_of(&[
        "a",
        "b",
        "c",
        "d",
        "e",
        "g",
        "h",
        "k",
        "m",
        "(e)",
        "(g)",
        "1",
        "2u",
        "3L",
        "0x80000000",
        "2147483648",
        "'\\377'",
        "sizeof(T)",
        "sizeof(c)",
        "sizeof a",
    ]);
    let infixes =
        &["+", "-", "*", "&", "|", "^", "<", ">=", "==", "&&", "||", "/ 3 +", "% 5 -", ">> 2 &"];
    let prefixes = &["-", "+", "~", "!", "(T)", "(unsigned)", "(char)", "(_Bool)"];
    leaves.prop_map(String::from).prop_recursive(4, 12, 3, |inner| {
        prop_oneof![
            4 => (inner.clone(), one_of(infixes), inner.clone()).prop_map(|(a, op, b)| format!("{a} {op} {b}")),
            2 => (one_of(prefixes), inner.clone()).prop_map(|(op, a)| format!("{op} {a}")),
            1 => [inner.clone(), inner.clone(), inner.clone()].prop_map(|[a, b, c]| format!("{a} ? {b} : {c}")),
            1 => inner.prop_map(|a| format!("({a})")),
        ]
    })
}

fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
    prop::sample::select(choices)
}

fn samples<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn compare(source: &str) {
    let (program, _) = program(source);
    let bodies = program.functions.iter().filter_map(|it| Some(&it.definition.as_ref()?.body));
    let mut printed = source.to_owned();
    for body in bodies.sorted_by_key(|body| body.span()).rev() {
        assert!(opaque_nodes(body).is_empty(), "{:#?}", opaque_nodes(body));
        let text = Printer { program: &program }.stmt(body).expect("the body can be printed");
        printed.replace_range(body.span().range(), &text);
    }
    let (expected, found) = (output_of(source), output_of(&printed));
    assert!(!expected.is_empty());
    for (line, pair) in expected.lines().zip_longest(found.lines()).enumerate() {
        let (expected, found) = pair.or("", "");
        assert_eq!(expected, found, "line {line} of the output");
    }
}

fn output_of(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), source).unwrap();
    let flags = ["-std=gnu11", "-w", "-fwrapv", "main.c", "-lm"];
    let built = Command::new("gcc").args(flags).current_dir(&folder).output().expect("gcc runs");
    assert!(built.status.success(), "{}\n{source}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.path().join("a.out")).output().unwrap();
    String::from_utf8_lossy(&ran.stdout).into_owned()
}
