//! Lowers expressions. An lvalue becomes a place, or an operator whose result C++ makes one.

use super::build::is_lvalue;
use super::convert::spelled_out;
use super::objects::is_construction;
use super::shape::Part;
use super::variables::Local;
use crate::front::sema::expr::{binary_op, is_place};
use crate::front::sema::scope::Binding;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind, TypeKind, Value};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    pub(super) fn lowered(&mut self, written: Cursor<'t>) -> Expr {
        let (kind, extent) = (written.kind(), self.extent_of(written));
        let Some(expr) = self.expression_of(written, extent) else {
            return self.unknown_expression("this expression", written);
        };
        if kind == Kind::Implicit
            || kind == Kind::List
            || kind == Kind::Call && is_construction(written)
        {
            return expr;
        }
        // The text of an implicit conversion is that of its object, and not of its result.
        if is_implied_conversion(written) {
            return Expr { extent: unwritten(extent.span), ..expr };
        }
        let expr = Expr { extent, ..expr };
        let may_be_macro = !matches!(kind, Kind::Name | Kind::Member | Kind::Call)
            && !self.unit.cxx.frame.is_constexpr;
        match self.place_of(written).filter(|_| may_be_macro) {
            Some(place) => self.named(expr, place),
            None => expr,
        }
    }

    /// An expression whose value is not used.
    pub(super) fn discarded(&mut self, written: Cursor<'t>) -> Expr {
        if let Some(whole) = self.error_message(written).or_else(|| self.assignment_to_tie(written))
        {
            return whole;
        }
        let mut expr = self.lowered(written);
        // The reference that a call returns is not read.
        loop {
            expr = match expr.kind {
                ExprKind::Deref(pointer) if written.bare().kind() == Kind::Call => {
                    Expr { extent: expr.extent, ..self.convert(*pointer, &Type::Void) }
                }
                ExprKind::Cast { value, written: false }
                    if expr.ty == Type::Void && value.written_place().is_some() =>
                {
                    Expr { extent: expr.extent, ..*value }
                }
                _ => return expr,
            };
        }
    }

    fn expression_of(&mut self, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        let (operands, span) = (written.operands(), extent.span);
        let special = match written.kind() {
            Kind::Call => {
                self.comparison_of_ties(written).or_else(|| self.extremum_of_list(written))
            }
            _ => self.wide_expression(written, &operands),
        };
        if special.is_some() {
            return special;
        }
        Some(match (written.kind(), &operands[..]) {
            (Kind::Implicit, _) => self.implicit(written, &operands, extent)?,
            (Kind::Parentheses, &[inner]) => self.lowered(inner),
            // A template's parameter, which holds its argument.
            (Kind::Name, &[value])
                if written.referenced().is_none_or(|it| it.kind() == Kind::TemplateParameter) =>
            {
                self.sealed(|typer| typer.lowered(value))
            }
            (Kind::Name, _) => self.name_expression(written, extent)?,
            (Kind::Member, _) => self.member_expression(written, extent)?,
            (Kind::Call, _) => self.cxx_call(written, &operands, span)?,
            (Kind::Number, _) => self.number_literal(written, extent)?,
            (Kind::Character | Kind::Constant, _) => self.folded(written, extent)?,
            (Kind::SizeOf, _) => {
                self.note_measured(written, span);
                self.folded(written, extent)?
            }
            (Kind::String, _) => self.string_literal(written, extent)?,
            (Kind::Null, _) => {
                let ty = self.type_for(written.ty());
                self.zero(&ty, span)
            }
            (Kind::This, _) => self.unit.cxx.frame.this.map(|this| self.var_expr(this, extent))?,
            (Kind::Unary, &[operand]) => self.cxx_unary(written.operator(), operand, extent)?,
            (Kind::Binary, &[left, right]) => {
                self.cxx_binary(written.operator(), left, right, extent)?
            }
            (Kind::Subscript, &[base, index]) => {
                let (base, index) = (self.lowered_value(base), self.lowered_value(index));
                let base = self.with_lasting_array(base);
                self.index_of(base, index, extent)
            }
            (Kind::Conditional, &[test, then, otherwise]) => {
                self.cxx_conditional([test, then, otherwise], extent)
            }
            (Kind::Cast | Kind::Reinterpretation, &[.., operand]) => {
                self.cxx_cast(written, operand, extent)
            }
            (Kind::List, _) | (Kind::CompoundLiteral, [.., _]) => {
                let list = if written.kind() == Kind::List { written } else { *operands.last()? };
                (written.ty().kind() != TypeKind::Void).then_some(())?;
                let (init, ty) = (self.initial(written.ty(), list), self.type_for(written.ty()));
                self.value_from(init, ty, span)
            }
            (Kind::StatementValue, _) => {
                let block = written.children().pop()?;
                let declared =
                    block.children().into_iter().filter(|it| it.kind() == Kind::Declarations);
                declared
                    .flat_map(Cursor::children)
                    .all(|it| !self.has_ending(it.ty()))
                    .then_some(())?;
                let body = self.bare_cxx_statement(block);
                self.block_expr(body, extent)
            }
            (Kind::New, _) => self.new_expression(written)?,
            (Kind::Delete, &[operand]) => self.delete_expression(operand),
            (Kind::Lambda, _) => self.lambda(written)?,
            _ => return None,
        })
    }

    pub(super) fn lowered_value(&mut self, written: Cursor<'t>) -> Expr {
        let expr = self.lowered(written);
        self.decay(expr)
    }

    /// A node of which the C interface does not tell the kind.
    fn implicit(
        &mut self,
        written: Cursor<'t>,
        operands: &[Cursor<'t>],
        extent: Extent,
    ) -> Option<Expr> {
        let ty = written.ty();
        let Some(operand) = written.implied_operand() else {
            if let Some(atomic) = self.atomic_expression(written, operands, extent) {
                return Some(atomic);
            }
            // Traits, `offsetof` and `T()`. Anything else may have an effect that folding would lose.
            let is_question = operands.is_empty()
                || [&b"noexcept"[..], b"__builtin_offsetof"]
                    .iter()
                    .any(|it| written.text()[1].starts_with(it));
            let is_cleared = operands.is_empty()
                && (written.is_unwritten() || written.text()[1].ends_with(b")"));
            let lowered = self.type_for(ty);
            return match self.folded(written, extent).filter(|_| is_question) {
                None if is_cleared && self.is_trivial(ty, super::special::Special::Default) => {
                    Some(self.zero(&lowered, extent.span))
                }
                None if operands.len() == 1 && operands[0].kind() == Kind::String => {
                    Some(self.lowered(operands[0]))
                }
                // C++20 reads `a != b` as `!(a == b)`.
                None if operands.len() == 1
                    && operands[0].kind() == Kind::Unary
                    && operands[0].operator() == "!"
                    && !is_question =>
                {
                    Some(self.inequality(operands[0], extent))
                }
                folded => folded,
            };
        };
        // The library writes its constants with more digits than it then keeps.
        let is_precise =
            operand.ty().kind() == TypeKind::LongDouble && operand.bare().kind() == Kind::Number;
        if is_precise
            && self.in_library()
            && let Some(constant) = self.folded(written, extent)
        {
            return Some(constant);
        }
        let value = self.lowered(operand);
        Some(match ty.kind() {
            TypeKind::Array | TypeKind::Function => value,
            TypeKind::Class if value.ty.is_array() => {
                let (count, list) = (self.length_of(&value), self.type_for(ty));
                let first = self.decay(value);
                self.compound(vec![first, count], list, extent.span)
            }
            // A function of the compiler's has no type of its own.
            TypeKind::Other if ty.is_like(operand.ty()) => value,
            // C would not promote an enumeration's unsigned type to `int` by itself.
            _ if operand.ty().kind() == TypeKind::Enum => spelled_out(self.converted(value, ty)),
            _ => self.converted(value, ty),
        })
    }

    fn inequality(&mut self, negation: Cursor<'t>, extent: Extent) -> Expr {
        let lowered = self.lowered(negation);
        if let ExprKind::Unary(UnaryOp::Not, test) = &lowered.kind
            && let ExprKind::Binary(BinaryOp::Eq, left, right) = &test.kind
        {
            return self.node(
                ExprKind::Binary(BinaryOp::Ne, left.clone(), right.clone()),
                Type::Bool,
                extent,
            );
        }
        Expr { extent, ..lowered }
    }

    /// The value that clang finds for an arithmetic expression.
    pub(super) fn folded(&mut self, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        let ty = self.type_for(written.ty());
        let (value, digits) = match (written.value()?, &ty) {
            (Value::Int(value), Type::Bool | Type::Int(_)) => {
                return Some(self.node(ExprKind::Int(value), ty, extent));
            }
            // clang gives a `double`, in which a large `long double` is infinite.
            (Value::Float(value), Type::Float(width))
                if value.is_nan() || value.is_infinite() && *width != FloatType::LongDouble =>
            {
                let (name, args) = match value.is_nan() {
                    true => {
                        ("__builtin_nan", vec![self.string(Vec::new(), unwritten(extent.span))])
                    }
                    false => ("__builtin_inf", Vec::new()),
                };
                let call = self.library_call(name, args, extent.span);
                (value, self.convert(call, &ty))
            }
            (Value::Float(value), Type::Float(width @ (FloatType::Float | FloatType::Double))) => {
                let digits = if *width == FloatType::Float {
                    format!("{:?}", value.abs() as f32)
                } else {
                    format!("{:?}", value.abs())
                };
                (
                    value,
                    self.node(
                        ExprKind::Float { value: value.abs(), digits: digits.into() },
                        ty.clone(),
                        unwritten(extent.span),
                    ),
                )
            }
            _ => return None,
        };
        Some(match value.is_sign_negative() {
            true => self.node(ExprKind::Unary(UnaryOp::Negate, Box::new(digits)), ty, extent),
            false => Expr { extent, ..digits },
        })
    }

    /// A number keeps its spelling, where it has one.
    fn number_literal(&mut self, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        match written.text()[1] {
            text @ [b'0'..=b'9' | b'.', ..]
                if written.ty().size() != Some(4) || written.ty().kind() == TypeKind::Float =>
            {
                let number = self.number(text, extent);
                Some(number)
                    .filter(|it| matches!(it.kind, ExprKind::Float { .. }))
                    .or_else(|| self.folded(written, extent))
            }
            _ => self.folded(written, extent),
        }
    }

    fn string_literal(&mut self, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        // clang spells it as one literal with plain escapes.
        let literal = self.strings(&[written.name().as_bytes().into()], extent);
        Some(literal).filter(|it| matches!(it.kind, ExprKind::String(_)))
    }

    fn note_measured(&mut self, size: Cursor<'t>, at: crate::source::Span) {
        let mut vars = Vec::new();
        size.walk(|part, _| {
            let locals = &self.unit.cxx.frame.locals;
            if let Some(&Local::Var(var)) =
                part.referenced().and_then(|it| locals.get(&it.canonical()))
            {
                vars.push((at, self.program()[var].span));
            }
            true
        });
        self.own_unit().measured.extend(vars);
    }

    fn name_expression(&mut self, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        let named = written.referenced()?;
        if named.kind() == Kind::Enumerator {
            return self.cxx_enumerator(written, named, extent);
        }
        if named.is_function() {
            return self.function_address(named, extent);
        }
        let is_constant = named.ty().is_const() && !named.ty().is_volatile();
        let var = match self.unit.cxx.frame.locals.get(&named.canonical()) {
            Some(&Local::Var(var)) => var,
            Some(Local::Dissolved(_)) => return None,
            None if !named.has_static_storage() => {
                return self.folded(written, extent).filter(|_| is_constant);
            }
            None => {
                let has_arguments = written.text()[1].trim_ascii_end().ends_with(b">");
                let is_plain = !self.is_library(named)
                    && !has_arguments
                    && named.pattern().is_none()
                    && named.parents().all(|it| !it.is_class() && !it.is_function());
                if let Some(value) =
                    (is_constant && !is_plain).then(|| self.folded(written, extent)).flatten()
                {
                    return Some(value);
                }
                if self.is_library(named) && !self.is_system_object(named) {
                    let ty = self.type_for(named.ty());
                    return self.is_empty_class(named.ty()).then(|| self.zero(&ty, extent.span));
                }
                // A launcher could not name the instance of a variable template.
                self.visible_static(written, named).filter(|_| !has_arguments)?
            }
        };
        let tokens = self.parsed().tokens(written).filter(|it| it.0.is_none());
        self.unit.cxx.variable_tokens.extend(tokens.map(|it| it.1.end - 1));
        Some(self.variable(var, extent))
    }

    /// Inserted text uses the variable's name, which C++ may have hidden here.
    fn visible_static(&mut self, written: Cursor<'t>, named: Cursor<'t>) -> Option<VarId> {
        let var = self.static_for(named);
        let Var { name, unit, is_system, .. } = &self.program()[var];
        let is_in_cxx = unit.is_none_or(|it| {
            self.program()
                .units
                .get(it.0 as usize)
                .is_none_or(|it| it.language != crate::source::Language::C)
        });
        if written.text()[1].starts_with(b"::") && !name.contains(':') && !is_system && is_in_cxx {
            self.var_mut(var).name = format!("::{name}").into();
        }
        let hiding =
            self.unit.scopes.iter().rev().find_map(|it| it.names.get(&self.program()[var].name));
        hiding.is_none_or(|it| matches!(it, Binding::Var(same) if *same == var)).then_some(var)
    }

    /// Only a global one is sure to go by its plain name.
    fn cxx_enumerator(
        &mut self,
        written: Cursor<'t>,
        named: Cursor<'t>,
        extent: Extent,
    ) -> Option<Expr> {
        let is_global = named.parents().count() == 2
            && !self.is_library(named)
            && written.text()[1] == named.name().as_bytes();
        let is_scoped = named.parent()?.text()[1]
            .split(|it| *it == b' ')
            .nth(1)
            .is_some_and(|it| matches!(it, b"class" | b"struct"));
        if !is_global || is_scoped {
            return self.folded(written, extent);
        }
        let value = self.folded(written, unwritten(extent.span))?;
        let (unit, definition) = (self.unit.id, Some(self.name_span(named)));
        let id = self.unit.cxx.enumerators.get(&named).copied().unwrap_or_else(|| {
            let constant = Constant {
                name: named.name().into(),
                unit,
                definition,
                is_system: false,
                tunable: false,
                lasts: true,
            };
            self.new_constant(constant, Default::default())
        });
        self.unit.cxx.enumerators.insert(named, id);
        let ty = value.ty.clone();
        Some(self.node(ExprKind::Named(id, Box::new(value)), ty, extent))
    }

    fn member_expression(&mut self, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        let member = written.referenced()?;
        if member.kind() != Kind::Field {
            let (unused, value) =
                (self.unused_object(written), self.name_expression(written, extent)?);
            return Some(self.after_effects_of(unused, value));
        }
        let object = self.object_of(written);
        Some(self.member_value(object, member))
    }

    /// What stands before `.`, or what the pointer before `->` leads to.
    pub(super) fn object_of(&mut self, member: Cursor<'t>) -> Expr {
        let span = self.span_of(member);
        let Some(base) = member.operands().into_iter().find(is_object) else {
            return self.this_object(span);
        };
        let object = self.lowered(base);
        if base.ty().class().is_some() {
            return if is_lvalue(&object) { self.as_place(object) } else { object };
        }
        let (implied, pointer) = (unwritten(object.span()), self.decay(object));
        self.deref(pointer, implied)
    }

    /// A data member of an object or of one of its bases. For a reference, the pointer that it is.
    pub(super) fn data_member(&mut self, object: Expr, member: Cursor<'t>) -> Expr {
        let class = member
            .parent()
            .map(Cursor::ty)
            .filter(|&it| self.model(it).is_none_or(|it| it == super::library::Model::Array));
        let Some((class, offset)) = class.zip(member.field_offset()) else {
            let (address, ty) = (self.reference_to(object), self.type_for(member.ty()));
            let unknown = self.unknown_use(
                &format!("the member `{}`", member.name()),
                vec![address],
                ty.clone().pointer_to(),
            );
            return self.target_as(unknown, ty);
        };
        let object = self.as_class(object, class);
        self.part_of(object, &Part { ty: member.ty(), offset, member: Some(member) })
    }

    pub(super) fn member_value(&mut self, object: Expr, member: Cursor<'t>) -> Expr {
        let (implied, held) = (unwritten(object.span()), self.data_member(object, member));
        if member.ty().is_reference() { self.deref(held, implied) } else { held }
    }

    fn cxx_unary(&mut self, symbol: &str, written: Cursor<'t>, extent: Extent) -> Option<Expr> {
        if symbol == "&"
            && written.referenced().is_some_and(|it| {
                written.kind() == Kind::Name && (it.kind() == Kind::Field || it.has_object())
            })
        {
            return None;
        }
        let operand = if symbol == "!" { self.test(written) } else { self.lowered(written) };
        Some(match symbol {
            "extension" => operand,
            "&" if is_place(&operand) => self.address_of(operand, extent),
            "&" => self.reference_to(operand),
            "++" | "--" | "x++" | "x--" => {
                let target = self.as_place(operand);
                self.stepped(
                    target,
                    if symbol.ends_with('+') { 1 } else { -1 },
                    symbol.starts_with('x'),
                    extent,
                )
            }
            "*" | "+" | "-" | "~" | "!" => {
                let operand = self.decay(operand);
                let result = self.unary(symbol, operand, extent);
                if symbol == "+" { self.as_value(result) } else { result }
            }
            _ => self.unknown_use(
                &format!("`__{symbol}__`"),
                vec![operand],
                crate::front::sema::types::unknown("?"),
            ),
        })
    }

    fn cxx_binary(
        &mut self,
        symbol: &str,
        left: Cursor<'t>,
        right: Cursor<'t>,
        extent: Extent,
    ) -> Option<Expr> {
        Some(match symbol {
            "" | ".*" | "->*" | "<=>" => return None,
            "," => {
                let (first, last) = (self.discarded(left), self.lowered(right));
                self.sequence(first, last)
            }
            "&&" | "||" => {
                let (left, right) = (self.test(left), self.test(right));
                self.binary(binary_op(symbol), left, right, extent)
            }
            _ if symbol.ends_with('=') && !binary_op(symbol).is_comparison() => {
                let (target, value) = (self.lowered(left), self.lowered_value(right));
                let target = self.as_place(target);
                self.assign(symbol, target, value, extent)
            }
            _ => {
                let (left, right) = (self.lowered_value(left), self.lowered_value(right));
                self.binary(binary_op(symbol), left, right, extent)
            }
        })
    }

    fn cxx_conditional(&mut self, written: [Cursor<'t>; 3], extent: Extent) -> Expr {
        let test = self.test(written[0]);
        // The C library's `assert`, as it stands in the code of other libraries.
        if written[2].bare().kind() == Kind::Call
            && written[2].bare().name().ends_with("assert_fail")
        {
            let text = written[2].bare().arguments().first().map(|&it| self.lowered(it));
            return self.library_call(
                "__omp2gpu_assert",
                [test].into_iter().chain(text).collect(),
                extent.span,
            );
        }
        let [then, otherwise] = [written[1], written[2]].map(|it| self.lowered(it));
        if then.ty.is_array() && then.ty == otherwise.ty {
            let ty = then.ty.clone();
            let [then, otherwise] = [then, otherwise].map(|it| self.decay(it));
            let first = self.choice(test, then, otherwise, extent);
            return if matches!(ty.element(), Some(Type::Int(IntType { bytes: 1, .. }))) {
                first
            } else {
                self.target_as(first, ty)
            };
        }
        // An arm that throws has no type.
        let thrown = [&then, &otherwise]
            .iter()
            .position(|it| it.ty == Type::Void && matches!(it.kind, ExprKind::Opaque(..)));
        let (then, otherwise) = match thrown {
            Some(0) => (Expr { ty: otherwise.ty.clone(), ..then }, otherwise),
            Some(_) => (then.clone(), Expr { ty: then.ty, ..otherwise }),
            None => (then, otherwise),
        };
        self.choice(test, then, otherwise, extent)
    }
}

/// Whether it may stand before `.` or `->`.
pub(super) fn is_object(operand: &Cursor) -> bool {
    let ty = operand.ty();
    ty.class().is_some() || ty.element().is_some_and(|it| it.class().is_some())
}

pub(super) fn is_implied_conversion(call: Cursor) -> bool {
    let converts = |it: Cursor| it.has_object() && it.name().starts_with("operator ");
    call.kind() == Kind::Call
        && call.referenced().is_some_and(converts)
        && !call.text()[1].windows(8).any(|it| it == b"operator")
}
