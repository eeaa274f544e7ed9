//! Reads a clause's modifiers and argument in the form that the table of clauses gives.

use itertools::Itertools;

use super::clause::Form;
use super::name::{self, Name};
use super::shape::{Arguments, Field, Part, Term, unexpected};
use super::text::{Text, suggestion};
use super::{Argument, Clause, ClauseKind, LeafKind, MapType, Modifier, TokenRange, list};
use crate::diagnostic::{Diagnostic, codes::directive as codes};

type Result<T> = std::result::Result<T, Diagnostic>;

const MAP_TYPES: [(&str, MapType); 7] = [
    ("to", MapType::To),
    ("from", MapType::From),
    ("tofrom", MapType::ToFrom),
    ("alloc", MapType::Alloc),
    ("storage", MapType::Alloc),
    ("release", MapType::Release),
    ("delete", MapType::Delete),
];

pub(super) fn clause(text: Text, on: &Name, kind: ClauseKind, part: &Part) -> Result<Clause> {
    let tokens = part.tokens.clone();
    let clause =
        Clause { kind, tokens, only_on: None, modifiers: vec![], argument: Argument::None };
    let mut reader = Reader { text, on, clause };
    reader.clause.argument = match (&part.arguments, reader.form()) {
        (None, Form::Bare | Form::OptionalExpression | Form::OptionalOpaque) => Argument::None,
        (None, _) => return Err(reader.lacks("an argument in parentheses")),
        (Some(arguments), _) => reader.argument(arguments)?,
    };
    Ok(reader.clause)
}

struct Reader<'a> {
    text: Text<'a>,
    on: &'a Name,
    clause: Clause,
}

