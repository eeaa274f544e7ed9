//! Reads the lists that clauses and directives share: items, types and expressions.

use itertools::Itertools;

use super::shape::{Arguments, Field, Term, unexpected};
use super::text::Text;
use super::{Item, ReductionIdentifier, TokenRange};
use crate::diagnostic::{Diagnostic, codes::directive as codes};

pub(super) const REDUCTION_IDENTIFIERS: &[(&str, ReductionIdentifier)] = &[
    ("+", ReductionIdentifier::Add),
    ("-", ReductionIdentifier::Subtract),
    ("*", ReductionIdentifier::Multiply),
    ("&", ReductionIdentifier::BitAnd),
    ("|", ReductionIdentifier::BitOr),
    ("^", ReductionIdentifier::BitXor),
    ("&&", ReductionIdentifier::And),
    ("||", ReductionIdentifier::Or),
    ("min", ReductionIdentifier::Min),
    ("max", ReductionIdentifier::Max),
    ("and", ReductionIdentifier::And),
    ("or", ReductionIdentifier::Or),
];

/// Items that may be array sections or members.
pub(super) fn items(text: Text, field: &Field) -> Result<Vec<Item>, Diagnostic> {
    let item = |term: &Term| {
        let second = term.tokens.start + 1;
        if text.is_word(term.tokens.start) && text.is_word(second) {
            return Err(unexpected(text, second).with_help("Put a comma between list items."));
        }
        let (tokens, base) = (term.tokens.clone(), term.base.clone());
        Ok(Item { tokens, base, sections: term.sections.clone() })
    };
    terms(text, field, "a list of variables")?.iter().map(item).collect()
}

/// Items that must be whole variables.
pub(super) fn variables(text: Text, field: &Field) -> Result<Vec<Item>, Diagnostic> {
    let items = items(text, field)?;
    match items.iter().find(|item| !is_name(text, &item.tokens)) {
        None => Ok(items),
        Some(item) => {
            let message = format!("`{}` is not a whole variable", text.spell(&item.tokens));
            Err(text
                .problem(&codes::BAD_ARGUMENT, &item.tokens, message)
                .with_help("Name a variable, without subscripts or members."))
        }
    }
}

/// Types or expressions; a comma between template arguments does not part them.
pub(super) fn ranges(text: Text, field: &Field, what: &str) -> Result<Vec<TokenRange>, Diagnostic> {
    let mut open = 0;
    let mut ranges: Vec<TokenRange> = Vec::new();
    for term in terms(text, field, what)? {
        match ranges.last_mut() {
            Some(last) if open > 0 => last.end = term.tokens.end,
            _ => ranges.push(term.tokens.clone()),
        }
        let count = |angle| term.tokens.clone().filter(|&at| text.is(at, angle)).count();
        open = (open + count("<")).saturating_sub(count(">") + 2 * count(">>"));
    }
    Ok(ranges)
}

pub(super) fn reduction_identifier(
    text: Text,
    tokens: &TokenRange,
) -> Result<ReductionIdentifier, Diagnostic> {
    let spelling = text.spell(tokens);
    let operator =
        text.spell(&(tokens.start + usize::from(text.is(tokens.start, "operator"))..tokens.end));
    match REDUCTION_IDENTIFIERS.iter().find(|&&(name, _)| name == operator) {
        Some((_, identifier)) => Ok(identifier.clone()),
        None if is_name(text, tokens) => Ok(ReductionIdentifier::Named(tokens.clone())),
        None => {
            let message = format!("`{spelling}` is not a reduction identifier");
            Err(text.problem(&codes::BAD_ARGUMENT, tokens, message).with_help(
                "Write one of `+ - * & | ^ && || min max`, or the name of a `declare reduction`.",
            ))
        }
    }
}

/// The terms of a field that is not empty and has one comma between each two.
pub(super) fn terms<'f>(
    text: Text,
    field: &'f Field,
    what: &str,
) -> Result<&'f [Term], Diagnostic> {
    let Some(last) = field.terms.last() else { return Err(expected(text, field, what)) };
    let mut next = field.tokens.start;
    for term in &field.terms {
        if term.tokens.start != next {
            return Err(unexpected(text, next));
        }
        next = term.tokens.end + 1;
    }
    if last.tokens.end == field.tokens.end {
        Ok(&field.terms)
    } else {
        Err(unexpected(text, last.tokens.end))
    }
}

pub(super) fn expression(text: Text, field: &Field) -> Result<TokenRange, Diagnostic> {
    terms(text, field, "an expression").map(|_| field.tokens.clone())
}

/// The fields of arguments that may have at most `most`.
pub(super) fn fields<'a>(
    text: Text,
    arguments: &'a Arguments,
    most: usize,
) -> Result<&'a [Field], Diagnostic> {
    match arguments.fields.get(most) {
        Some(extra) => Err(unexpected(text, extra.tokens.start - 1)),
        None => Ok(&arguments.fields),
    }
}

/// The variable that an item is, or is a part of: `s` for `s.v[0:n]` and for `(*s)[0:n]`.
pub(super) fn root(text: Text, item: &Item) -> String {
    let name = item.base.clone().skip_while(|&at| text.is(at, "(") || text.is(at, "*"));
    let name = name.skip_while(|&at| text.is(at, "this") || text.is(at, "->"));
    name.take_while(|&at| text.is_word(at) || text.is(at, "::")).map(|at| text.token(at)).join("")
}

fn expected(text: Text, field: &Field, what: &str) -> Diagnostic {
    let next = field.tokens.end;
    let message = format!("expected {what} before `{}`", text.token(next));
    text.problem(&codes::MALFORMED, &(next..next + 1), message)
}

/// An identifier, or in C++ a qualified name or `this->member`.
fn is_name(text: Text, tokens: &TokenRange) -> bool {
    let is_qualified = tokens.clone().any(|at| text.is(at, "::"));
    match tokens.len() {
        1 => text.is_word(tokens.start),
        _ if text.is(tokens.start, "this") => tokens.len() == 3,
        _ => is_qualified && !text.is(tokens.end - 1, "]"),
    }
}
