//! Reads declaration specifiers, which may come in any order, and renders them as `int`.

use super::declaration::Context;
use super::expression::Until;
use super::names::Position;
use super::{Meaning, Parsed, Parser};
use crate::front::preprocess::TokenKind;
use crate::front::syntax::ast::{
    Attribute, Base, Declarator, Enum, Expr, Item, Members, Record, Specifiers, StorageClass,
};
use crate::front::syntax::words::Word;

/// The specifiers read so far.
#[derive(Default)]
struct Gathered<'t> {
    specifiers: Specifiers,
    basic: Vec<&'t [u8]>,
    base: Option<Base>,
    exotic: Option<usize>,
}

impl<'t> Parser<'t> {
    /// With `needs_type`, a leading name that nothing declares is a type, not an implicit `int`.
    pub(super) fn specifiers(&mut self, needs_type: bool) -> Parsed<StorageClass> {
        let start = self.at;
        let specifiers = self.read_specifiers(needs_type)?;
        let class = specifiers.class;
        self.notes.specifiers.insert(start, specifiers);
        self.out.push("int", start, self.at.max(start + 1) - 1);
        Ok(class)
    }

    fn read_specifiers(&mut self, needs_type: bool) -> Parsed<Specifiers> {
        let mut gathered = Gathered::default();
        loop {
            self.attributes(&mut gathered.specifiers.attributes)?;
            let has_type =
                gathered.base.is_some() || !gathered.basic.is_empty() || gathered.exotic.is_some();
            match self.word(self.at) {
                Some(word) if word.is_specifier() => self.specifier(word, &mut gathered)?,
                _ if self.is_name(self.at) && !has_type && self.names_type(needs_type) => {
                    gathered.base = Some(Base::Named(self.name(self.at)));
                    self.at += 1;
                }
                _ => break,
            }
        }
        if gathered.base.is_none() && gathered.basic.is_empty() {
            gathered.specifiers.class_place = None;
        }
        let base = match (gathered.exotic, gathered.base) {
            (Some(token), None) if matches!(self.text(token), b"_Complex" | b"__complex__") => {
                let is_alone = gathered.basic.is_empty();
                let part = if is_alone { Base::Double } else { basic_type(&gathered.basic) };
                Base::Complex(Box::new(part))
            }
            (Some(token), _) => Base::Unmodelled(self.name(token)),
            (None, Some(base)) => base,
            (None, None) => basic_type(&gathered.basic),
        };
        Ok(Specifiers { base, ..gathered.specifiers })
    }

    fn names_type(&self, needs_type: bool) -> bool {
        self.starts_type(self.at, Position::Statement)
            || needs_type && self.meaning(self.at).is_none()
    }

    fn specifier(&mut self, word: Word, gathered: &mut Gathered<'t>) -> Parsed<()> {
        let (token, specifiers) = (self.at, &mut gathered.specifiers);
        self.at += 1;

        match word {
            Word::Basic => gathered.basic.push(self.text(token)),
            Word::Exotic if gathered.exotic.is_some() => gathered.base = Some(Base::Deduced),
            Word::Exotic => gathered.exotic = Some(token),
            Word::Class(class) => {
                specifiers.class = class;
                specifiers.class_place = Some(self.place(token..token + 1));
            }
            Word::ThreadLocal => specifiers.is_thread_local = true,
            Word::Const => specifiers.qualifiers.is_const = true,
            Word::Volatile => {
                specifiers.qualifiers.is_volatile = true;
                if self.text(token) == b"_Atomic" && self.is("(") {
                    gathered.base = Some(Base::TypeOf(Box::new(self.enclosed_argument()?)));
                }
            }
            Word::TypeOf => gathered.base = Some(Base::TypeOf(Box::new(self.enclosed_argument()?))),
            Word::Deduced => gathered.base = Some(Base::Deduced),
            Word::Tag if self.text(token) == b"enum" => gathered.base = Some(self.enumeration()?),
            Word::Tag => gathered.base = Some(self.record(token)?),
            _ => {}
        }
        Ok(())
    }

    /// A type or an expression in parentheses.
    fn enclosed_argument(&mut self) -> Parsed<Expr> {
        self.pass("(")?;
        let argument = self.lone_operand(Self::argument)?;
        self.pass(")")?;
        Ok(argument)
    }

    fn tag(&mut self) -> Option<crate::front::syntax::ast::Name> {
        let tag = self.is_name(self.at).then_some(self.at)?;
        self.at += 1;
        Some(self.name(tag))
    }

    fn record(&mut self, keyword: usize) -> Parsed<Base> {
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.tag();
        let members = if self.is("{") { self.members(keyword) } else { Members::Absent };
        let place = self.place(keyword..self.at);
        match members {
            Members::Absent if tag.is_none() => return Err(self.malformed()),
            Members::Absent => {}
            _ => self.attributes(&mut attributes)?,
        }
        let is_union = self.text(keyword) == b"union";
        Ok(Base::Record(Box::new(Record { place, is_union, tag, members, attributes })))
    }