impl Reader<'_> {
    fn form(&self) -> Form {
        // On a metadirective, `default` is the older name of `otherwise`.
        let is_variant = self.on.permits(ClauseKind::Otherwise);
        if is_variant { Form::Opaque } else { self.clause.kind.spec().form }
    }

    fn argument(&mut self, arguments: &Arguments) -> Result<Argument> {
        let (text, form) = (self.text, self.form());
        if matches!(form, Form::Opaque | Form::OptionalOpaque) {
            return Ok(Argument::Opaque(arguments.tokens.clone()));
        }
        let (first, second) = match list::fields(text, arguments, 2)? {
            [first, second] => (first, Some(second)),
            fields => (&fields[0], None),
        };
        let (prefix, main) = second.map_or((None, first), |second| (Some(first), second));
        match form {
            Form::Bare => Err(unexpected(text, arguments.tokens.start - 1)),
            Form::Policy(words) => self.policy(words, first, second),
            Form::Strided => self.strided(first, second),
            Form::Bounds => self.bounds(prefix, main),
            Form::Allocate => self.allocate(prefix, main),
            Form::Depend => self.depend(prefix, main),
            Form::Reduction => self.reduction(prefix, main),
            _ => {
                self.modifiers(prefix)?;
                self.modified(form, main)
            }
        }
    }

    /// The forms that have only ordinary modifiers before the colon.
    fn modified(&mut self, form: Form, main: &Field) -> Result<Argument> {
        let text = self.text;
        Ok(match form {
            Form::Expressions => Argument::Expressions(list::ranges(text, main, "an expression")?),
            Form::Keyword(words) => Argument::Keyword(self.keyword(words, main)?),
            Form::Schedule(words) => self.schedule(words, main)?,
            Form::Variables => Argument::Items(list::variables(text, main)?),
            Form::Items => Argument::Items(list::items(text, main)?),
            Form::Map => {
                Argument::Map { map_type: self.map_type()?, items: list::items(text, main)? }
            }
            _ => Argument::Expressions(vec![list::expression(text, main)?]),
        })
    }

    fn policy(
        &mut self,
        words: &'static str,
        main: &Field,
        of: Option<&Field>,
    ) -> Result<Argument> {
        let keyword = self.keyword(words, main)?;
        self.modifiers(of)?;
        Ok(Argument::Keyword(keyword))
    }

    fn schedule(&self, words: &'static str, main: &Field) -> Result<Argument> {
        let terms = list::terms(self.text, main, "a kind of schedule")?;
        let kind = self.word(words, &terms[0].tokens)?;
        let chunk = terms.get(1).map(|term| term.tokens.start..main.tokens.end);
        match &chunk {
            Some(chunk) if matches!(kind, "auto" | "runtime") => {
                let message = format!("a `{kind}` schedule takes no chunk size");
                Err(self.text.problem(&codes::BAD_ARGUMENT, chunk, message).with_help("Remove it."))
            }
            _ => Ok(Argument::Schedule { kind, chunk }),
        }
    }

    fn strided(&mut self, mut list: &Field, suffix: Option<&Field>) -> Result<Argument> {
        // Before OpenMP 5.2 the modifier went around the list: `linear(val(x, y))`.
        if let [Term { tokens, call: Some(inner), .. }] = list.terms.as_slice() {
            let name =
                self.word(self.clause.kind.spec().modifiers, &(tokens.start..tokens.start + 1))?;
            self.clause.modifiers.push(Modifier { name, argument: None });
            list = inner.fields.last().unwrap_or(list);
        }
        let items = list::variables(self.text, list)?;
        let is_step = |term: &Term| term.call.is_some() && self.text.is(term.tokens.start, "step");
        let step = match suffix {
            // A lone word is the step, as it was before OpenMP 5.2, even if it is called `val`.
            Some(suffix) if suffix.terms.len() < 2 && !suffix.terms.iter().any(is_step) => {
                Some(list::expression(self.text, suffix)?)
            }
            _ => {
                self.modifiers(suffix)?;
                self.take_modifier("step").and_then(|step| step.argument)
            }
        };
        Ok(Argument::Strided { items, step })
    }

    fn bounds(&mut self, prefix: Option<&Field>, main: &Field) -> Result<Argument> {
        let lower = self.modifiers_and_expression(prefix)?;
        let upper = list::expression(self.text, main)?;
        Ok(Argument::Expressions(lower.into_iter().chain([upper]).collect()))
    }

    fn allocate(&mut self, prefix: Option<&Field>, main: &Field) -> Result<Argument> {
        if let argument @ Some(_) = self.modifiers_and_expression(prefix)? {
            self.clause.modifiers.push(Modifier { name: "allocator", argument });
        }
        Ok(Argument::Items(list::variables(self.text, main)?))
    }

    fn depend(&mut self, prefix: Option<&Field>, main: &Field) -> Result<Argument> {
        if prefix.is_none() && self.text.spell(&main.tokens) == "source" {
            return Ok(Argument::Keyword("source"));
        }
        self.modifiers(prefix)?;
        if self.clause.modifiers.iter().all(|modifier| modifier.name == "iterator") {
            return Err(self.lacks("a dependence type").with_help("Write it as `depend(in: x)`."));
        }
        Ok(Argument::Items(list::items(self.text, main)?))
    }

    fn reduction(&mut self, prefix: Option<&Field>, main: &Field) -> Result<Argument> {
        let terms = prefix.map(|prefix| list::terms(self.text, prefix, "a reduction identifier"));
        let Some((identifier, modifiers)) = terms.transpose()?.and_then(<[Term]>::split_last)
        else {
            let help = format!("Write it as `{}(+: x)`.", self.clause.kind.name());
            return Err(self.lacks("an operator before its list").with_help(help));
        };
        modifiers.iter().try_for_each(|term| self.modifier(term))?;
        let identifier = list::reduction_identifier(self.text, &identifier.tokens)?;
        Ok(Argument::Reduction { identifier, items: list::items(self.text, main)? })
    }

    /// Takes the map type out of the modifiers. Beside another type, `delete` is a modifier.
    fn map_type(&mut self) -> Result<MapType> {
        let is_written = |(name, _): &(&str, MapType)| self.clause.has_modifier(name);
        let written = MAP_TYPES.into_iter().filter(is_written).collect_vec();
        match written[..] {
            [] if self.on.leaves == [LeafKind::TargetEnterData] => Ok(MapType::To),
            [] if self.on.leaves == [LeafKind::TargetExitData] => Ok(MapType::From),
            [] => Ok(MapType::ToFrom),
            [(name, map_type)] | [(name, map_type), ("delete", _)] => {
                self.take_modifier(name);
                Ok(map_type)
            }
            [(first, _), (second, _), ..] => {
                let message = format!("`map` has two map types, `{first}` and `{second}`");
                let problem = self.text.problem(&codes::BAD_ARGUMENT, &self.clause.tokens, message);
                Err(problem.with_help("Keep one; `tofrom` copies both ways."))
            }
        }
    }

    fn modifiers(&mut self, field: Option<&Field>) -> Result<()> {
        let Some(field) = field else { return Ok(()) };
        list::terms(self.text, field, "a modifier")?.iter().try_for_each(|term| self.modifier(term))
    }

    /// Reads modifiers among which one plain expression may stand.
    fn modifiers_and_expression(&mut self, field: Option<&Field>) -> Result<Option<TokenRange>> {
        let Some(field) = field else { return Ok(None) };
        let mut expression = None;
        for term in list::terms(self.text, field, "an expression")? {
            let is_part =
                name::exactly(self.text, &term.tokens).and_then(|name| self.on.find(name));
            let is_call =
                term.call.is_some() && self.own_modifier(term.tokens.start, true).is_some();
            if is_part.is_some() || is_call || expression.is_some() {
                self.modifier(term)?;
            } else {
                expression = Some(term.tokens.clone());
            }
        }
        Ok(expression)
    }

    /// Reads one modifier, or several: commas between those of `map` are optional.
    fn modifier(&mut self, term: &Term) -> Result<()> {
        let mut at = term.tokens.start;
        while at < term.tokens.end {
            let has_argument = self.text.is(at + 1, "(");
            let Some(name) = self.own_modifier(at, has_argument) else {
                return self.directive_name(&(at..term.tokens.end));
            };
            let argument = has_argument.then(|| at + 2..self.closing(at + 1));
            at = argument.as_ref().map_or(at, |argument| argument.end) + 1;
            self.clause.modifiers.push(Modifier { name, argument });
        }
        Ok(())
    }

    fn own_modifier(&self, at: usize, has_argument: bool) -> Option<&'static str> {
        let known = self.clause.kind.spec().modifiers.split_whitespace();
        let known = known.filter(|name| name.ends_with("()") == has_argument);
        known.map(|name| name.trim_end_matches("()")).find(|name| self.text.is(at, name))
    }

    /// The parenthesis that matches the one at `open`.
    fn closing(&self, open: usize) -> usize {
        let mut depth = 0;
        let closes = |&at: &usize| {
            depth += i32::from(self.text.is(at, "(")) - i32::from(self.text.is(at, ")"));
            depth == 0
        };
        (open..self.clause.tokens.end).find(closes).unwrap_or(self.clause.tokens.end)
    }

    fn directive_name(&mut self, tokens: &TokenRange) -> Result<()> {
        let (written, kind) = (self.text.spell(tokens), self.clause.kind);
        let message = match name::exactly(self.text, tokens) {
            None => format!("`{}` has no modifier `{written}`", kind.name()),
            Some(part) if self.on.find(part).is_none() => {
                format!("`{written}` is not a part of `{}`", self.on.spelling)
            }
            Some(part) if !part.permits(kind) => format!("`{written}` takes no `{}`", kind.name()),
            Some(_) if self.clause.only_on.is_some() => {
                format!("`{}` names more than one directive", kind.name())
            }
            Some(part) => {
                self.clause.only_on = Some(part.spelling);
                return Ok(());
            }
        };
        let leaves =
            self.on.leaves.iter().filter(|leaf| leaf.permits(kind)).map(|leaf| leaf.name());
        let known = kind.spec().modifiers.split_whitespace().chain(leaves).collect_vec();
        let problem = self.text.problem(&codes::BAD_MODIFIER, tokens, message);
        Err(problem.with_help(suggestion(&written, &known)))
    }

    fn take_modifier(&mut self, name: &str) -> Option<Modifier> {
        let at = self.clause.modifiers.iter().position(|modifier| modifier.name == name)?;
        Some(self.clause.modifiers.remove(at))
    }

    fn keyword(&self, words: &'static str, field: &Field) -> Result<&'static str> {
        list::terms(self.text, field, "a keyword")?;
        self.word(words, &field.tokens)
    }

    fn word(&self, words: &'static str, tokens: &TokenRange) -> Result<&'static str> {
        let (written, known) = (self.text.spell(tokens), words.split_whitespace().collect_vec());
        known.iter().copied().find(|word| *word == written).ok_or_else(|| {
            let message = format!("`{}` does not take `{written}`", self.clause.kind.name());
            let problem = self.text.problem(&codes::BAD_ARGUMENT, tokens, message);
            problem.with_help(suggestion(&written, &known))
        })
    }

    fn lacks(&self, what: &str) -> Diagnostic {
        let message = format!("`{}` needs {what}", self.clause.kind.name());
        self.text.problem(&codes::INCOMPLETE, &self.clause.tokens, message)
    }
}
