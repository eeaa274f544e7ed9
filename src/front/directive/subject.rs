//! Reads what stands in parentheses right after a directive's name.

use super::name::Name;
use super::shape::{Arguments, Part, unexpected};
use super::text::Text;
use super::{Argument, Clause, ClauseKind, DeclareReduction, LeafKind, Subject, list};
use crate::diagnostic::{Diagnostic, codes::directive as codes};

/// `last` is the last word of the name.
pub(super) fn read(
    text: Text,
    name: &Name,
    last: &Part,
    clauses: &[Clause],
) -> Result<Subject, Diagnostic> {
    use LeafKind::*;
    let leaf = name.leaves[0];
    let Some(arguments) = &last.arguments else {
        return example(leaf)
            .map_or(Ok(Subject::None), |example| Err(lacks(text, last, name, example)));
    };
    let only = || list::fields(text, arguments, 1).map(|fields| &fields[0]);
    match leaf {
        Critical => critical_name(text, arguments),
        Threadprivate | Groupprivate | Allocate | DeclareTarget => {
            list::variables(text, only()?).map(Subject::Items)
        }
        Flush | Depobj | Extent => list::items(text, only()?).map(Subject::Items),
        DeclareReduction => reduction(text, name, last, arguments, clauses),
        DeclareMapper | DeclareInduction | DeclareVariant | DeclareSimd => {
            Ok(Subject::Opaque(arguments.tokens.clone()))
        }
        _ => Err(unexpected(text, arguments.tokens.start - 1)
            .with_help(format!("`{}` takes no parentheses of its own.", name.spelling))),
    }
}

/// A subject for each directive that must have one.
fn example(leaf: LeafKind) -> Option<&'static str> {
    match leaf {
        LeafKind::Threadprivate | LeafKind::Groupprivate | LeafKind::Allocate => Some("x, y"),
        LeafKind::Extent => Some("p[0:n]"),
        LeafKind::Depobj => Some("object"),
        LeafKind::DeclareReduction => Some("name : type : combiner"),
        LeafKind::DeclareInduction => Some("name : type"),
        LeafKind::DeclareMapper => Some("type variable"),
        LeafKind::DeclareVariant => Some("function"),
        _ => None,
    }
}

fn lacks(text: Text, last: &Part, name: &Name, example: &str) -> Diagnostic {
    let (name, tokens) = (name.spelling, 1..last.tokens.end);
    text.problem(&codes::INCOMPLETE, &tokens, format!("`{name}` is incomplete"))
        .with_help(format!("Write it as `{name}({example})`."))
}

fn critical_name(text: Text, arguments: &Arguments) -> Result<Subject, Diagnostic> {
    let at = arguments.tokens.start;
    match (text.is_word(at), arguments.tokens.len()) {
        (true, 1) => Ok(Subject::Name(at)),
        (is_word, _) => Err(unexpected(text, at + usize::from(is_word))
            .with_help("The name of a critical section is one identifier.")),
    }
}

/// OpenMP 6.0 moves the combiner from the third field to a clause.
fn reduction(
    text: Text,
    name: &Name,
    last: &Part,
    arguments: &Arguments,
    clauses: &[Clause],
) -> Result<Subject, Diagnostic> {
    let enclosed = |kind| {
        clauses.iter().find_map(|clause| match &clause.argument {
            Argument::Opaque(tokens) if clause.kind == kind => Some(tokens.clone()),
            _ => None,
        })
    };
    let (identifier, types, combiner) =
        match (list::fields(text, arguments, 3)?, enclosed(ClauseKind::Combiner)) {
            ([identifier, types], Some(combiner)) => (identifier, types, combiner),
            ([identifier, types, combiner], None) => {
                (identifier, types, list::expression(text, combiner)?)
            }
            _ => return Err(lacks(text, last, name, "name : type : combiner")),
        };
    list::terms(text, identifier, "a reduction identifier")?;
    Ok(Subject::Reduction(DeclareReduction {
        identifier: list::reduction_identifier(text, &identifier.tokens)?,
        types: list::ranges(text, types, "a type")?,
        combiner,
        initializer: enclosed(ClauseKind::Initializer),
    }))
}
