//! Lowers C++ to the form that C has.
//!
//! A reference is a pointer, a member function takes `this` first, and a constructor fills an
//! object through its address. Overloads are resolved and templates instantiated here, and the
//! library's containers become plain structs. Whatever is not certain stays opaque, and `expose`
//! lists the functions that such code may call without naming them.

mod callable;
mod capture;
mod class;
mod closed;
mod construct;
mod deduce;
mod endings;
mod expose;
mod instances;
mod lambda;
mod library;
mod marks;
mod operators;
mod overload;
mod range;
mod space;
mod specialise;
mod template;
mod vector;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use callable::CallableId;
pub use marks::Marks;
pub use space::{SpaceId, last_part};
pub use template::Argument;

use super::ir::*;
use super::types::Qualified;
use super::{Typer, unwritten};
use crate::source::Span;
use crate::syntax::ast;

/// What all units share.
#[derive(Default)]
pub struct Program {
    pub vars: FxHashMap<VarId, Qualified>,
    pub fields: FxHashMap<(RecordId, usize), Qualified>,
    /// The expressions whose qualifiers do not follow from their operands.
    pub nodes: FxHashMap<NodeId, Qualified>,
    /// By qualified name, parameters and defining unit.
    functions: FxHashMap<(String, Option<UnitId>), FunctionId>,
    /// The static variables of inline functions.
    pub statics: FxHashMap<(Span, Name, Name), VarId>,
    classes: FxHashMap<RecordId, class::Traits>,
    library: FxHashMap<String, RecordId>,
    /// The template and arguments of each instance of a class template.
    instances: FxHashMap<RecordId, (Name, Vec<Argument>)>,
    /// The instances for which each body in a template was typed.
    typed_for: FxHashMap<Span, Vec<instances::Typed>>,
    /// With the lambda's place, if a tag can be put around it.
    closures: FxHashMap<RecordId, Option<Span>>,
    /// Templates whose instances are not all known or cannot be told apart, so they take no edits.
    pub sealed: FxHashSet<Span>,
}

/// What one unit has declared, and where its typing stands.
pub struct Unit {
    spaces: Vec<space::Space>,
    pub space: SpaceId,
    /// Declarations after this token are not seen yet.
    pub position: usize,
    callables: Vec<callable::Callable>,
    /// The functions whose bodies are still to be typed.
    pending: Vec<CallableId>,
    classes: FxHashMap<RecordId, class::Class>,
    templates: Vec<template::ClassTemplate>,
    /// The members of class templates that are defined outside them.
    outside_members: Vec<Arc<ast::Template>>,
    specialisations: Vec<template::ClassTemplate>,
    instances: FxHashMap<Name, SpaceId>,
    /// The names of the hidden variables that take the place of a closure.
    dissolved: FxHashMap<RecordId, Vec<Name>>,
    /// How many instantiations or constant calls are in progress.
    depth: usize,
    /// The result type of the function in progress, unless a `return` is still to decide it.
    pub result: Option<Qualified>,
    /// No text may be put into the code in progress.
    pub is_sealed: bool,
    has_enum_operator: bool,
}

impl Default for Unit {
    fn default() -> Self {
        Unit {
            spaces: vec![space::Space::default()],
            space: SpaceId::GLOBAL,
            position: usize::MAX,
            callables: Vec::new(),
            pending: Vec::new(),
            classes: FxHashMap::default(),
            templates: Vec::new(),
            outside_members: Vec::new(),
            specialisations: Vec::new(),
            instances: FxHashMap::default(),
            dissolved: FxHashMap::default(),
            depth: 0,
            result: None,
            is_sealed: false,
            has_enum_operator: false,
        }
    }
}

