//! Runs the grammar in `grammars/openmp`, which finds a directive's parts without knowing a word.

use tree_sitter::{Node, Parser};
use tree_sitter_language::LanguageFn;

use super::text::Text;
use super::{Section, TokenRange};
use crate::diagnostic::{Diagnostic, codes::directive as codes};
use crate::front::preprocess::{Token, TokenKind};

const MAX_TOKENS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// A word of the directive's name, or a clause.
pub(super) struct Part {
    pub tokens: TokenRange,
    pub arguments: Option<Arguments>,
}

pub(super) struct Arguments {
    /// What the parentheses enclose.
    pub tokens: TokenRange,
    /// One more than there are colons.
    pub fields: Vec<Field>,
}

pub(super) struct Field {
    pub tokens: TokenRange,
    pub terms: Vec<Term>,
}

/// What stands between commas.
pub(super) struct Term {
    pub tokens: TokenRange,
    /// Of the first word, if the term is only `word(...)`.
    pub call: Option<Arguments>,
    /// The term without `sections`.
    pub base: TokenRange,
    pub sections: Vec<Section>,
}

pub(super) fn parts(text: Text) -> Result<Vec<Part>, Diagnostic> {
    let all = 0..text.0.tokens.len();
    if all.len() > MAX_TOKENS {
        let message = format!("this directive has more than {MAX_TOKENS} tokens");
        return Err(text.problem(&codes::TOO_LARGE, &(0..1), message));
    }
    check_brackets(text)?;
    let (source, starts) = render(text.tokens(&all));
    let mut parser = Parser::new();
    let tree = parser.set_language(&GRAMMAR.into()).ok().and_then(|()| parser.parse(source, None));
    match tree.as_ref().map(tree_sitter::Tree::root_node) {
        Some(root) if !root.has_error() => Reader { text, starts }.parts(root),
        _ => Err(text.problem(&codes::MALFORMED, &all, "cannot parse this directive".into())),
    }
}

#[allow(unsafe_code)]
const GRAMMAR: LanguageFn = {
    unsafe extern "C" {
        fn tree_sitter_openmp() -> *const ();
    }
    // SAFETY: the function is the one that tree-sitter generated.
    unsafe { LanguageFn::from_raw(tree_sitter_openmp) }
};

/// The grammar takes any balanced input, so this finds the faults, and names them better than
/// tree-sitter's recovery would.
fn check_brackets(text: Text) -> Result<(), Diagnostic> {
    let mut open: Vec<(usize, &str)> = Vec::new();
    for (at, token) in text.0.tokens.iter().enumerate() {
        match &*token.text {
            b"(" => open.push((at, ")")),
            b"[" => open.push((at, "]")),
            b"{" => open.push((at, "}")),
            b"?" => open.push((at, ":")),
            _ if open.last().is_some_and(|&(_, closer)| text.is(at, closer)) => drop(open.pop()),
            b")" | b"]" | b"}" => {
                return Err(open.pop().map_or_else(|| unexpected(text, at), |o| unclosed(text, o)));
            }
            _ => {}
        }
        if open.len() > MAX_DEPTH {
            let message = format!("brackets nest more than {MAX_DEPTH} deep");
            return Err(text.problem(&codes::TOO_LARGE, &(at..at + 1), message));
        }
    }
    open.pop().map_or(Ok(()), |opener| Err(unclosed(text, opener)))
}

fn unclosed(text: Text, (at, closer): (usize, &str)) -> Diagnostic {
    let message = format!("this `{}` has no matching `{closer}`", text.token(at));
    text.problem(&codes::MALFORMED, &(at..at + 1), message)
        .with_help(format!("Add the missing `{closer}`."))
}

pub(super) fn unexpected(text: Text, at: usize) -> Diagnostic {
    text.problem(&codes::MALFORMED, &(at..at + 1), format!("unexpected `{}`", text.token(at)))
}

