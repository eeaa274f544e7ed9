//! Reads C++'s classes, and what it adds to the declarations of functions.

use super::declaration::Context;
use super::{Meaning, Parsed, Parser};
use crate::syntax::ast::{Attribute, Base, Item, Name, Specifiers};
use crate::syntax::words::{self, Word};

impl Parser<'_> {
    /// Reads the members up to the closing brace. One that is not understood refuses them all.
    pub(super) fn class_members(&mut self, tag: usize, close: usize) -> Parsed<Vec<Item>> {
        let outer = self.class.replace(tag);
        self.scopes.push(Default::default());
        let members = self.nested(|parser| parser.members_until(close));
        let declared = self.scopes.pop().unwrap_or_default();
        self.class = outer;
        // Members that are defined outside the class use its types too.
        for (name, meaning) in declared.into_iter().filter(|it| it.1 == Meaning::Type) {
            self.scopes[0].entry(name).or_insert(meaning);
        }
        members
    }

    fn members_until(&mut self, close: usize) -> Parsed<Vec<Item>> {
        let mut members = Vec::new();
        while self.at < close {
            if matches!(self.text(self.at), b"public" | b"private" | b"protected") {
                self.at += 2;
            } else if self.is("friend") && self.word(self.at + 1) == Some(Word::Tag) {
                self.at = self.simple_end(self.at);
            } else if self.pass(";").is_err() && !self.skip_inert_declaration() {
                members.extend(self.cxx_item(Context::Class)?);
            }
        }
        Ok(members)
    }

    /// Renders the missing type of a constructor or destructor, and says whether one comes next.
    pub(super) fn special_specifiers(&mut self, context: Context) -> bool {
        let is_prefix =
            |&it: &usize| matches!(self.text(it), b"inline" | b"explicit" | b"constexpr");
        let first = self.at + (self.at..).take_while(is_prefix).count();
        let (owner, name) = self.qualifiers_of(first);
        let class = if context == Context::Class { self.class } else { owner };
        let is_special = class.is_some_and(|class| {
            let is_called = self.text(name + 1) == b"(" && self.text(name + 2) != b"*";
            self.text(name) == b"~" || self.text(name) == self.text(class) && is_called
        });
        if is_special && context != Context::Block {
            let attributes = (self.at..first).filter_map(|it| self.function_word(it)).collect();
            let specifiers = Specifiers { base: Base::Void, attributes, ..Specifiers::default() };
            self.notes.specifiers.insert(self.at, specifiers);
            self.insert("int");
            self.at = first;
        }
        is_special && context != Context::Block
    }

    pub(super) fn function_word(&self, token: usize) -> Option<Attribute> {
        match self.text(token) {
            b"inline" | b"constexpr" => Some(Attribute::Inline),
            b"explicit" => Some(Attribute::Explicit),
            b"friend" => Some(Attribute::Friend),
            _ => None,
        }
    }

    /// Renders a declared name that is qualified, an operator or a destructor, if one comes next.
    pub(super) fn compound_name(&mut self) -> Parsed<bool> {
        let (start, (_, last)) = (self.at, self.qualifiers_of(self.at));
        let (name, end) = match self.text(last) {
            b"operator" => self.operator_name(last)?,
            b"~" => (Name::from("~"), last + 2),
            _ if last == start => return Ok(false),
            _ if self.is_name(last) => (self.name(last), last + 1),
            _ => return Err(self.unsupported("a pointer to a member")),
        };
        let owner = (last > start).then(|| self.path(start..last - 1)).transpose()?;
        self.notes.names.insert(start, (name, owner));
        self.out.push("xx", start, end - 1);
        self.at = end;
        Ok(true)
    }

    /// Conversions, and operators that have a meaning for every class, are refused.
    fn operator_name(&self, keyword: usize) -> Parsed<(Name, usize)> {
        let symbol = self.text(keyword + 1);
        let is_listed = words::infix(symbol).or(words::prefix(symbol)).is_some()
            && !matches!(symbol, b"&" | b"," | b"&&" | b"||")
            && !symbol[0].is_ascii_alphabetic();
        if !is_listed && !matches!(symbol, b"(" | b"[") {
            return Err(self.unsupported("this overloaded operator"));
        }
        let end = self.after(keyword + 1);
        Ok((self.joined(keyword..end), end))
    }

    /// Reads what may follow a function's parameters.
    pub(super) fn function_traits(&mut self, into: &mut Vec<Attribute>) -> Parsed<()> {
        if self.pass("const").is_ok() {
            into.push(Attribute::ConstThis);
        }
        self.skip_exception_list();
        if self.pass("->").is_ok() {
            into.push(Attribute::Returns(Box::new(self.lone_type_name()?)));
        }
        if self.is("=") && (self.sees(1, "default") || self.sees(1, "delete")) {
            into.push(if self.sees(1, "delete") {
                Attribute::Deleted
            } else {
                Attribute::Defaulted
            });
            self.at += 2;
        }
        Ok(())
    }

    /// Renders a constructor's member initialisers as declarations.
    pub(super) fn member_initializers(&mut self) -> Parsed<()> {
        while self.pass(":").is_ok() || self.pass(",").is_ok() {
            if !self.is_name(self.at) || !self.sees(1, "(") && !self.sees(1, "{") {
                return Err(self.malformed());
            }
            self.take("int x");
            self.insert("=");
            self.constructor_arguments()?;
            self.append(";");
        }
        Ok(())
    }
}
