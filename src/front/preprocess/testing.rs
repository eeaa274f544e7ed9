//! Preprocesses files held in memory, for the tests of every stage.

use std::path::Path;

use super::{Flags, Loader, MacroFlag, Token, Unit, preprocess};
use crate::front::toolchain::Compiler;
use crate::source::{FileId, Language, SourceMap};

/// Finds only the files that are in the map already.
impl Loader for SourceMap {
    fn load(&self, path: &Path) -> Option<FileId> {
        self.find(path)
    }

    fn exists(&self, path: &Path) -> bool {
        self.find(path).is_some()
    }

    fn is_input(&self, path: &Path) -> bool {
        path.is_relative()
    }

    fn is_modelled(&self, name: &str) -> bool {
        crate::front::syntax::system::find(name).is_some()
    }
}

/// Preprocesses the first of some `(path, text)` files: as C if it ends in `.c`, else as C++.
/// `flags` is a command line such as `-DN=4 -UM -Iinclude`.
pub fn preprocess_files(files: &[(&str, impl AsRef<[u8]>)], flags: &str) -> (Unit, SourceMap) {
    let sources = SourceMap::default();
    for (path, text) in files {
        sources.add(path.into(), text.as_ref().to_vec());
    }
    let language = if files[0].0.ends_with(".c") { Language::C } else { Language::Cxx };
    let flags = parse_flags(flags);
    let compiler = Compiler::assumed(language, &flags);
    (preprocess(FileId(0), language, &flags, &compiler, &sources, &sources), sources)
}

/// The tokens' spellings with a blank between each two.
pub fn spelled(tokens: &[Token]) -> String {
    let texts = tokens.iter().map(|token| String::from_utf8_lossy(&token.text));
    texts.collect::<Vec<_>>().join(" ")
}

fn parse_flags(line: &str) -> Flags {
    let mut flags = Flags::default();
    for word in line.split_whitespace() {
        match word.split_at(2) {
            ("-D", text) => flags.macros.push(MacroFlag::Define(text.into())),
            ("-U", name) => flags.macros.push(MacroFlag::Undefine(name.into())),
            ("-I", folder) => flags.include_dirs.push(folder.into()),
            _ => panic!("unknown flag {word}"),
        }
    }
    flags
}