/// The parser's input, and where each token starts in it. Only a token's class matters, so a
/// stand-in spares the grammar from lexing C.
fn render(tokens: &[Token]) -> (Vec<u8>, Vec<usize>) {
    let (mut source, mut starts) = (Vec::new(), Vec::new());
    for token in tokens {
        starts.push(source.len());
        source.extend_from_slice(match (token.kind, &*token.text) {
            (_, b"(" | b")" | b"[" | b"]" | b"{" | b"}" | b"?") => &token.text,
            (_, b"," | b":" | b"." | b"->" | b"::") => &token.text,
            (TokenKind::Identifier, _) => b"w",
            (TokenKind::Number | TokenKind::Character | TokenKind::String, _) => b"0",
            (TokenKind::Punctuator | TokenKind::Other, _) => b"+",
        });
        source.push(b' ');
    }
    (source, starts)
}

struct Reader<'a> {
    text: Text<'a>,
    starts: Vec<usize>,
}

impl Reader<'_> {
    fn parts(&self, root: Node) -> Result<Vec<Part>, Diagnostic> {
        let mut parts = Vec::new();
        for node in root.named_children(&mut root.walk()) {
            let tokens = self.range(node);
            if node.kind() == "part" {
                let arguments = node.child(1).map(|node| self.arguments(node));
                parts.push(Part { tokens, arguments });
            } else if !self.is_final_semicolon(tokens.start) {
                return Err(unexpected(self.text, tokens.start));
            }
        }
        Ok(parts)
    }

    /// Clang accepts one.
    fn is_final_semicolon(&self, at: usize) -> bool {
        at + 1 == self.starts.len() && self.text.is(at, ";")
    }

    fn arguments(&self, node: Node) -> Arguments {
        let outer = self.range(node);
        let mut fields = Vec::new();
        let (mut start, mut terms) = (outer.start + 1, Vec::new());
        for child in node.children(&mut node.walk()).skip(1) {
            if child.is_named() {
                terms = child.named_children(&mut child.walk()).map(|t| self.term(t)).collect();
            } else {
                let end = self.range(child).start;
                fields.push(Field { tokens: start..end, terms: std::mem::take(&mut terms) });
                start = end + 1;
            }
        }
        Arguments { tokens: outer.start + 1..outer.end - 1, fields }
    }

    fn term(&self, node: Node) -> Term {
        let tokens = self.range(node);
        let atoms: Vec<Node> = node.children(&mut node.walk()).collect();
        let call = match atoms[..] {
            [word, group] if word.kind() == "word" && group.kind() == "arguments" => {
                Some(self.arguments(group))
            }
            _ => None,
        };
        // In `*p[i]` the subscript does not apply to all that comes before it.
        let is_postfix = atoms.iter().all(|atom| !matches!(atom.kind(), "operator" | "condition"));
        let trailing = atoms.iter().skip(1).rev().filter(|_| is_postfix);
        let mut sections: Vec<Section> = trailing.map_while(|&atom| self.section(atom)).collect();
        sections.reverse();
        let first_section = atoms.get(atoms.len() - sections.len());
        let base = tokens.start..first_section.map_or(tokens.end, |&atom| self.range(atom).start);
        Term { tokens, call, base, sections }
    }

    fn section(&self, node: Node) -> Option<Section> {
        if node.kind() != "subscript" {
            return None;
        }
        let (mut bounds, mut bound) = (Vec::new(), None);
        for child in node.children(&mut node.walk()).skip(1) {
            if child.is_named() {
                bound = Some(self.range(child));
            } else {
                bounds.push(bound.take());
            }
        }
        let mut bounds = bounds.into_iter();
        match (bounds.next()?, bounds.next(), bounds.next().flatten(), bounds.next()) {
            (index, None, ..) => index.map(Section::Element),
            (start, Some(length), stride, None) => Some(Section::Range { start, length, stride }),
            _ => None,
        }
    }

    fn range(&self, node: Node) -> TokenRange {
        let index = |byte: usize| self.starts.partition_point(|&start| start < byte);
        index(node.start_byte())..index(node.end_byte())
    }
}
