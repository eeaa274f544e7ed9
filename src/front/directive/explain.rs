//! Shows how a directive splits, for the `explain` command.

use itertools::Itertools;
use serde::Serialize;

use super::list::REDUCTION_IDENTIFIERS;
use super::text::Text;
use super::{Argument, Clause, Directive, Leaf, Modifier, PlacedClause, ReductionIdentifier};
use crate::diagnostic::{Diagnostic, Severity};
use crate::front::preprocess::{self, Pragma, Token, TokenKind};
use crate::source::{SourceMap, Span};

/// Serialises as the list of its leaves.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Explanation {
    pub leaves: Vec<ExplainedLeaf>,
}

#[derive(Debug, Serialize)]
pub struct ExplainedLeaf {
    pub leaf: &'static str,
    pub clauses: Vec<String>,
    /// One for each clause.
    pub reasons: Vec<&'static str>,
    /// It shares out one loop nest with the other leaves so marked.
    pub composite: bool,
}

/// Splits the directive in `text`, which is added to `sources` so that an error can show it.
pub fn explain(text: &str, sources: &SourceMap) -> Result<Explanation, Diagnostic> {
    let pragma = pragma(text, sources);
    let directive = super::parse(&pragma, None)
        .map_err(|problem| Diagnostic { severity: Severity::Error, ..problem })?;
    Ok(Explanation::of(&pragma, &directive))
}

/// Makes a pragma of a line from which `#pragma` or `#pragma omp` may be left out.
pub(super) fn pragma(text: &str, sources: &SourceMap) -> Pragma {
    let file = sources.add("<directive>".into(), text.into());
    let site = Span { file, start: 0, end: text.len() as u32 };
    let mut tokens =
        preprocess::tokenize(file, sources).into_iter().coalesce(join_scope).collect_vec();
    for word in ["#", "pragma"] {
        if tokens.first().is_some_and(|first| *first.text == *word.as_bytes()) {
            tokens.remove(0);
        }
    }
    let mut pragma = Pragma { tokens, before: 0, site, opens_site: true, closes_site: true };
    if !super::is_directive(&pragma) {
        let (kind, text) = (TokenKind::Identifier, b"omp".as_slice().into());
        pragma.tokens.insert(0, Token { kind, text, site, opens_site: true, closes_site: true });
    }
    pragma
}

/// The line is lexed as C, where C++'s `::` is two colons.
fn join_scope(left: Token, right: Token) -> Result<Token, (Token, Token)> {
    if *left.text == *b":" && *right.text == *b":" && left.site.end == right.site.start {
        Ok(Token { text: b"::".as_slice().into(), site: left.site.to(right.site), ..left })
    } else {
        Err((left, right))
    }
}

impl Explanation {
    pub(super) fn of(pragma: &Pragma, directive: &Directive) -> Self {
        let explain = |(at, leaf): (usize, &Leaf)| {
            let spell = |placed| spell(Text(pragma), directive, placed);
            ExplainedLeaf {
                leaf: leaf.kind.name(),
                clauses: leaf.clauses.iter().map(spell).collect(),
                reasons: leaf.clauses.iter().map(|placed| placed.rule.reason()).collect(),
                composite: directive.composite.as_ref().is_some_and(|run| run.contains(&at)),
            }
        };
        Explanation { leaves: directive.leaves.iter().enumerate().map(explain).collect() }
    }
}

/// The clause as written, unless splitting changed it.
fn spell(text: Text, directive: &Directive, placed: &PlacedClause) -> String {
    let (clause, source) = (&placed.clause, &directive.clauses[placed.source]);
    let outline = |clause: &Clause| (clause.kind, clause.modifiers.len(), clause.items().len());
    if outline(clause) == outline(source) {
        return text.spell(&source.tokens);
    }
    let modifiers = clause.modifiers.iter().map(|modifier| spell_modifier(text, modifier));
    let last = match &clause.argument {
        Argument::Map { map_type, .. } => Some(map_type.name().to_owned()),
        Argument::Reduction { identifier, .. } => Some(spell_identifier(text, identifier)),
        _ => None,
    };
    let prefix =
        clause.only_on.map(String::from).into_iter().chain(modifiers).chain(last).join(",");
    let items = clause.items().iter().map(|item| text.spell(&item.tokens)).join(",");
    let colon = if prefix.is_empty() { "" } else { ":" };
    format!("{}({prefix}{colon}{items})", clause.kind.name())
}

fn spell_modifier(text: Text, Modifier { name, argument }: &Modifier) -> String {
    match argument {
        Some(argument) => format!("{name}({})", text.spell(argument)),
        None => (*name).to_owned(),
    }
}

fn spell_identifier(text: Text, identifier: &ReductionIdentifier) -> String {
    match identifier {
        ReductionIdentifier::Named(name) => text.spell(name),
        _ => {
            let built_in = REDUCTION_IDENTIFIERS.iter().find(|(_, known)| known == identifier);
            built_in.map(|&(name, _)| name.to_owned()).unwrap_or_default()
        }
    }
}
