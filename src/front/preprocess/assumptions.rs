//! Turns the facts that the code relies on into the unit's assumptions.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::definition::Author;
use super::driver::Preprocessor;
use super::lexer::{lex, spell};
use super::reliance::{Fact, Reliance};
use super::symbol::Symbol;
use crate::ir::{Assumption, MacroState};

/// What is known of the macros that come from outside the user's files.
#[derive(Default)]
pub struct Outside {
    /// The macros that flags define, and the assumption that pins each one's body.
    flags: BTreeMap<Symbol, Option<Assumption>>,
    /// Names found undefined after a header that may define them on another machine.
    doubtful: FxHashSet<Symbol>,
    /// The macros of the user's headers whose tests switch code in other files on or off.
    pub tested_from_headers: Vec<Symbol>,
}

impl Preprocessor<'_> {
    /// Runs when all flags and forced files are read, which is where the converted file's guards
    /// stand. Whatever these have defined counts as a flag from here on.
    pub fn record_flags(&mut self) {
        let names = self.macros.make_flags();
        self.reliance = Reliance::default();
        self.constants.forget_bases();
        self.outside.doubtful.clear();
        for name in names {
            let body = self.expansion_of(name);
            self.outside.flags.insert(name, body);
            self.unit.flag_macros.push(self.symbols.name(name).into());
        }
    }

    /// The assumption that a macro expands as it does now.
    fn expansion_of(&mut self, name: Symbol) -> Option<Assumption> {
        let definition = self.macros.definition(name)?;
        let call = match &definition.parameters {
            Some(names) => {
                let arguments = (1..=names.len()).map(|number| format!("argument{number}"));
                format!("{}({})", self.symbols.name(name), arguments.format(", "))
            }
            None => self.symbols.name(name).into_owned(),
        };
        let words = lex(call.as_bytes(), self.unit.language, &mut self.symbols).lexemes;
        self.expander.call_work = 0;
        let (body, probe) = self.probe(|this| this.expand_list(&words));
        // The system's macros may be spelled otherwise where the output is built.
        let body = body.ok().filter(|_| !probe.is_ambient && !probe.is_positional)?;
        let text = String::from_utf8_lossy(&spell(&body, &self.symbols)).into_owned();
        let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
        let state = match number {
            Some(number) if words.len() == 1 => MacroState::Equals(number),
            _ if text.contains("_Pragma") => return None,
            _ => MacroState::Spelled(text.into()),
        };
        Some(Assumption { name: call.into(), state })
    }

    /// Whether a header has been included that is not the user's, and so may differ elsewhere.
    pub fn follows_foreign_header(&self) -> bool {
        !self.unit.system_headers.is_empty() || self.follows_library_header()
    }

    fn follows_library_header(&self) -> bool {
        !self.unit.missing_headers.is_empty() || !self.unit.library_headers.is_empty()
    }

    pub fn note_test_of_undefined(&mut self, name: Symbol) {
        let may_be_standard =
            self.follows_foreign_header() && system_would_name(self.symbols.text(name));
        if self.frame.is_users() && (self.follows_library_header() || may_be_standard) {
            self.outside.doubtful.insert(name);
        }
    }

    pub fn finish_assumptions(&mut self) {
        let mut assumed = BTreeMap::<Arc<str>, (Symbol, Assumption)>::new();
        let mut outcomes = Vec::new();
        // The fact of a body comes after that of its definedness, and so replaces it.
        for fact in self.reliance.relied_facts() {
            let (symbol, needs_body) = match fact {
                Fact::Definedness(symbol) => (symbol, false),
                Fact::Body(symbol) => (symbol, true),
                Fact::Outcome(index) => {
                    outcomes.push(index);
                    continue;
                }
            };
            let name: Arc<str> = self.symbols.name(symbol).into();
            let assumption = match self.outside.flags.get(&symbol) {
                None => Assumption { name: name.clone(), state: MacroState::Undefined },
                Some(Some(body)) if needs_body => body.clone(),
                Some(_) => Assumption { name: name.clone(), state: MacroState::Defined },
            };
            assumed.insert(name, (symbol, assumption));
        }
        for (symbol, assumption) in assumed.into_values() {
            if assumption.state == MacroState::Undefined && self.outside.doubtful.contains(&symbol)
            {
                self.settle_doubt(symbol, &assumption);
            }
            self.unit.assumptions.push(assumption);
        }
        outcomes.into_iter().for_each(|index| self.assume_outcome(index));
        self.assume_headers_are_read();
    }

    /// A flag that defines an include guard hides a header, and so flips the tests of its macros.
    /// One of those shows that the header was read.
    fn assume_headers_are_read(&mut self) {
        let witnesses = self.outside.tested_from_headers.iter().filter_map(|&name| {
            let entry = self.macros.get(name).filter(|entry| entry.basis.is_empty())?;
            let header = entry.definition.as_ref()?.span?.file;
            self.includes.has_guard(header).then_some((header, name))
        });
        for (_, name) in witnesses.unique_by(|&(header, _)| header).collect_vec() {
            let name = self.symbols.name(name).into();
            self.unit.closing_assumptions.push(Assumption { name, state: MacroState::Defined });
        }
    }

    /// A guard at the end catches a header's definition: the name is still undefined there, or
    /// stands for what the unit itself has made of it.
    fn settle_doubt(&mut self, symbol: Symbol, undefined: &Assumption) {
        let closing = match self.macros.definition(symbol).map(|definition| definition.author) {
            None => Some(undefined.clone()),
            Some(Author::User) => self.expansion_of(symbol),
            Some(Author::Compiler | Author::Standard | Author::Model | Author::Library) => None,
        };
        self.unit.closing_assumptions.extend(closing);
    }
}

/// Whether a name has the form of one that standard headers define.
fn system_would_name(name: &[u8]) -> bool {
    const PREFIXES: [&str; 23] = [
        "_", "CLOCK_", "CPU_", "DBL_", "FE_", "FLT_", "FP_", "HUGE", "M_", "MADV_", "MAP_", "MPI",
        "O_", "OMPI_", "OPEN_MPI", "PATH_", "PTHREAD_", "RLIMIT_", "RUSAGE_", "SIG", "SYS_",
        "INFINITY", "NAN",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}
