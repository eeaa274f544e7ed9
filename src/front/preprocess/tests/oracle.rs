//! Compares our tokens with those of `gcc -E`. A new case is a new file in `cases/`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{seeded, spelled};
use crate::diagnostic::Severity;
use crate::front::preprocess::lexer::lex;
use crate::front::preprocess::symbol::Symbols;
use crate::front::preprocess::{Flags, Loader, preprocess};
use crate::front::toolchain::Compilers;
use crate::source::{FileId, Language, SourceMap};

#[test]
fn written_cases_match_gcc() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/front/preprocess/tests/cases");
    let include_dirs = vec![folder.join("include/first"), folder.join("include/second")];
    let flags = Flags { include_dirs, ..Flags::default() };
    for entry in fs::read_dir(&folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            let expected = by_gcc(&path, &flags).unwrap_or_else(|| panic!("gcc rejects {path:?}"));
            assert_eq!(by_us(&path, &flags), Some(expected), "{path:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn generated_macros_match_gcc(text in program()) {
        compare(&text)?;
    }

    #[test]
    fn generated_conditions_match_gcc(conditions in vec(condition(), 8)) {
        let branches = conditions.iter().map(|test| format!("#if {test}\nyes\n#else\nno\n#endif\n"));
        compare(&format!("#define ONE 1\n{}", branches.collect::<String>()))?;
    }
}

fn compare(text: &str) -> Result<(), TestCaseError> {
    let folder = tempfile::tempdir().unwrap();
    let (path, flags) = (folder.path().join("main.c"), Flags::default());
    fs::write(&path, text).unwrap();
    // gcc also finds faults in arguments that an empty `__VA_OPT__` discards.
    let expected = by_gcc(&path, &flags);
    prop_assume!(expected.is_some());
    // Round an empty expansion, gcc's `#` may put a blank where ours does not.
    let without_blanks = |text: Option<String>| text.map(|text| blanks_out_of_strings(&text));
    prop_assert_eq!(without_blanks(by_us(&path, &flags)), without_blanks(expected));
    Ok(())
}

fn blanks_out_of_strings(text: &str) -> String {
    let (mut in_string, mut is_escaped) = (false, false);
    let is_kept = |&letter: &char| {
        in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        !(in_string && letter == ' ')
    };
    text.chars().filter(is_kept).collect()
}

/// Macros that call, quote and paste one another, and a line that uses them.
fn program() -> impl Strategy<Value = String> {
    const PLAIN: &[&str] = &["A", "B", "F", "G", "V", "w", "1", "+", "", "A ## w"];
    const OF_TWO: &[&str] = &["x", "y", "x", "#x", "x ## y", "w ## x", "A", "B", "F", "V", "w", ""];
    const OF_MANY: &[&str] = &[
        "x",
        "__VA_ARGS__",
        "#__VA_ARGS__",
        "__VA_OPT__(x w)",
        "w ## __VA_OPT__(x)",
        "A",
        "F",
        "V(x, ## __VA_ARGS__)",
        "#__VA_OPT__(x)",
    ];
    const OF_ONE: &[&str] = &["x", "x", "#x", "x ## 1", "A", "B", "F", "G", "w", ""];
    (text(PLAIN), text(PLAIN), text(OF_ONE), text(OF_TWO), text(OF_MANY), vec(text(PLAIN), 3))
        .prop_map(|(a, b, f, g, v, uses)| {
            let objects = format!("#define A {a}\n#define B {b}\n");
            let functions =
                format!("#define F(x) {f}\n#define G(x, y) {g}\n#define V(x, ...) {v}\n");
            format!("{objects}{functions}{}\n", uses.join(" ; ").replace("##", ""))
        })
}

fn text(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    select(words).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
        let forms =
            ["@ $", "@ $", "F(@)", "G(@,$)", "G( @ , $ )", "V(@)", "V(@,$)", "@ ($)", "@-$"];
        (select(forms.to_vec()), inner.clone(), inner).prop_map(fill)
    })
}

fn condition() -> impl Strategy<Value = String> {
    let terms = "0 1 2 63 64 7u 010 0xFFFFFFFFFFFFFFFF 9223372036854775807 'a' '\\377' L'\\x80' ONE \
        NONE defined(ONE) -1";
    let forms = "@+$ @-$ @*$ @/($|1) @%($|1) @<<($&63) @>>($&63) @<$ @>=$ @==$ @!=$ @&$ @^$ @|$ \
        @&&$ @||$ (@) -@ ~@ !@ @?$:1 @?2u:$ (@,$)";
    let terms = select(terms.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    terms.prop_recursive(4, 16, 2, move |inner| {
        let forms = forms.split(' ').map(|form| form.replace('@', " @ ").replace('$', " ($) "));
        (select(forms.collect::<Vec<_>>()), inner.clone(), inner).prop_map(fill)
    })
}

fn fill((form, first, second): (impl AsRef<str>, String, String)) -> String {
    form.as_ref().replace('@', &first).replace('$', &second)
}

struct Disk(SourceMap);

impl Loader for Disk {
    fn load(&self, path: &Path) -> Option<FileId> {
        Some(self.0.add(path.into(), fs::read(path).ok()?))
    }

    fn exists(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn is_input(&self, _: &Path) -> bool {
        true
    }

    fn is_modelled(&self, _: &str) -> bool {
        false
    }
}

fn language(path: &Path) -> Language {
    if path.extension().is_some_and(|end| end == "c") { Language::C } else { Language::Cxx }
}

fn by_us(path: &Path, flags: &Flags) -> Option<String> {
    let disk = Disk(SourceMap::default());
    static COMPILERS: LazyLock<Compilers> = LazyLock::new(Compilers::default);
    let compiler = COMPILERS.ask("gcc".as_ref(), language(path), flags).unwrap();
    let unit = preprocess(disk.load(path)?, language(path), flags, &compiler, &disk.0, &disk);
    let (mut pieces, mut done) = (Vec::new(), 0);
    for pragma in &unit.pragmas {
        let code = spelled(&unit.tokens[done..pragma.before]);
        pieces.extend([code, "# pragma".into(), spelled(&pragma.tokens)]);
        done = pragma.before;
    }
    pieces.push(spelled(&unit.tokens[done..]));
    pieces.retain(|piece| !piece.is_empty());
    unit.diagnostics.iter().all(|found| found.severity != Severity::Error).then(|| pieces.join(" "))
}

fn by_gcc(path: &Path, flags: &Flags) -> Option<String> {
    let mut gcc = Command::new("gcc");
    gcc.args(["-E", "-P", "-fopenmp"]).arg(path);
    for folder in &flags.include_dirs {
        gcc.arg("-I").arg(folder);
    }
    let output = gcc.output().expect("gcc is needed");
    let mut symbols = Symbols::default();
    let site = crate::source::Span { file: FileId(0), start: 0, end: 0 };
    let lexemes = lex(&output.stdout, language(path), &mut symbols).lexemes;
    let tokens = lexemes.iter().map(|lexeme| lexeme.token(site, &mut symbols)).collect::<Vec<_>>();
    output.status.success().then(|| spelled(&tokens))
}