impl Typer<'_, '_> {
    /// A copy with nodes of its own, if evaluating it again has no effect.
    pub(super) fn duplicate(&mut self, expr: &Expr) -> Option<Expr> {
        use ExprKind::*;
        let mut copy = |part: &Expr| self.duplicate(part).map(Box::new);
        let kind = match &expr.kind {
            Int(_) | Float { .. } | SizeOf(_) | Var(_) => expr.kind.clone(),
            Named(constant, value) => Named(*constant, copy(value)?),
            Deref(pointer) => Deref(copy(pointer)?),
            AddressOf(place) => AddressOf(copy(place)?),
            Decay(array) => Decay(copy(array)?),
            Index(base, index) => Index(copy(base)?, copy(index)?),
            &Member { ref base, record, field } => Member { base: copy(base)?, record, field },
            &Cast { ref value, written } => Cast { value: copy(value)?, written },
            Unary(op, operand) => Unary(*op, copy(operand)?),
            Binary(op, left, right) => Binary(*op, copy(left)?, copy(right)?),
            _ => return None,
        };
        let copy = self.node(kind, expr.ty.clone(), unwritten(expr.span()));
        let qualified = self.shared.cxx.nodes.get(&expr.id).cloned();
        self.shared.cxx.nodes.extend(qualified.map(|it| (copy.id, it)));
        Some(copy)
    }

    /// Another mention of a place that [`Self::pinned`] gave.
    fn again(&mut self, place: &Expr) -> Expr {
        self.duplicate(place).unwrap_or_else(|| place.clone())
    }

    /// The place in a form that may be repeated, through a hidden pointer if need be.
    fn pinned(&mut self, place: Expr, temporaries: &mut Vec<Declared>) -> Expr {
        if self.is_fixed_place(&place) {
            return place;
        }
        let (pointer, implied) = (place.ty.clone().pointer_to(), unwritten(place.span()));
        let qualified = self.qualified(&place);
        let address = self.bind_reference(place, &pointer);
        let var = self.hidden_var("object", address, Hidden::Temporary, temporaries);
        let address = self.var_expr(var, implied);
        let place = self.deref(address, implied);
        self.marked(place, qualified)
    }

    /// Whether nothing can make this expression name another place.
    fn is_fixed_place(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Var(_) => true,
            ExprKind::Member { base, .. } => self.is_fixed_place(base),
            ExprKind::Deref(pointer) => {
                pointer.as_var().is_some_and(|it| self.program()[it].is_const)
            }
            _ => false,
        }
    }

    fn field(&mut self, base: Expr, record: RecordId, field: usize) -> Expr {
        let (ty, implied) =
            (self.program()[record].fields[field].ty.clone(), unwritten(base.span()));
        self.node(ExprKind::Member { base: Box::new(base), record, field }, ty, implied)
    }

    fn store(&mut self, target: Expr, value: Expr) -> Expr {
        let (ty, implied) = (target.ty.clone(), unwritten(value.span()));
        self.node(ExprKind::Assign(Box::new(target), Box::new(value)), ty, implied)
    }

    fn sequence(&mut self, first: Expr, last: Expr) -> Expr {
        let (ty, implied) = (last.ty.clone(), unwritten(first.span()));
        self.node(ExprKind::Comma(Box::new(first), Box::new(last)), ty, implied)
    }

    fn discarded(&mut self, value: Expr) -> Expr {
        self.convert(value, &Type::Void)
    }

    fn integer(&mut self, value: i128, span: Span) -> Expr {
        self.node(ExprKind::Int(value), Type::INT, unwritten(span))
    }

    fn zero(&mut self, ty: &Type, span: Span) -> Expr {
        if ty.is_scalar() {
            let zero = self.integer(0, span);
            return self.convert(zero, ty);
        }
        self.node(ExprKind::Compound(Box::new(Init::List(Vec::new()))), ty.clone(), unwritten(span))
    }

    /// A call of one of the functions that describe the library's work.
    fn library_call(&mut self, name: &str, args: Vec<Expr>, span: Span) -> Expr {
        let call = self.system_call(name, args, unwritten(span));
        call.unwrap_or_else(|| self.unknown_name(name, unwritten(span)))
    }

    fn implied_stmt(&mut self, kind: StmtKind, span: Span) -> Stmt {
        self.stmt(kind, unwritten(span))
    }
}
