//! Renders declarations and function definitions, and records the names that they declare.
//!
//! A declaration or parameter without a name gets a stand-in, so that each has one shape.

use super::expression::Until;
use super::names::Position;
use super::{Meaning, Parsed, Parser, Refusal};
use crate::front::syntax::ast::{Attribute, Qualifiers, StorageClass};
use crate::front::syntax::words::Word;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    File,
    Block,
    Member,

    Parameter,
    /// A cast or the like, which declares no name.
    Abstract,
}

/// What the walk of a declarator found.
#[derive(Default)]
struct Found {
    /// The token that holds the name or its stand-in.
    anchor: usize,
    is_named: bool,
    /// The parameters' names, if it declares a function.
    parameters: Option<Vec<usize>>,
    is_derived: bool,
    attributes: Vec<Attribute>,
}

impl Parser<'_> {
    pub(super) fn declaration(&mut self, context: Context) -> Parsed<()> {
        let class = self.specifiers(context == Context::Member)?;
        if context == Context::Member && class != StorageClass::None {
            return Err(self.unsupported("a C++ class"));
        }
        let meaning = match (class, context) {
            (StorageClass::Typedef, _) => Meaning::Type,
            (StorageClass::Extern, _) | (_, Context::File) => Meaning::Global,
            _ => Meaning::Local,
        };
        loop {
            let mut found = self.declarator(context)?;
            if found.is_named && context != Context::Member {
                let is_function = found.parameters.is_some() && meaning == Meaning::Local;
                self.declare(found.anchor, if is_function { Meaning::Global } else { meaning });
            }
            match &found.parameters {
                Some(_) if context == Context::Member => {
                    return Err(self.unsupported("a C++ class"));
                }
                Some(names) if !self.is(";") && !self.is(",") => {
                    self.notes.attributes.insert(found.anchor, found.attributes);
                    return self.function_body(names, context);
                }
                _ => self.declarator_value(context)?,
            }
            self.attributes(&mut found.attributes)?;
            if !found.attributes.is_empty() {
                self.notes.attributes.insert(found.anchor, found.attributes);
            }
            if !self.accept(",") {
                return self.expect(";");
            }
        }
    }

    /// Renders a declarator's initialiser or a bit-field's width, if there is one.
    fn declarator_value(&mut self, context: Context) -> Parsed<()> {
        match (context, self.text(self.at)) {
            (Context::Member, b":") => {
                self.take("=");
                self.expression(Until::Comma)
            }
            (Context::Member, _) => Ok(()),
            (_, b"=") => {
                self.take("=");
                self.initializer()
            }
            _ => Ok(()),
        }
    }

    /// Renders the old-style declarations and the body together in one more pair of braces.
    pub(super) fn function_body(&mut self, parameters: &[usize], context: Context) -> Parsed<()> {
        let has_prelude = self.starts_type(self.at, Position::Statement);
        if !self.is("{") && !has_prelude {
            return Err(self.malformed());
        }
        if context != Context::File {
            let is_nested = self.is("{");
            return Err(if is_nested {
                self.unsupported("a nested function")
            } else {
                self.malformed()
            });
        }
        self.insert("{");
        self.scoped(|parser| {
            parameters.iter().for_each(|&name| parser.declare(name, Meaning::Local));

            while !parser.is("{") {
                parser.declaration(Context::Block)?;
            }
            parser.statement();
            Ok(())
        })?;
        self.append("}");
        Ok(())
    }

    pub(super) fn type_name(&mut self) -> Parsed<()> {
        self.nested(|parser| {
            parser.specifiers(true)?;
            parser.declarator(Context::Abstract).map(drop)
        })
    }

    fn declarator(&mut self, context: Context) -> Parsed<Found> {
        let mut found = Found::default();
        self.declarator_level(context, &mut found)?;
        self.attributes(&mut found.attributes)?;
        if self.word(self.at) == Some(Word::Asm) && found.is_named {
            found.attributes.push(Attribute::Unmodelled("asm".into()));
            self.at = self.after(self.at + 1);
            self.attributes(&mut found.attributes)?;
        }
        Ok(found)
    }

    fn declarator_level(&mut self, context: Context, found: &mut Found) -> Parsed<()> {
        self.attributes(&mut found.attributes)?;
        let mut is_pointer = false;
        while self.pointers() {
            is_pointer = true;
            self.attributes(&mut found.attributes)?;
        }
        if self.is("(") && self.opens_inner_declarator(context) {
            self.take("(");
            self.nested(|parser| parser.declarator_level(context, found))?;
            self.expect(")")?;
        } else {
            self.declared_name(context, found)?;
        }
        self.declarator_suffixes(found)?;
        found.is_derived |= is_pointer;
        Ok(())
    }

    /// Renders any `*`  with their qualifiers, and says whether there was one.
    pub(super) fn pointers(&mut self) -> bool {
        let start = self.at;
        while self.is("*") {
            let star = self.at;
            self.take("*");
            let qualifiers = self.qualifiers();
            if qualifiers.is_const || qualifiers.is_volatile {
                self.notes.pointers.insert(star, qualifiers);
            }
        }
        self.at > start
    }

    fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        loop {
            match self.word(self.at) {
                Some(Word::Const) => qualifiers.is_const = true,
                Some(Word::Volatile) => qualifiers.is_volatile = true,
                Some(Word::Ignored) => {}
                _ => return qualifiers,
            }
            self.at += 1;
        }
    }

    fn opens_inner_declarator(&self, context: Context) -> bool {
        let next = self.at + 1;
        match context {
            Context::File | Context::Block | Context::Member => true,
            _ if matches!(self.text(next), b"*" | b"(" | b"[") => true,
            _ => context == Context::Parameter && self.is_name(next) && !self.is_type_name(next),
        }
    }

    fn is_type_name(&self, token: usize) -> bool {
        self.meaning(token) == Some(Meaning::Type)
    }

    fn declared_name(&mut self, context: Context, found: &mut Found) -> Parsed<()> {
        found.anchor = self.at;
        found.is_named = context != Context::Abstract && self.is_name(self.at);
        if found.is_named {
            self.take("x");
            return if self.is("::") { Err(self.unsupported("a C++ class")) } else { Ok(()) };
        }
        let may_be_nameless = match context {
            Context::Abstract => return Ok(()),
            Context::Parameter => true,
            Context::Member => self.is(";") || self.is(":"),
            Context::File | Context::Block => self.is(";"),
        };
        self.insert("x");
        if may_be_nameless { Ok(()) } else { Err(self.malformed()) }
    }

    fn declarator_suffixes(&mut self, found: &mut Found) -> Parsed<()> {
        loop {
            if self.is("[") && !self.sees(1, "[") {
                self.array_suffix()?;
            } else if self.is("(") {
                let names = self.nested(|parser| parser.scoped(Self::parameters))?;
                if !found.is_derived {
                    found.parameters = Some(names);
                }
            } else {
                return Ok(());
            }
            found.is_derived = true;
        }
    }

    pub(super) fn array_suffix(&mut self) -> Parsed<()> {
        self.expect("[")?;
        let is_decoration = |word: Word| !matches!(word, Word::Basic) && word.is_specifier();
        while self.word(self.at).is_some_and(is_decoration) || self.is("*") && self.sees(1, "]") {
            self.at += 1;
        }
        if !self.is("]") {
            self.expression(Until::Comma)?;
        }
        self.expect("]")
    }

    /// Renders a parameter list and returns the names in it.
    pub(super) fn parameters(&mut self) -> Parsed<Vec<usize>> {
        if let Some(names) = self.old_style_names() {
            return Ok(names);
        }
        let mut names = Vec::new();
        self.take("(");
        while !self.is(")") && !self.accept("...") {
            names.extend(self.parameter()?);
            if !self.accept(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok(names)
    }

    fn old_style_names(&mut self) -> Option<Vec<usize>> {
        let (open, close) = (self.at, self.after(self.at) - 1);
        let names: Vec<usize> = (open + 1..close).step_by(2).collect();
        let is_listed = |&name: &usize| {
            let is_separated = name + 1 == close || self.text(name + 1) == b",";
            is_separated && self.is_name(name) && !self.is_type_name(name)
        };
        if !names.iter().all(is_listed) {
            return None;
        }
        let noted = names.iter().map(|&name| (self.name(name), self.place(name..name + 1)));
        self.notes.old_style.insert(open, noted.collect());
        self.out.push("( )", open, close);
        self.at = close + 1;
        Some(names)
    }

    fn parameter(&mut self) -> Parsed<Option<usize>> {
        let start = self.at;
        self.specifiers(true)?;
        if self.at == start {
            return Err(Refusal::malformed(start));
        }
        let found = self.declarator(Context::Parameter)?;
        if found.is_named {
            self.declare(found.anchor, Meaning::Local);
        }

        Ok(found.is_named.then_some(found.anchor))
    }
}
