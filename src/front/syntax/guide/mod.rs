//! Walks the tokens, decides what each name means, and renders them for tree-sitter.
//!
//! What the rendering leaves out (specifiers, attributes, refused statements) is kept in [`Notes`]
//! under the token that stands in for it. Code nested in those, such as a struct's members, goes
//! through tree-sitter as a fragment of its own.

mod declaration;
mod expression;

mod names;

mod recovery;
mod specifiers;
mod statement;

use rustc_hash::{FxHashMap, FxHashSet};

use super::NESTING_LIMIT;
use super::ast::{self, Item, Name, Place};
use super::lower;
use super::rendering::Rendering;
use super::words::Word;
use crate::front::preprocess::{Token, TokenKind};

use declaration::Context;
use expression::Until;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Type,
    Local,
    Global,
}

/// Why some tokens were not read.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub at: usize,
    pub what: &'static str,
    /// They break C's grammar, as opposed to using a part of it that is not modelled.
    pub is_malformed: bool,
}

pub type Parsed<T> = Result<T, Refusal>;

impl Refusal {
    pub fn malformed(at: usize) -> Refusal {
        Refusal { at, what: "this syntax", is_malformed: true }
    }

    pub fn unsupported(at: usize, what: &'static str) -> Refusal {
        Refusal { at, what, is_malformed: false }
    }

    pub fn too_deep(at: usize) -> Refusal {
        Refusal::unsupported(at, "code nested more than 2,000 levels deep")
    }
}

#[derive(Default)]
pub struct Notes {
    pub specifiers: FxHashMap<usize, ast::Specifiers>,
    /// By the declared name.
    pub attributes: FxHashMap<usize, Vec<ast::Attribute>>,
    /// By the `*`.
    pub pointers: FxHashMap<usize, ast::Qualifiers>,
    /// By the opening parenthesis.
    pub old_style: FxHashMap<usize, Vec<(Name, Place)>>,
    pub unparsed: FxHashMap<usize, ast::Unparsed>,
}

pub struct Parser<'t> {
    pub tokens: &'t [Token],

    pub notes: Notes,
    at: usize,
    /// For each opening bracket, the one that closes it.
    partners: Vec<usize>,
    scopes: Vec<FxHashMap<&'t [u8], Meaning>>,
    outer: &'t dyn Fn(&str) -> Option<Meaning>,
    out: Rendering,
    depth: usize,
    /// Each statement is shown to tree-sitter alone, to find the ones that it rejects.
    careful: bool,
    /// The names declared so far by the statements in progress.
    declared: Vec<usize>,
    mentions: FxHashSet<&'t [u8]>,
    unparsed_members: Vec<ast::Unparsed>,
}

