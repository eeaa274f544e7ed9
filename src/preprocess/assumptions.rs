//! Turns the facts that the code relies on into the unit's assumptions.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::driver::Preprocessor;
use super::lexer::{Lexeme, spell};
use super::reliance::Fact;
use super::symbol::Symbol;
use super::{Assumption, MacroState, TokenKind, system};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::preprocess as codes;
use crate::source::Span;

/// What is known of the macros that come from outside the user's files.
#[derive(Default)]
pub struct Outside {
    /// The macros that flags define, and the state that pins each one's body.
    flags: BTreeMap<Symbol, MacroState>,
    /// Names found undefined after a header that may really define them, and where first.
    doubtful: FxHashMap<Symbol, Doubt>,
}

#[derive(Clone, Copy)]
struct Doubt {
    test: Span,
    follows_missing_header: bool,
}

impl Outside {
    pub fn note_flag(&mut self, name: Symbol, is_defined: bool) {
        if is_defined {
            self.flags.insert(name, MacroState::Defined);
        } else {
            self.flags.remove(&name);
        }
    }
}

impl Preprocessor<'_> {
    /// Runs when all flags are read, which is where the converted file's guards stand.
    pub fn record_flag_bodies(&mut self) {
        for name in self.outside.flags.keys().copied().collect::<Vec<_>>() {
            let call = [Lexeme::new(name, TokenKind::Identifier)];
            let is_object = self.macros.definition(name).is_some_and(|it| it.parameters.is_none());
            if let (true, (Ok(body), _)) = (is_object, self.probe(|this| this.expand_list(&call))) {
                let text = String::from_utf8_lossy(&spell(&body, &self.symbols)).into_owned();
                let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
                let state = number.map_or(MacroState::Spelled(text.into()), MacroState::Equals);
                self.outside.flags.insert(name, state);
            }
        }
    }

    /// The built-in headers lack some of the system's macros, and include less than the real ones.
    pub fn note_test_of_undefined(&mut self, name: Symbol) {
        let follows_missing_header = !self.unit.missing_headers.is_empty();
        let may_be_system = !self.unit.system_headers.is_empty()
            && (system::defines(name) || system_would_name(self.symbols.text(name)));
        if self.frame.file().is_some() && (follows_missing_header || may_be_system) {
            let doubt = Doubt { test: self.place, follows_missing_header };
            let known = self.outside.doubtful.entry(name).or_insert(doubt);
            if follows_missing_header && !known.follows_missing_header {
                *known = doubt;
            }
        }
    }

    pub fn finish_assumptions(&mut self) {
        let mut states = BTreeMap::<Arc<str>, (Symbol, MacroState)>::new();
        // The fact of a body comes after that of its definedness, and so replaces it.
        for fact in self.reliance.relied_facts() {
            let (Fact::Definedness(name) | Fact::Body(name)) = fact;
            let state = match (fact, self.outside.flags.get(&name)) {
                (_, None) => MacroState::Undefined,
                (Fact::Definedness(_), Some(_)) => MacroState::Defined,
                (Fact::Body(_), Some(state)) => state.clone(),
            };
            states.insert(self.symbols.name(name).into(), (name, state));
        }
        for (name, (symbol, state)) in states {
            if state == MacroState::Undefined {
                self.settle_doubt(symbol, &name);
            }
            self.unit.assumptions.push(Assumption { name, state });
        }
    }

    /// A guard at the end catches a header's definition, unless the unit defines the name itself.
    fn settle_doubt(&mut self, symbol: Symbol, name: &Arc<str>) {
        let Some(&doubt) = self.outside.doubtful.get(&symbol) else { return };
        if !self.macros.get(symbol).is_some_and(|entry| entry.is_set) {
            self.unit.closing_assumptions.push(Arc::clone(name));
        } else if doubt.follows_missing_header {
            let message = format!("`{name}` is taken to be undefined, but a header is missing");
            self.report(Diagnostic::warning(&codes::UNSURE_CONDITION, doubt.test, message));
        }
    }
}

/// Whether a name has the form of one that system headers define.
fn system_would_name(name: &[u8]) -> bool {
    const PREFIXES: [&str; 14] = [
        "_", "CLOCK_", "CPU_", "FE_", "FP_", "MADV_", "MAP_", "MPI_", "O_", "OMPI_", "PTHREAD_",
        "RUSAGE_", "SIG", "SYS_",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}