    fn members(&mut self, keyword: usize) -> Members {
        let end = self.after(self.at);

        self.at += 1;
        let listed = self.fragment(|parser| {
            while parser.at < end - 1 {
                if parser.pass(";").is_err() && !parser.skip_static_assertion() {
                    parser.declaration(Context::Member)?;
                }
            }
            Ok(())
        });
        self.at = end;
        match listed {
            Ok(items) => Members::Listed(items.into_iter().filter_map(declaration_of).collect()),
            Err(refusal) => {
                let unparsed = self.unparsed(keyword..end, refusal, self.declared.len());
                self.unparsed_members.push(unparsed);
                Members::Unparsed
            }
        }
    }

    fn enumeration(&mut self) -> Parsed<Base> {
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.tag();
        let mut underlying = None;
        if self.is(":") && self.starts_type(self.at + 1, Position::Argument) {
            self.at += 1;
            underlying = Some(self.nested(|parser| parser.read_specifiers(true))?);
        }
        let mut enumerators = None;
        if self.is("{") {
            enumerators = Some(self.enumerators()?);
            self.attributes(&mut attributes)?;
        }
        Ok(Base::Enum(Box::new(Enum { tag, underlying, enumerators, attributes })))
    }

    /// Renders each enumerator as a declaration.
    fn enumerators(&mut self) -> Parsed<Vec<Declarator>> {
        self.pass("{")?;
        let items = self.fragment(|parser| {
            while parser.is_name(parser.at) {
                parser.declare(parser.at, Meaning::Local);
                parser.take("int x");
                parser.attributes(&mut Vec::new())?;
                if parser.accept("=") {
                    parser.expression(Until::Comma)?;
                }
                parser.append(";");
                if parser.pass(",").is_err() {
                    break;
                }
            }
            Ok(())
        })?;
        self.pass("}")?;
        Ok(items.into_iter().filter_map(declaration_of).flat_map(|it| it.declarators).collect())
    }

    /// Reads any attributes, rendering nothing.
    pub(super) fn attributes(&mut self, into: &mut Vec<Attribute>) -> Parsed<()> {
        loop {
            let is_bracketed = self.is("[") && self.sees(1, "[");
            if !is_bracketed && self.word(self.at) != Some(Word::Attribute) {
                return Ok(());
            }
            let end = self.after(self.at + usize::from(!is_bracketed));
            if self.is("_Alignas") {
                self.at += 1;
                into.push(Attribute::Aligned(Some(self.enclosed_argument()?)));
            } else {
                self.at += 2 + usize::from(self.sees(2, "("));
                while self.at < end {
                    into.extend(self.attribute()?);
                }
            }
            self.at = end;
        }
    }

    fn attribute(&mut self) -> Parsed<Option<Attribute>> {
        let name = self.name(self.at);
        let has_arguments = self.kind(self.at) == Some(TokenKind::Identifier) && self.sees(1, "(");
        self.at += 1;
        let next = if has_arguments { self.after(self.at) } else { self.at };
        let attribute = match name.trim_matches('_') {
            "packed" => Some(Attribute::Packed),
            "aligned" if has_arguments => Some(Attribute::Aligned(Some(self.enclosed_argument()?))),
            "aligned" => Some(Attribute::Aligned(None)),
            "constructor" | "destructor" => Some(Attribute::RunsUnbidden),
            "cleanup" => Some(Attribute::Cleanup(self.name(self.at + 1))),
            "vector_size"
            | "ext_vector_type"
            | "mode"
            | "alias"
            | "weakref"
            | "ifunc"
            | "transparent_union"
            | "scalar_storage_order"
            | "ms_struct" => Some(Attribute::Unmodelled(name)),
            _ => None,
        };
        self.at = next;
        Ok(attribute)
    }
}

fn declaration_of(item: Item) -> Option<crate::front::syntax::ast::Declaration> {
    match item {
        Item::Declaration(declaration) => Some(declaration),
        _ => None,
    }
}

fn basic_type(words: &[&[u8]]) -> Base {
    let has = |word: &str| words.contains(&word.as_bytes());
    let sized = |bytes| Base::Sized { bytes, signed: !has("unsigned") };
    match () {
        () if has("void") => Base::Void,
        () if has("_Bool") => Base::Bool,
        () if has("float") => Base::Float,
        () if has("double") && has("long") => Base::LongDouble,
        () if has("double") => Base::Double,
        () if has("char") && words.len() == 1 => Base::Char,
        () if has("char") => sized(1),
        () if has("short") => sized(2),
        () if has("long") => sized(8),
        () => sized(4),
    }
}
