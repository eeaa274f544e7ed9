//! Finds macro calls and rescans what they are replaced with.
//!
//! A replacement is pushed on a stack of contexts, which is read before the file. A macro is
//! switched off while its context is on the stack, and its name, if read then, is painted so that
//! it is never expanded. An argument or a directive's line is expanded alone, above a context that
//! is never read past.

use std::mem;
use std::path::Path;
use std::rc::Rc;

use super::TokenKind;
use super::definition::{Definition, Dynamic};
use super::driver::{Preprocessor, Step};
use super::lexer::{Lexeme, spell};
use super::limits::{MAX_CALL_WORK, MAX_MACRO_DEPTH, MAX_UNIT_WORK};
use super::reliance::Basis;
use super::substitute::{Call, quote};
use super::symbol::Symbol;
use crate::diagnostic::codes::preprocess as codes;

#[derive(Default)]
pub struct Expander {
    contexts: Vec<Context>,
    /// A macro that followed a gap was replaced, so the next lexeme follows that gap.
    owes_space: bool,
    pub purpose: Purpose,
    /// A test is being restated, so the macros of the compiler and the system stay as they are.
    pub keeps_ambient: bool,
    pub call_work: usize,
    unit_work: usize,
    counter: u32,
}

struct Context {
    lexemes: std::vec::IntoIter<Lexeme>,
    /// `None` for a list that is expanded alone.
    of_macro: Option<Symbol>,
}

/// What becomes of the facts on which an expansion depends.
#[derive(Clone, Copy, Default)]
pub enum Purpose {
    /// They are relied on, except those of a macro that turns out to be a tunable constant.
    #[default]
    Code,
    /// They are relied on.
    Directive,
    /// They are gathered for the caller.
    Probe(Probe),
}

#[derive(Clone, Copy, Default)]
pub struct Probe {
    pub basis: Basis,
    /// The latest change to any macro that was consulted.
    pub changed_at: u32,
    /// One of them is the compiler's or the system's.
    pub is_ambient: bool,
    /// One of them depends on where it stands, as `__LINE__` does.
    pub is_positional: bool,
    /// One of them that another file of the user's defines whatever the flags are.
    pub from_header: Option<Symbol>,
}

