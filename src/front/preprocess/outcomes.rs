//! Restates a test of the compiler's or the system's macros, so that the output can repeat it.
//!
//! What is asserted is the outcome and not the macros: `#if __GNUC__ >= 4` holds for many compilers.
//! The user's own macros are replaced by what they stand for, so the test can be made anywhere in
//! the unit where the others have the same state.

use std::rc::Rc;
use std::sync::Arc;

use super::TokenKind;
use super::definition::{Author, Definition, Dynamic, closing_parenthesis};
use super::directives::Test;
use super::driver::{Preprocessor, Step};
use super::lexer::{Lexeme, lex, spell};
use super::reliance::{Basis, Fact};
use super::symbol::Symbol;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::preprocess as codes;
use crate::ir::{Assumption, MacroState};
use crate::source::Span;

pub struct Outcome {
    /// `None` if it cannot be restated.
    condition: Option<Arc<str>>,
    holds: bool,
    test: Span,
    /// The macros that it names, as they were.
    macros: Vec<(Symbol, Option<Rc<Definition>>)>,
    follows_header: bool,
    is_forced: bool,
}

/// The attributes that do not change what code computes.
const HINTS: &str = "__attribute__ always_inline noinline unused used hot cold pure const \
    noreturn nonnull malloc warn_unused_result deprecated fallthrough flatten visibility format \
    printf nothrow";