impl<'t> Parser<'t> {
    /// Fails with a bracket that has no partner.
    pub fn new(
        tokens: &'t [Token],

        outer: &'t dyn Fn(&str) -> Option<Meaning>,
    ) -> Result<Self, &'t Token> {
        Ok(Parser {
            tokens,
            notes: Notes::default(),
            at: 0,

            partners: pair_brackets(tokens)?,
            scopes: vec![FxHashMap::default()],
            outer,
            out: Rendering::default(),
            depth: 0,
            careful: false,
            declared: Vec::new(),
            mentions: FxHashSet::default(),
            unparsed_members: Vec::new(),
        })
    }

    pub fn unit(mut self) -> (Vec<Item>, FxHashSet<Name>) {
        let mut items = Vec::new();
        while !self.is_done() {
            if self.skip_non_item() {
                continue;
            }
            let start = self.at;
            match self.item().or_else(|_| self.item_with_care(start)) {
                Ok(parsed) => items.extend(parsed),
                Err(refusal) => items.push(Item::Unparsed(self.refuse_item(start, refusal))),
            }
            items.extend(self.unparsed_members.drain(..).map(Item::Unparsed));
            self.declared.clear();
        }
        (items, self.mentions.into_iter().map(name_from).collect())
    }

    fn item(&mut self) -> Parsed<Vec<Item>> {
        self.fragment(|parser| parser.declaration(Context::File))
    }

    fn item_with_care(&mut self, start: usize) -> Parsed<Vec<Item>> {
        self.at = start;
        self.unparsed_members.clear();
        self.careful = true;
        let item = self.item();
        self.careful = false;
        item
    }

    /// Passes over what declares nothing.
    fn skip_non_item(&mut self) -> bool {
        self.pass(";").is_ok() || self.skip_static_assertion()
    }

    pub fn lone_expression(&mut self) -> Parsed<ast::Expr> {
        self.lone_operand(|parser| parser.expression(Until::Closer))
    }

    pub fn lone_type_name(&mut self) -> Parsed<ast::TypeName> {
        match self.lone_operand(Self::type_argument)?.kind {
            ast::ExprKind::Type(name) => Ok(*name),
            _ => Err(self.malformed()),
        }
    }

    pub fn lone_initializer(&mut self) -> Parsed<ast::Initializer> {
        self.lone_value(Self::initializer)
    }

    fn lone_operand(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<ast::Expr> {
        let value = self.lone_value(|parser| {
            parser.insert("(");
            read(parser)?;
            parser.append(")");
            Ok(())
        })?;
        match value {
            ast::Initializer::Expr(ast::Expr {
                kind: ast::ExprKind::Parenthesised(inner), ..
            }) => Ok(*inner),
            _ => Err(self.malformed()),
        }
    }

    fn lone_value(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<ast::Initializer> {
        let (start, tree, out) = self.rendered(|parser| {
            parser.insert("int x =");
            read(parser)?;
            parser.append(";");
            Ok(())
        })?;
        lower::value(self, &out, &tree, start)
    }

    fn fragment(&mut self, read: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<Vec<Item>> {
        let (_, tree, out) = self.rendered(read)?;
        lower::items(self, &out, &tree)
    }

    fn rendered(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<(usize, tree_sitter::Tree, Rendering)> {
        let start = self.at;
        let around = std::mem::take(&mut self.out);
        let outcome = self.nested(read);
        let out = std::mem::replace(&mut self.out, around);
        outcome?;
        let tree = out.parse().ok_or(Refusal::malformed(start))?;
        Ok((start, tree, out))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= NESTING_LIMIT {
            return Err(Refusal::too_deep(self.at));
        }
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let declared = self.declared.len();
        self.scopes.push(FxHashMap::default());
        let outcome = read(self);
        self.scopes.pop();
        self.declared.truncate(declared);
        outcome
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.tokens.len()
    }

    pub fn text(&self, token: usize) -> &'t [u8] {
        self.token(token).map_or(b"", |token| &token.text)
    }

    fn token(&self, token: usize) -> Option<&'t Token> {
        self.tokens.get(token)
    }

    pub fn name(&self, token: usize) -> Name {
        name_from(self.text(token))
    }

    pub fn kind(&self, token: usize) -> Option<TokenKind> {
        self.token(token).map(|token| token.kind)
    }

    /// Whether a token is an identifier that is not reserved.
    pub fn is_name(&self, token: usize) -> bool {
        self.kind(token) == Some(TokenKind::Identifier) && self.word(token).is_none()
    }

    pub fn place(&self, tokens: std::ops::Range<usize>) -> Place {
        Place::of(self.tokens, tokens)
    }

    fn word(&self, token: usize) -> Option<Word> {
        let token = self.token(token).filter(|token| token.kind == TokenKind::Identifier)?;
        Word::of(&token.text)
    }

    fn is(&self, text: &str) -> bool {
        self.sees(0, text)
    }

    fn sees(&self, ahead: usize, text: &str) -> bool {
        self.text(self.at + ahead) == text.as_bytes()
    }

    /// The token after `token` or, if that opens a bracket, after the one that closes it.
    fn after(&self, token: usize) -> usize {
        self.partners.get(token).map_or(token, |&partner| partner) + 1
    }

    /// Renders the next token as `text` and moves on.
    fn take(&mut self, text: &str) {
        self.insert(text);
        self.at += 1;
    }

    /// Renders `text` as the start of what comes next.
    fn insert(&mut self, text: &str) {
        self.out.push(text, self.at, self.at);
    }

    /// Renders `text` as the end of what came last.
    fn append(&mut self, text: &str) {
        let last = self.at.saturating_sub(1);
        self.out.push(text, last, last);
    }

    fn accept(&mut self, text: &str) -> bool {
        let found = self.is(text);
        if found {
            self.take(text);
        }
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.malformed()) }
    }

    /// Moves past `text` without rendering it.
    fn pass(&mut self, text: &str) -> Parsed<()> {
        if !self.is(text) {
            return Err(self.malformed());
        }
        self.at += 1;
        Ok(())
    }

    /// The refusal for a next token that does not fit.
    fn malformed(&self) -> Refusal {
        match self.word(self.at) {
            Some(Word::Refused(what)) => self.unsupported(what),
            Some(Word::Asm) => self.unsupported(ast::ASSEMBLY),
            _ => Refusal::malformed(self.at),
        }
    }

    fn unsupported(&self, what: &'static str) -> Refusal {
        Refusal::unsupported(self.at, what)
    }
}

fn name_from(text: &[u8]) -> Name {
    String::from_utf8_lossy(text).into()
}

fn pair_brackets(tokens: &[Token]) -> Result<Vec<usize>, &Token> {
    let mut partners: Vec<usize> = (0..tokens.len()).collect();
    let mut open: Vec<usize> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let opener: &[u8] = match &*token.text {
            b"(" | b"[" | b"{" => {
                open.push(index);
                continue;
            }
            b")" => b"(",
            b"]" => b"[",
            b"}" => b"{",
            _ => continue,
        };
        match open.pop() {
            Some(start) if *tokens[start].text == *opener => partners[start] = index,
            Some(start) if *tokens[start].text != *b"{" => return Err(&tokens[start]),
            _ => return Err(token),
        }
    }
    open.pop().map_or(Ok(partners), |start| Err(&tokens[start]))
}
