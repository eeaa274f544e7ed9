//! Reads what C++ adds to file scope: namespaces, `using` and templates.

use std::sync::Arc;

use super::declaration::Context;
use super::{Meaning, Parsed, Parser};
use crate::syntax::ast::{
    Base, Declaration, Expr, ExprKind, Item, StmtKind, StorageClass, Template, TemplateParameter,
    TypeName, Using,
};

impl Parser<'_> {
    /// Reads either end of a namespace, if one comes next.
    pub(super) fn namespace_bound(&mut self) -> Option<Item> {
        if self.namespace_ends.pop_if(|end| *end == self.at).is_some() {
            self.at += 1;
            return Some(Item::Leave);
        }
        let name = self.is_name(self.at + 1).then(|| self.name(self.at + 1));
        let brace = self.at + 1 + usize::from(name.is_some());
        if !self.is_cxx() || !self.is("namespace") || self.text(brace) != b"{" {
            return None;
        }
        self.namespace_ends.push(self.after(brace) - 1);
        self.at = brace + 1;
        Some(Item::Enter(name))
    }

    /// Reads a declaration of a namespace or of a class.
    pub(super) fn cxx_item(&mut self, context: Context) -> Parsed<Vec<Item>> {
        match self.text(self.at) {
            b"template" => Ok(vec![self.template(context)?]),
            b"using" if self.sees(2, "=") => Ok(vec![Item::Declaration(self.type_alias()?)]),
            b"using" | b"namespace" if context == Context::File => {
                let place = self.place(self.at..self.at + 1);
                Ok(vec![Item::Using(self.using()?, place)])
            }
            _ => self.fragment(|parser| parser.declaration(context)),
        }
    }

    pub(super) fn using_statement(&mut self) -> Parsed<()> {
        let start = self.at;
        let kind = if self.sees(2, "=") {
            StmtKind::Declaration(Box::new(self.type_alias()?))
        } else {
            StmtKind::Using(self.using()?)
        };
        self.notes.usings.insert(start, kind);
        self.out.push("int x;", start, self.at - 1);
        Ok(())
    }

    fn using(&mut self) -> Parsed<Using> {
        let (is_alias, is_directive) = (self.is("namespace"), self.sees(1, "namespace"));
        let alias = self.name(self.at + 1);
        let first = self.at + 1 + usize::from(is_directive) + 2 * usize::from(is_alias);
        self.at = self.name_end(first).ok_or_else(|| self.malformed())?;
        let target = self.joined(first..self.at);
        self.pass(";")?;
        Ok(match (is_alias, is_directive) {
            (true, _) => Using::Alias(alias, target),
            (_, true) => Using::Namespace(target),
            _ => Using::Name(target),
        })
    }

    /// Reads `using name = type;` as a typedef.
    fn type_alias(&mut self) -> Parsed<Declaration> {
        let (start, name) = (self.at, self.at + 1);
        self.at += 3;
        let TypeName { mut specifiers, mut declarator } = self.lone_type_name()?;
        self.pass(";")?;
        self.declare(name, Meaning::Type);
        specifiers.class = StorageClass::Typedef;
        (declarator.name, declarator.name_place) =
            (Some(self.name(name)), self.place(name..name + 1));
        let place = self.place(start..self.at);
        Ok(Declaration { place, specifiers, declarators: vec![declarator] })
    }

    fn template(&mut self, context: Context) -> Parsed<Item> {
        let (start, refusal) = (self.at, self.unsupported("this form of template"));
        self.scopes.push(Default::default());
        let outcome = self.template_parameters().and_then(|parameters| {
            let items = self.fragment(|parser| parser.declaration(context))?;
            Ok((parameters, items.into_iter().next().ok_or(refusal)?))
        });
        let mut declared = self.scopes.pop().unwrap_or_default();
        let (parameters, item) = outcome.map_err(|_| refusal)?;
        declared.retain(|name, _| parameters.iter().all(|it| it.name.as_bytes() != *name));
        let as_template = |it| if it == Meaning::Type { it } else { Meaning::Template };
        if let Some(scope) = self.scopes.last_mut() {
            scope.extend(declared.into_iter().map(|(name, meaning)| (name, as_template(meaning))));
        }
        let template = Template { place: self.place(start..self.at), parameters, item };
        template.name().filter(|_| is_readable(&template, context)).ok_or(refusal)?;
        Ok(Item::Template(Arc::new(template)))
    }

    fn template_parameters(&mut self) -> Parsed<Vec<TemplateParameter>> {
        self.at += 1;
        let (close, end) = self.template_end(self.at).ok_or_else(|| self.malformed())?;
        self.pass("<")?;
        let parameters = self.list_until(close, Self::template_parameter)?;
        self.at = end;
        Ok(parameters)
    }

    fn template_parameter(&mut self) -> Parsed<TemplateParameter> {
        let is_type = self.is("typename") || self.is("class");
        self.at += usize::from(is_type);
        let ty = if is_type { None } else { Some(self.lone_type_name()?) };
        if !self.is_name(self.at) {
            return Err(self.malformed());
        }
        let name = self.name(self.at);
        self.declare(self.at, if is_type { Meaning::Type } else { Meaning::Local });
        self.at += 1;
        let default = self.pass("=").ok().map(|()| self.template_argument()).transpose()?;
        Ok(TemplateParameter { name, ty, default })
    }

    pub(super) fn template_argument(&mut self) -> Parsed<Expr> {
        if self.name_end(self.at).is_some() && self.meaning_of(self.at).is_none() {
            return self.lone_operand(Self::type_argument);
        }
        self.lone_operand(Self::argument)
    }

    /// Reads entries between commas as if the tokens ended at `close`, which may be half a `>>`.
    pub(super) fn list_until<T>(
        &mut self,
        close: usize,
        read: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if self.at == close {
            return Ok(Vec::new());
        }
        let outer = std::mem::replace(&mut self.limit, close);
        let mut entries = vec![read(self)];
        while self.pass(",").is_ok() {
            entries.push(read(self));
        }
        self.limit = outer;
        if self.at == close { entries.into_iter().collect() } else { Err(self.malformed()) }
    }
}

/// A specialisation must be a whole class or function of a namespace.
fn is_readable(template: &Template, context: Context) -> bool {
    let Some(owner) = template.head().and_then(|it| it.1.owner.as_ref()) else {
        return context == Context::File || !template.is_specialisation();
    };
    let is_parameter = |(argument, parameter): (&Expr, &TemplateParameter)| match &argument.kind {
        ExprKind::Type(ty) => {
            matches!(&ty.specifiers.base, Base::Named(name) if *name == parameter.name)
                && ty.declarator.derived.is_empty()
                && !ty.specifiers.qualifiers.is_const
        }
        _ => argument.as_name() == Some(&parameter.name),
    };
    let is_general = |arguments: &Vec<Expr>| {
        arguments.len() == template.parameters.len()
            && arguments.iter().zip(&template.parameters).all(is_parameter)
    };
    !template.is_specialisation() && owner.iter().filter_map(|it| it.1.as_ref()).all(is_general)
}
