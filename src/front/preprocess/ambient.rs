//! The macros of the compiler and of the headers that it reads for us.
//!
//! They number thousands, and all units share their tables. A unit takes a macro from there only
//! once it has met the name.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::definition::{Author, Definition};
use super::driver::Preprocessor;
use super::lexer::{lex, spell};
use super::symbol::Symbol;
use super::system;
use crate::front::toolchain::{Inquiry, MacroTable, Survey};

/// The body by which a survey shows that a header has left a macro of the user's alone.
const UNTOUCHED: &str = " __omp2gpu_untouched";

#[derive(Default)]
pub struct Ambient {
    /// The compiler's own table comes first. Of those that have a name, the first counts.
    tables: Vec<Arc<MacroTable>>,
    /// The symbols before this one have been sought in every table.
    sought: usize,
    /// The feature-test macros as they were at the first standard header, which fixes them.
    features: Option<String>,
}

impl Preprocessor<'_> {
    pub fn adopt_predefined(&mut self) {
        self.ambient.tables.push(Arc::clone(&self.compiler.predefined));
        self.adopt_new_names();
    }

    /// Gives the names that were met since the last call the meaning that the tables give them.
    pub fn adopt_new_names(&mut self) {
        while self.ambient.sought < self.symbols.len() {
            let symbol = Symbol::at(self.ambient.sought);
            self.ambient.sought += 1;
            let Ok(name) = str::from_utf8(self.symbols.text(symbol)) else { continue };
            if let Some(index) = self.ambient.tables.iter().position(|table| table.has(name)) {
                self.adopt(symbol, index);
            }
        }
    }

    /// Has the compiler read a header, and takes over its macros.
    pub fn survey(&mut self, header: &Path, folders: Vec<PathBuf>) -> Option<Arc<Survey>> {
        self.adopt_new_names();
        let prelude = self.ambient.features.take().unwrap_or_else(|| self.feature_macros());
        self.ambient.features = Some(prelude.clone());
        let mut inquiry = Inquiry { header: header.to_owned(), prelude, folders };
        let mut survey = self.compiler.survey(inquiry.clone())?;
        if self.ambient.tables.iter().any(|table| Arc::ptr_eq(table, &survey.macros)) {
            return Some(survey);
        }
        let added = self.names_added_by(&survey.macros);
        let contested = added.iter().filter(|&&name| self.is_defined_by_user(name));
        let untouched = |&name| format!("#define {}{UNTOUCHED}\n", self.symbols.name(name));
        let lines: String = contested.map(untouched).collect();
        if !lines.is_empty() {
            inquiry.prelude += &lines;
            survey = self.compiler.survey(inquiry).unwrap_or(survey);
        }
        self.ambient.tables.push(Arc::clone(&survey.macros));
        added.into_iter().for_each(|name| self.adopt(name, self.ambient.tables.len() - 1));
        self.adopt_new_names();
        Some(survey)
    }

    /// The names met so far that this table has and no earlier one.
    fn names_added_by(&self, table: &MacroTable) -> Vec<Symbol> {
        let is_added = |name: &str| {
            table.has(name)
                && !self.is_in_prelude(name)
                && !self.ambient.tables.iter().any(|earlier| earlier.has(name))
        };
        let symbols = (0..self.ambient.sought).map(Symbol::at);
        symbols.filter(|&it| str::from_utf8(self.symbols.text(it)).is_ok_and(is_added)).collect()
    }

    fn is_in_prelude(&self, name: &str) -> bool {
        let lines = self.ambient.features.iter().flat_map(|prelude| prelude.lines());
        lines
            .filter_map(|line| line.strip_prefix("#define ")?.split(' ').next())
            .any(|it| it == name)
    }

    fn is_defined_by_user(&self, name: Symbol) -> bool {
        self.macros.definition(name).is_some_and(|definition| !definition.author.is_ambient())
    }

    fn adopt(&mut self, symbol: Symbol, table: usize) {
        let name = self.symbols.name(symbol).into_owned();
        let author = if table == 0 { Author::Compiler } else { Author::Standard };
        let table = Arc::clone(&self.ambient.tables[table]);
        let is_taken = |real: &&str| *real != UNTOUCHED && !system::replaces_macro(&name);
        let Some(real) = table.body(&name).filter(is_taken) else { return };
        let itself = format!(" {name}");
        let is_narrowed =
            self.unit.semantics.single_precision_constants && name.starts_with("__DBL_");
        let model = system::model(&name, self.unit.language).filter(|_| !is_narrowed).or((self
            .loader
            .is_modelled(&name)
            || system::is_opaque(&name))
        .then_some(&itself));
        let line = format!("{name}{}", model.unwrap_or(real));
        let lexemes = lex(line.as_bytes(), self.unit.language, &mut self.symbols).lexemes;
        if let Some(Ok(definition)) = lexemes.get(1..).map(Definition::parse) {
            let author = if model.is_some() { Author::Model } else { author };
            self.macros.adopt(symbol, Rc::new(Definition { author, ..definition }));
        }
    }

    /// The lines that tell the compiler what the user has made of the feature-test macros.
    fn feature_macros(&self) -> String {
        let mut lines = Vec::new();
        for (symbol, entry) in self.macros.entries() {
            let name = self.symbols.name(symbol);
            let definition = entry.definition.as_ref();
            let is_users = definition.map_or(self.compiler.predefined.has(&name), |definition| {
                !definition.author.is_ambient()
            });
            if is_users && is_feature_macro(&name) {
                let mut line = format!("#undef {name}\n");
                if let Some(body) = definition.and_then(|definition| definition.plain_body()) {
                    let body = spell(&body, &self.symbols);
                    _ = writeln!(line, "#define {name} {}", String::from_utf8_lossy(&body));
                }
                lines.push(line);
            }
        }
        lines.sort();
        lines.concat()
    }
}

/// Whether a program sets this macro to choose what the standard headers offer.
fn is_feature_macro(name: &str) -> bool {
    const PREFIXES: [&str; 5] = ["__STDC_", "__STRICT_", "__USE_", "_GLIBCXX_", "_LIBCPP_"];
    const ENDINGS: [&str; 4] = ["_SOURCE", "_SOURCE_EXTENDED", "_OFFSET_BITS", "_TIME_BITS"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.starts_with('_') && ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.ends_with("_SKIP_MPICXX")
}
