//! Picks the branches of conditionals, and notes what the skipped ones would have done.

use std::sync::Arc;

use super::TokenKind;
use super::condition::evaluate;
use super::directives::{Directive, Test};
use super::driver::{Preprocessor, Step};
use super::lexer::{Lexeme, spell};
use super::limits::MAX_CONDITIONAL_DEPTH;
use super::outcomes::is_advising_pragma;
use super::reliance::Basis;
use super::symbol::Symbol;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::preprocess as codes;
use crate::source::{Language, Span};

/// A conditional whose `#endif` is still to come.
pub struct Conditional {
    pub opening: Span,
    /// What its tests so far, and those of the conditionals around it, depend on.
    pub basis: Basis,
    /// The macros of other headers that its tests have consulted.
    from_headers: Vec<Symbol>,
    was_taken: bool,
    had_else: bool,
    code_passed_before: usize,
    effects_passed_before: usize,
}

impl Preprocessor<'_> {
    pub fn open_conditional(&mut self, test: Test, operands: &[Lexeme]) -> Step {
        if self.conditionals.len() >= MAX_CONDITIONAL_DEPTH {
            return self.past_limit("conditionals within one another", MAX_CONDITIONAL_DEPTH);
        }
        self.conditionals.push(Conditional {
            opening: self.place,
            basis: self.conditionals.last().map(|outer| outer.basis).unwrap_or_default(),
            from_headers: Vec::new(),
            was_taken: false,
            had_else: false,
            code_passed_before: self.code_passed,
            effects_passed_before: self.effects_passed,
        });
        if self.try_branch(test, operands)? { Ok(()) } else { self.skip_branches() }
    }

    pub fn leave_active_branch(&mut self, directive: Directive) -> Step {
        self.begin_branch(directive, &[])?;
        self.skip_branches()
    }

    /// Code relies on the tests of a conditional that holds any; definitions alone do not. Another
    /// compiler may choose other hints and other system headers, and a library may choose freely:
    /// what the unit takes from those is asserted by itself.
    pub fn close_conditional(&mut self) -> Step {
        let &mut Conditional { basis, code_passed_before, effects_passed_before, .. } =
            self.innermost()?;
        if self.frame.is_library() {
            (self.code_passed, self.effects_passed) = (code_passed_before, effects_passed_before);
        } else if self.effects_passed > effects_passed_before {
            self.reliance.rely(basis);
            let tested = std::mem::take(&mut self.innermost()?.from_headers);
            self.outside.tested_from_headers.extend(tested);
        } else if self.code_passed > code_passed_before {
            self.reliance.rely_on_flags(basis);
        }
        self.conditionals.pop();
        Ok(())
    }

    fn innermost(&mut self) -> Step<&mut Conditional> {
        let count = self.conditionals.len();
        if count <= self.frame.outer_conditionals {
            return self.malformed("no `#if` is open here");
        }
        Ok(&mut self.conditionals[count - 1])
    }

    /// Whether the branch that an `#elif` or `#else` begins is active.
    fn begin_branch(&mut self, directive: Directive, operands: &[Lexeme]) -> Step<bool> {
        let conditional = self.innermost()?;
        if conditional.had_else {
            return self.malformed("this branch comes after `#else`");
        }
        conditional.had_else = directive == Directive::Else;
        match directive {
            Directive::Elif(test) if !conditional.was_taken => self.try_branch(test, operands),
            _ => Ok(!std::mem::replace(&mut conditional.was_taken, true)),
        }
    }

    fn try_branch(&mut self, test: Test, operands: &[Lexeme]) -> Step<bool> {
        let (holds, probe) = self.probe(|this| match test {
            Test::Expression => this.test_expression(operands),
            _ => Ok(this.test_defined(this.macro_name(operands)?) == (test == Test::Defined)),
        });
        let (holds, so_far) = (holds?, self.innermost()?.basis);
        let mut basis = self.reliance.union(so_far, probe.basis);
        if probe.is_ambient && self.frame.is_users() {
            let outcome = self.outcome(test, operands, holds);
            basis = self.reliance.union(basis, outcome);
        }
        let conditional = self.innermost()?;
        conditional.from_headers.extend(probe.from_header);
        (conditional.basis, conditional.was_taken) = (basis, holds);
        Ok(holds)
    }

    fn test_defined(&mut self, name: Symbol) -> bool {
        let basis = if self.is_ambient(name) || self.symbols.text(name) == b"__cplusplus" {
            self.macros.get(name).map(|entry| entry.basis).unwrap_or_default()
        } else {
            self.macros.basis_of_definedness(name, &mut self.reliance)
        };
        self.depend_on(name, basis);
        if self.is_ambient(name) {
            self.note_ambient_test();
        }
        let is_defined = self.macros.is_defined(name);
        if !is_defined {
            self.note_test_of_undefined(name);
        }
        is_defined
    }

    pub fn test_expression(&mut self, operands: &[Lexeme]) -> Step<bool> {
        let terms = self.read_alone(operands, |this| {
            let mut terms = Vec::new();
            while let Some(lexeme) = this.next_expanded()? {
                terms.push(if lexeme.is_identifier() {
                    this.value_of_name(lexeme)?
                } else {
                    lexeme
                });
            }
            Ok(terms)
        })?;
        let terms = terms.iter().map(|term| self.symbols.text(term.symbol)).collect::<Vec<_>>();
        evaluate(&terms).or_else(|why| self.fail(&codes::BAD_CONDITION, why.to_string()))
    }

    /// What a name that is left after expansion stands for in a condition.
    pub fn value_of_name(&mut self, name: Lexeme) -> Step<Lexeme> {
        let is_cxx = self.unit.language == Language::Cxx;
        let keyword = CXX_WORDS.iter().find(|(word, _)| *word == self.symbols.text(name.symbol));
        let text: &[u8] = match keyword {
            Some((_, meaning)) if is_cxx => meaning,
            _ if name.symbol == Symbol::DEFINED => {
                let tested = self.read_defined_name()?;
                [b"0", b"1"][usize::from(self.test_defined(tested))]
            }
            _ => {
                self.test_defined(name.symbol);
                b"0"
            }
        };
        Ok(Lexeme::new(self.symbols.intern(text), TokenKind::Other))
    }

    pub fn read_defined_name(&mut self) -> Step<Symbol> {
        let mut operand = self.next_unexpanded()?;
        if operand.is_some_and(|open| open.symbol == Symbol::OPEN) {
            operand = self.next_unexpanded()?;
            if self.next_unexpanded()?.is_none_or(|close| close.symbol != Symbol::CLOSE) {
                return self.fail(&codes::BAD_CONDITION, "`defined(` has no `)`");
            }
        }
        self.macro_name(operand.as_slice())
    }

    /// Skips to the next active branch of the innermost conditional, or past its end.
    fn skip_branches(&mut self) -> Step {
        self.keep_comments();
        let lexed = Arc::clone(&self.frame.lexed);
        let mut depth = 0_usize;
        while self.frame.peek().is_some() {
            let line = lexed.line(self.frame.next);
            self.frame.next += line.len();
            if !line[0].starts_directive() {
                self.pass_code();
                continue;
            }
            self.place = self.span(&line[0], &line[line.len() - 1]);
            match self.classify(line) {
                (Directive::If(_), _) => depth += 1,
                (Directive::Endif, _) if depth > 0 => depth -= 1,
                (Directive::Endif, _) => {
                    self.close_conditional()?;
                    break;
                }
                (branch @ (Directive::Elif(_) | Directive::Else), operands) if depth == 0 => {
                    if self.begin_branch(branch, operands)? {
                        break;
                    }
                }
                (directive, operands) => self.note_skipped(directive, operands)?,
            }
        }
        self.frame.take_comments();
        Ok(())
    }

    fn note_skipped(&mut self, directive: Directive, operands: &[Lexeme]) -> Step {
        let &mut Conditional { basis, opening, .. } = self.innermost()?;
        match (directive, operands) {
            (Directive::Define | Directive::Undef, [name, rest @ ..]) if name.is_identifier() => {
                let is_code = directive == Directive::Define && !self.defines_constant(rest);
                self.macros.skip(name.symbol, basis, is_code, &mut self.reliance);
                if !basis.is_empty() && directive == Directive::Define && !self.defines_hint(rest) {
                    self.macros.entry(name.symbol).is_substantial = true;
                }
            }
            _ if self.frame.is_library() => {}
            (Directive::Pragma, [first, ..]) if self.symbols.text(first.symbol) == b"omp" => {
                self.pass_code();
                let message = "this pragma is not compiled with the present flags";
                let note = Diagnostic::note(&codes::INACTIVE_PRAGMA, self.place, message);
                self.report(note.with_related(opening, "switched off by this conditional"));
            }
            (Directive::Elif(_) | Directive::Else | Directive::Error | Directive::Idle, _) => {}
            (Directive::Pragma, _) => self.pass_pragma(operands),
            (Directive::Include, _) if self.names_foreign_header(operands) => self.code_passed += 1,
            _ => self.pass_code(),
        }
        Ok(())
    }

    pub fn pass_code(&mut self) {
        if !self.frame.is_library() {
            self.code_passed += 1;
            self.effects_passed += 1;
        }
    }

    pub fn pass_pragma(&mut self, words: &[Lexeme]) {
        if is_advising_pragma(&String::from_utf8_lossy(&spell(words, &self.symbols))) {
            self.code_passed += 1;
        } else {
            self.pass_code();
        }
    }
}

const CXX_WORDS: [(&[u8], &[u8]); 10] = [
    (b"true", b"1"),
    (b"false", b"0"),
    (b"and", b"&&"),
    (b"or", b"||"),
    (b"not", b"!"),
    (b"not_eq", b"!="),
    (b"bitand", b"&"),
    (b"bitor", b"|"),
    (b"xor", b"^"),
    (b"compl", b"~"),
];