impl Preprocessor<'_> {
    /// Whether the compiler or the system decides what this name is, and not the user.
    pub fn is_ambient(&self, name: Symbol) -> bool {
        let entry = self.macros.get(name);
        let text = self.symbols.text(name);
        // The output asserts the language by itself.
        text != b"__cplusplus"
            && match entry.and_then(|entry| entry.definition.as_ref()) {
                Some(definition) => definition.author.is_ambient(),
                None => text.starts_with(b"_") && !entry.is_some_and(|entry| entry.is_set),
            }
    }

    /// The fact that the present test, which has consulted ambient macros, turns out so.
    pub fn outcome(&mut self, test: Test, operands: &[Lexeme], holds: bool) -> Basis {
        let (restated, _) = self.probe(|this| this.restate(test, operands));
        let words = restated.unwrap_or_default();
        let holds = holds != (test == Test::Undefined);
        let text = spell(&words, &self.symbols);
        let again = lex(&text, self.unit.language, &mut self.symbols).lexemes;
        // A macro of the user's may have pasted what an ambient one stands for.
        let is_faithful = self.probe(|this| this.test_expression(&again)).0.ok() == Some(holds);
        let names = words.iter().map(|word| word.symbol).filter(|&name| self.is_ambient(name));
        self.outcomes.push(Outcome {
            condition: is_faithful.then(|| String::from_utf8_lossy(&text).into()),
            holds,
            test: self.place,
            macros: names.map(|name| (name, self.macros.definition(name).cloned())).collect(),
            follows_header: self.follows_foreign_header(),
            is_forced: self.is_in_forced_file,
        });
        self.reliance.fact(Fact::Outcome(self.outcomes.len() - 1))
    }

    fn restate(&mut self, test: Test, operands: &[Lexeme]) -> Step<Vec<Lexeme>> {
        if test != Test::Expression {
            return Ok(self.restate_defined(self.macro_name(operands)?));
        }
        self.expander.keeps_ambient = true;
        let restated = self.read_alone(operands, |this| {
            let mut words = Vec::new();
            while let Some(lexeme) = this.next_expanded()? {
                let start = words.len();
                words.extend(this.restate_word(lexeme)?);
                words[start].after_space = lexeme.after_space;
            }
            Ok(words)
        });
        self.expander.keeps_ambient = false;
        restated
    }

    fn restate_word(&mut self, word: Lexeme) -> Step<Vec<Lexeme>> {
        if word.symbol == Symbol::DEFINED {
            let name = self.read_defined_name()?;
            return Ok(self.restate_defined(name));
        } else if !word.is_identifier() {
            return Ok(vec![word]);
        } else if !self.is_ambient(word.symbol) {
            return Ok(vec![self.value_of_name(word)?]);
        }
        let dynamic = self.macros.definition(word.symbol).and_then(|it| it.dynamic);
        let Some(query) = dynamic.filter(|it| it.is_query()) else { return Ok(vec![word]) };
        let operand = self.read_operand(word)?;
        let operand = match query {
            Dynamic::Query => Ok(operand),
            _ => self.restate_header(&operand, query == Dynamic::HasIncludeNext)?,
        };
        Ok(match operand {
            Ok(operand) => {
                [vec![word, mark(Symbol::OPEN)], operand, vec![mark(Symbol::CLOSE)]].concat()
            }
            Err(is_found) => vec![self.truth(is_found)],
        })
    }

    /// The operand of `__has_include`, or its answer if that depends on where the question stands.
    fn restate_header(
        &mut self,
        operand: &[Lexeme],
        is_next: bool,
    ) -> Step<Result<Vec<Lexeme>, bool>> {
        let name = self.header_name(operand)?;
        let folder = |file| self.sources.file(file).path.with_file_name("");
        let is_beside_unit = self.frame.file().map(folder) == Some(folder(self.unit.file));
        if is_next || name.is_quoted && !is_beside_unit || self.is_users_header(&name) {
            return Ok(Err(self.has_include(operand, is_next)?));
        }
        let (open, close) = if name.is_quoted { ('"', '"') } else { ('<', '>') };
        let text = format!("{open}{}{close}", name.path.display());
        Ok(Ok(vec![Lexeme::new(self.symbols.intern(text.as_bytes()), TokenKind::Other)]))
    }

    fn restate_defined(&mut self, name: Symbol) -> Vec<Lexeme> {
        if !self.is_ambient(name) {
            return vec![self.truth(self.macros.is_defined(name))];
        }
        [Symbol::DEFINED, Symbol::OPEN, name, Symbol::CLOSE].map(mark).into()
    }

    fn truth(&mut self, holds: bool) -> Lexeme {
        Lexeme::new(self.symbols.intern(if holds { b"1" } else { b"0" }), TokenKind::Number)
    }

    /// Asserts an outcome at the start of the unit if only the compiler decides it, and else at the end.
    pub fn assume_outcome(&mut self, index: usize) {
        let outcome = &self.outcomes[index];
        let states = || outcome.macros.iter().map(|(_, definition)| definition.as_ref());
        let is_predefined = |it: &Rc<Definition>| it.author == Author::Compiler;
        let holds_at_start = !outcome.is_forced && states().flatten().all(is_predefined);
        let holds_at_end = outcome.macros.iter().all(|(name, then)| {
            self.macros.definition(*name).map(Rc::as_ptr) == then.as_ref().map(Rc::as_ptr)
        });
        let header_may_decide = outcome.follows_header && states().any(|it| it.is_none());
        let list = match &outcome.condition {
            Some(_) if holds_at_start && !(header_may_decide && holds_at_end) => {
                &mut self.unit.assumptions
            }
            Some(_) if holds_at_end => &mut self.unit.closing_assumptions,
            // The forced files have had their effect on the macros, and that is asserted.
            _ if outcome.is_forced => return,
            _ => {
                let message = "the output cannot check that its build takes the same branch here";
                let warning = Diagnostic::warning(&codes::UNSURE_CONDITION, outcome.test, message);
                return self.report(warning);
            }
        };
        let source = self.sources.file(outcome.test.file);
        let file = source.path.file_name().unwrap_or_default().to_string_lossy();
        let place = format!("{file}:{}", source.line(outcome.test.start)).into();
        let name = outcome.condition.clone().unwrap_or_default();
        if list.iter().all(|known| known.name != name) {
            list.push(Assumption { name, state: MacroState::Gives(outcome.holds, place) });
        }
    }

    /// Whether what follows a macro's name only advises the compiler, as `__restrict__` does.
    /// Another compiler may then be given other advice.
    pub fn defines_hint(&self, mut rest: &[Lexeme]) -> bool {
        if rest.first().is_some_and(|first| !first.after_space) {
            let Some(close) = closing_parenthesis(rest) else { return false };
            rest = &rest[close + 1..];
            // One that drops its arguments drops their effects.
            if rest.is_empty() {
                return close == 1;
            }
        }
        let is_inline = rest.iter().any(|word| self.symbols.name(word.symbol).contains("inline"));
        while let [first, after @ ..] = rest {
            let operand = &after[..closing_parenthesis(after).map_or(0, |close| close + 1)];
            let word = self.symbols.name(first.symbol);
            let is_hint = match word.trim_matches('_') {
                "restrict" | "inline" | "forceinline" => operand.is_empty(),
                "static" => is_inline,
                "attribute" | "declspec" | "Pragma" => self.is_advice(operand),
                _ => false,
            };
            if !is_hint {
                return false;
            }
            rest = &after[operand.len()..];
        }
        true
    }

    fn is_advice(&self, operand: &[Lexeme]) -> bool {
        !operand.is_empty()
            && operand.iter().all(|word| {
                let text = self.symbols.name(word.symbol);
                match word.kind {
                    TokenKind::Identifier => {
                        HINTS.split(' ').any(|it| it == text.trim_matches('_'))
                    }
                    TokenKind::String => is_advising_pragma(text.trim_start_matches(['"', ' '])),
                    _ => true,
                }
            })
    }
}

/// Whether a pragma that begins so leaves the meaning of code alone.
pub fn is_advising_pragma(text: &str) -> bool {
    const ADVICE: &str = "GCC diagnostic,GCC unroll,GCC ivdep,GCC novector,GCC visibility,\
        GCC warning,clang diagnostic,clang loop,unroll,nounroll,ivdep,vector,novector,loop_count,\
        prefetch,warning,message,comment,diag_,once,default,hidden";
    ADVICE.split(',').any(|advice| text.starts_with(advice))
}

fn mark(symbol: Symbol) -> Lexeme {
    Lexeme::new(symbol, TokenKind::Other)
}
