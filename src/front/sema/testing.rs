//! Builds programs from text, for the tests of every stage.

use crate::diagnostic::{Diagnostic, Severity};
use crate::front::preprocess::{Flags, preprocess};
use crate::ir::{Definition, Program};
use crate::source::{Language, SourceMap};

/// The program of one C file, `main.c`, which must have no errors.
pub fn program(source: &str) -> (Program, SourceMap) {
    let (program, sources, diagnostics) = analysed(&[("main.c", source)]);
    assert!(diagnostics.iter().all(|it| it.severity < Severity::Error), "{diagnostics:#?}");
    (program, sources)
}

/// The program of some `(path, text)` files, of which those ending in `.c` or `.cpp` are units.
pub fn analysed(files: &[(&str, &str)]) -> (Program, SourceMap, Vec<Diagnostic>) {
    let sources = SourceMap::default();
    let add = |&(path, text): &(&str, &str)| sources.add(path.into(), text.into());
    let ids: Vec<_> = files.iter().map(add).collect();
    let trees = files.iter().zip(ids).filter_map(|((path, _), file)| {
        let language = match path.rsplit('.').next() {
            Some("c") => Language::C,
            Some("cpp") => Language::Cxx,
            _ => return None,
        };
        let flags = Flags::default();
        let compiler = crate::front::toolchain::Compiler::assumed(language, &flags);
        let unit = preprocess(file, language, &flags, &compiler, &sources, &sources);
        Some(crate::front::syntax::parse(unit, &flags, &compiler).expect("clang accepts it"))
    });
    let (program, diagnostics) = super::analyse(trees.collect(), &sources, |_| Vec::new());
    (program, sources, diagnostics)
}

/// The first definition of a function of this name.
pub fn definition<'p>(program: &'p Program, name: &str) -> &'p Definition {
    let mut named = program.functions.iter().filter(|function| *function.name == *name);
    named.find_map(|function| function.definition.as_ref()).expect("the function is defined")
}