impl Preprocessor<'_> {
    /// Pushes the replacement if the lexeme calls a macro; else hands the lexeme back.
    pub fn expand(&mut self, name: Lexeme) -> Step<Option<Lexeme>> {
        self.adopt_new_names();
        let Some(entry) = self.macros.get(name.symbol) else { return Ok(Some(name)) };
        let Some(definition) = entry.definition.clone().filter(|_| !name.painted) else {
            self.depend_on(name.symbol, entry.basis);
            return Ok(Some(name));
        };
        let is_hint = !entry.is_substantial && matches!(self.expander.purpose, Purpose::Code);
        let is_ambient = self.is_ambient(name.symbol);
        if is_ambient && self.expander.keeps_ambient {
            return Ok(Some(name));
        }
        if let Purpose::Probe(probe) = &mut self.expander.purpose {
            probe.is_ambient |= is_ambient;
            probe.is_positional |= definition.dynamic.is_some();
        }
        if let Some(dynamic) = definition.dynamic {
            return self.dynamic_value(dynamic, name).map(Some);
        }
        let mut basis = self.macros.basis_of_body(name.symbol, &mut self.reliance);
        if is_hint {
            self.reliance.rely_on_flags(mem::take(&mut basis));
        }
        let call = if definition.parameters.is_none() {
            Call::new(name, self.begin_expansion(name, &definition, basis), Vec::new())
        } else {
            self.depend_on(name.symbol, basis);
            if self.peek().is_none_or(|next| next.symbol != Symbol::OPEN) {
                return Ok(Some(name));
            }
            self.read_call(name, &definition)?
        };
        let replacement = self.substitute(&definition, call)?;
        self.push_context(replacement, Some(name.symbol))?;
        self.expander.owes_space = name.after_space;
        Ok(None)
    }

    pub fn note_ambient_test(&mut self) {
        if let Purpose::Probe(probe) = &mut self.expander.purpose {
            probe.is_ambient = true;
        }
    }

    pub fn depend_on(&mut self, name: Symbol, basis: Basis) {
        let Purpose::Probe(probe) = &mut self.expander.purpose else {
            return self.reliance.rely(basis);
        };
        let definition = self.macros.definition(name).filter(|it| !it.author.is_ambient());
        let file = definition.and_then(|it| Some(it.span?.file));
        if basis.is_empty() && file.is_some_and(|it| it != self.unit.file && it != self.place.file)
        {
            probe.from_header = Some(name);
        }
        let changed_at = self.macros.get(name).map_or(0, |entry| entry.changed_at);
        probe.changed_at = probe.changed_at.max(changed_at);
        probe.basis = self.reliance.union(probe.basis, basis);
    }

    /// Runs `work` and gives the facts that it depended on, without relying on them.
    pub fn probe<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Probe) {
        let outer = mem::replace(&mut self.expander.purpose, Purpose::Probe(Probe::default()));
        let result = work(self);
        match mem::replace(&mut self.expander.purpose, outer) {
            Purpose::Probe(probe) => (result, probe),
            _ => (result, Probe::default()),
        }
    }

    pub fn expand_list(&mut self, list: &[Lexeme]) -> Step<Vec<Lexeme>> {
        self.read_alone(list, |this| {
            let mut expanded = Vec::with_capacity(list.len());
            while let Some(lexeme) = this.next_expanded()? {
                expanded.push(lexeme);
            }
            Ok(expanded)
        })
    }

    /// Runs `read` with `list` as the only input.
    pub fn read_alone<T>(
        &mut self,
        list: &[Lexeme],
        read: impl FnOnce(&mut Self) -> Step<T>,
    ) -> Step<T> {
        let depth = self.expander.contexts.len();
        self.charge(list.len())?;
        self.push_context(list.to_vec(), None)?;
        let owed_space = mem::take(&mut self.expander.owes_space);
        let result = read(self);
        while self.expander.contexts.len() > depth {
            self.pop_context();
        }
        self.expander.owes_space = owed_space;
        result
    }

    /// How many lexemes of the list that is being read alone are still unread.
    pub fn unread_in_list(&self) -> usize {
        let list = self.expander.contexts.iter().rfind(|context| context.of_macro.is_none());
        list.map_or(0, |context| context.lexemes.len())
    }

    pub fn next_expanded(&mut self) -> Step<Option<Lexeme>> {
        while let Some(lexeme) = self.next_unexpanded()? {
            if let Some(kept) = self.expand(lexeme)? {
                return Ok(Some(kept));
            }
        }
        Ok(None)
    }

    pub fn next_unexpanded(&mut self) -> Step<Option<Lexeme>> {
        self.drop_spent_contexts();
        let next = match self.expander.contexts.last_mut() {
            Some(context) => context.lexemes.next(),
            None => self.next_in_frame()?,
        };
        Ok(next.map(|lexeme| self.marked(lexeme)))
    }

    /// The next lexeme, if the outermost macro call in the file or list has any left.
    pub fn next_from_macros(&mut self) -> Option<Lexeme> {
        self.drop_spent_contexts();
        let context = self.expander.contexts.last_mut().filter(|top| top.of_macro.is_some())?;
        let next = context.lexemes.next()?;
        Some(self.marked(next))
    }

    fn marked(&mut self, mut lexeme: Lexeme) -> Lexeme {
        lexeme.after_space |= mem::take(&mut self.expander.owes_space);
        lexeme.painted |= self.macros.get(lexeme.symbol).is_some_and(|entry| entry.is_expanding);
        lexeme
    }

    fn peek(&mut self) -> Option<&Lexeme> {
        self.drop_spent_contexts();
        match self.expander.contexts.last() {
            Some(context) => context.lexemes.as_slice().first(),
            None => self.frame.peek(),
        }
    }

    fn push_context(&mut self, lexemes: Vec<Lexeme>, of_macro: Option<Symbol>) -> Step {
        if self.expander.contexts.len() >= MAX_MACRO_DEPTH {
            return self.past_limit("macro calls within one another", MAX_MACRO_DEPTH);
        }
        if let Some(name) = of_macro {
            self.macros.entry(name).is_expanding = true;
        }
        self.expander.contexts.push(Context { lexemes: lexemes.into_iter(), of_macro });
        Ok(())
    }

    fn pop_context(&mut self) {
        if let Some(name) = self.expander.contexts.pop().and_then(|context| context.of_macro) {
            self.macros.entry(name).is_expanding = false;
        }
    }

    fn drop_spent_contexts(&mut self) {
        let is_spent = |context: &Context| context.of_macro.is_some() && context.lexemes.len() == 0;
        while self.expander.contexts.last().is_some_and(is_spent) {
            self.pop_context();
        }
    }

    /// Counts work done for the present macro call against its limits.
    pub fn charge(&mut self, work: usize) -> Step {
        self.expander.call_work += work;
        if self.expander.call_work > MAX_CALL_WORK {
            return self.past_limit("tokens copied for this macro call", MAX_CALL_WORK);
        }
        self.charge_unit(work)
    }

    pub fn charge_unit(&mut self, work: usize) -> Step {
        self.expander.unit_work += work;
        if self.expander.unit_work > MAX_UNIT_WORK {
            return self.past_limit("tokens read or copied for this unit", MAX_UNIT_WORK);
        }
        Ok(())
    }

    fn read_call(&mut self, name: Lexeme, definition: &Rc<Definition>) -> Step<Call> {
        let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
        let most = if definition.is_variadic { wanted } else { usize::MAX };
        let (mut arguments, parentheses) = self.read_arguments(name, most)?;
        // GNU C counts the empty list of `f()` as no argument where it can.
        if (wanted == 0 || most == 1) && arguments.len() == 1 && arguments[0].is_empty() {
            arguments.clear();
        }
        let given = arguments.len();
        if given != wanted && !(definition.is_variadic && given + 1 == wanted) {
            let name = self.symbols.name(name.symbol);
            let message = format!("`{name}` takes {wanted} argument(s) but is given {given}");
            return self.fail(&codes::BAD_MACRO_CALL, message);
        }
        Ok(Call::new(name, self.origin_of_call(name, parentheses), arguments))
    }

    /// Reads from `(` to `)` and gives at most `most` arguments, and those two lexemes.
    fn read_arguments(
        &mut self,
        name: Lexeme,
        most: usize,
    ) -> Step<(Vec<Vec<Lexeme>>, [Lexeme; 2])> {
        let open = self.next_unexpanded()?.filter(|open| open.symbol == Symbol::OPEN);
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        while let (Some(open), Some(lexeme)) = (open, self.next_unexpanded()?) {
            self.charge(1)?;
            match lexeme.symbol {
                Symbol::CLOSE if depth == 0 => {
                    arguments.push(argument);
                    return Ok((arguments, [open, lexeme]));
                }
                Symbol::COMMA if depth == 0 && arguments.len() + 1 < most => {
                    arguments.push(mem::take(&mut argument));
                    continue;
                }
                Symbol::OPEN => depth += 1,
                Symbol::CLOSE => depth -= 1,
                _ => {}
            }
            argument.push(lexeme);
        }
        let message = format!("the call of `{}` has no `)`", self.symbols.name(name.symbol));
        self.fail(&codes::UNTERMINATED, message)
    }

    /// The lexemes between the parentheses that follow an operator such as `_Pragma`.
    pub fn read_operand(&mut self, operator: Lexeme) -> Step<Vec<Lexeme>> {
        Ok(self.read_arguments(operator, 1)?.0.concat())
    }

    fn dynamic_value(&mut self, dynamic: Dynamic, name: Lexeme) -> Step<Lexeme> {
        let number = |value: i64| (TokenKind::Number, value.to_string().into_bytes());
        let string = |path: &Path| (TokenKind::String, quote(path.as_os_str().as_encoded_bytes()));
        let is_positional = matches!(dynamic, Dynamic::Line | Dynamic::Counter);
        self.unit.line_queries.extend(is_positional.then_some(self.place));
        let (kind, text) = match dynamic {
            Dynamic::Line => number(self.frame.presumed_line(name.start)),
            Dynamic::File => string(&self.frame.presumed_path),
            Dynamic::FileName => {
                string(self.frame.presumed_path.file_name().unwrap_or_default().as_ref())
            }
            Dynamic::BaseFile => string(&self.sources.file(self.unit.file).path),
            Dynamic::IncludeLevel => number(self.includers.len() as i64),
            Dynamic::Counter => {
                self.expander.counter += 1;
                number(i64::from(self.expander.counter) - 1)
            }
            _ => number(self.answer_query(dynamic, name)?),
        };
        self.charge(text.len())?;
        self.spoil(name.origin, None);
        Ok(Lexeme { symbol: self.symbols.intern(&text), kind, ..name })
    }

    /// The value of `__has_include(...)` or one of its kin.
    fn answer_query(&mut self, query: Dynamic, name: Lexeme) -> Step<i64> {
        let operand = self.read_operand(name)?;
        if query != Dynamic::Query {
            return Ok(self.has_include(&operand, query == Dynamic::HasIncludeNext)?.into());
        }
        let operand = self.expand_list(&operand)?;
        let operand = String::from_utf8_lossy(&spell(&operand, &self.symbols)).into_owned();
        let query = format!("{}({operand})", self.symbols.name(name.symbol));
        match self.compiler.answer(&query) {
            Some(value) => Ok(value),
            None => self.fail(&codes::BAD_CONDITION, format!("the compiler rejects `{query}`")),
        }
    }
}
