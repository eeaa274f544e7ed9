//! Keeps the names of constant macros and enumerators, and notes where a value was relied on.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::records::is_packed;
use super::scope::Binding;
use super::types::unknown;
use super::{Origin, Typer, unwritten};
use crate::front::preprocess;
use crate::front::syntax::ast;
use crate::ir::*;

pub struct Constants {
    /// The uses that begin at a token, outer before inner.
    uses_at: FxHashMap<usize, std::ops::Range<usize>>,
    /// For each use, whether it became a `Named` node.
    is_named: Vec<bool>,
    /// The constant made for each of the unit's macros.
    ids: FxHashMap<usize, ConstantId>,
    /// The tunable macros on which each tunable constant depends.
    sources: FxHashMap<ConstantId, BTreeSet<usize>>,
    relied_on: BTreeSet<usize>,
}

#[derive(Clone, Copy)]
pub struct Enumerator {
    constant: ConstantId,
    value: i128,
    ty: IntType,
}

impl Constants {
    pub fn new(unit: &preprocess::Unit) -> Self {
        let mut uses_at = FxHashMap::default();
        for (index, one) in unit.constant_uses.iter().enumerate() {
            uses_at.entry(one.tokens.start).or_insert(index..index).end = index + 1;
        }
        Constants {
            uses_at,
            is_named: vec![false; unit.constant_uses.len()],
            ids: FxHashMap::default(),
            sources: FxHashMap::default(),
            relied_on: BTreeSet::new(),
        }
    }
}

impl Typer<'_, '_> {
    /// Wraps an expression in the names of the macros that expand to exactly its tokens.
    pub(super) fn named(&mut self, mut expr: Expr, place: ast::Place) -> Expr {
        let Some(candidates) = self.unit.constants.uses_at.get(&(place.first as usize)) else {
            return expr;
        };
        let uses = &self.unit.tree.unit.constant_uses;
        for index in candidates.clone().rev().filter(|&it| uses[it].tokens == place.tokens()) {
            if self.origin == Origin::Unit && is_constant(&expr) {
                self.unit.constants.is_named[index] = true;
                let (constant, ty) = (self.macro_constant(uses[index].constant), expr.ty.clone());
                expr = self.node(ExprKind::Named(constant, Box::new(expr)), ty, self.extent(place));
            }
        }
        expr
    }

    fn macro_constant(&mut self, index: usize) -> ConstantId {
        if let Some(&known) = self.unit.constants.ids.get(&index) {
            return known;
        }
        let preprocess::ConstantMacro { ref name, definition, is_system, tunable, lasts } =
            self.unit.tree.unit.constants[index];
        let (name, unit) = (name.clone(), self.unit.id);
        let constant = Constant { name, unit, definition, is_system, tunable, lasts };
        let id = self.new_constant(constant, tunable.then_some(index).into_iter().collect());
        self.unit.constants.ids.insert(index, id);
        id
    }

    pub(super) fn new_constant(
        &mut self,
        constant: Constant,
        sources: BTreeSet<usize>,
    ) -> ConstantId {
        let id = ConstantId(self.program().constants.len() as u32);
        self.shared.program.constants.push(constant);
        self.unit.constants.sources.insert(id, sources);
        id
    }

    /// The value of an integer constant that will be used as a plain number.
    pub(super) fn required_int(&mut self, written: &ast::Expr) -> Option<i128> {
        let expr = self.value(written);
        self.rely_on(&expr);
        self.program().constant_int(&expr)
    }

    pub(super) fn rely_on(&mut self, expr: &Expr) {
        let sources = self.tunable_sources(&named_in(expr));
        self.unit.constants.relied_on.extend(sources);
    }

    pub(super) fn rely_on_type(&mut self, ty: &Type) {
        let mut named = Vec::new();
        named_in_type(ty, &mut named);
        let sources = self.tunable_sources(&named);
        self.unit.constants.relied_on.extend(sources);
    }

    fn tunable_sources(&self, constants: &[ConstantId]) -> BTreeSet<usize> {
        let sources = constants.iter().filter_map(|it| self.unit.constants.sources.get(it));
        sources.flatten().copied().collect()
    }

    /// Adds an assumption for each tunable macro whose present value is part of the program.
    pub(super) fn guard_relied_constants(&mut self) {
        let (unit, constants) = (&self.unit.tree.unit, &self.unit.constants);
        let uses = unit.constant_uses.iter().zip(&constants.is_named);
        let unnamed = uses.filter(|(_, is_named)| !**is_named).map(|(one, _)| one.constant);
        let relied_on: BTreeSet<usize> = unnamed.chain(constants.relied_on.clone()).collect();
        let tunable = relied_on.into_iter().filter(|&it| unit.constants[it].tunable);
        let assumptions = tunable.filter_map(|index| assumption_for(unit, index));
        self.own_unit().closing_assumptions.extend(assumptions);
    }

    pub(super) fn enum_type(&mut self, enumeration: &ast::Enum) -> Type {
        let underlying = enumeration.underlying.as_ref().map(|it| self.base_type(it, false).ty);
        let Some(enumerators) = &enumeration.enumerators else {
            let tag = enumeration.tag.as_deref().unwrap_or_default();
            let known = self.unit.scopes.iter().rev().find_map(|scope| scope.tags.get(tag));
            return known.cloned().or(underlying).unwrap_or_else(|| unknown(tag));
        };
        let values = self.enumerators(enumerators, underlying.as_ref());
        self.own_unit().has_enums |= underlying.is_none();
        let is_packed = is_packed(&enumeration.attributes) || self.semantics().short_enums;
        let natural = values.map(|values| Type::Int(fitting_type(&values, is_packed, false)));
        let ty = underlying.or(natural).unwrap_or_else(|| unknown("enum"));
        if let Some(tag) = &enumeration.tag {
            self.bind_tag(tag, ty.clone());
        }
        ty
    }

    /// Declares enumerators, and returns their values if all are known.
    fn enumerators(
        &mut self,
        list: &[ast::Declarator],
        underlying: Option<&Type>,
    ) -> Option<Vec<i128>> {
        let (mut next, mut sources, mut values) = (Some(0), BTreeSet::new(), Vec::new());
        for enumerator in list {
            if let Some(ast::Initializer::Expr(written)) = &enumerator.init {
                let value = self.value(written);
                next = self.program().constant_int(&value);
                sources = self.tunable_sources(&named_in(&value));
            }
            let name = enumerator.name.clone().unwrap_or_default();
            let binding = next.map_or(Binding::Unknown, |value| {
                let constant = self.enumerator_constant(&name, enumerator.name_place, &sources);
                let ty = match underlying {
                    Some(&Type::Int(fixed)) => fixed,
                    _ => fitting_type(&[value], false, true),
                };
                Binding::Enumerator(Enumerator { constant, value, ty })
            });
            self.bind(&name, binding);
            values.push(next);
            next = next.map(|value| value + 1);
        }
        values.into_iter().collect()
    }

    fn enumerator_constant(
        &mut self,
        name: &Name,
        place: ast::Place,
        sources: &BTreeSet<usize>,
    ) -> ConstantId {
        let lasts = self.at_file_scope();
        if !lasts {
            // Generated code cannot name it, so it cannot follow its macros.
            self.unit.constants.relied_on.extend(sources);
        }
        let constant = Constant {
            name: name.clone(),
            unit: self.unit.id,
            definition: Some(self.span(place)),
            is_system: false,
            tunable: lasts && !sources.is_empty(),
            lasts,
        };
        self.new_constant(constant, sources.clone())
    }

    pub(super) fn enumerator(&mut self, enumerator: Enumerator, extent: Extent) -> Expr {
        let ty = Type::Int(enumerator.ty);
        let value = self.node(ExprKind::Int(enumerator.value), ty.clone(), unwritten(extent.span));
        self.node(ExprKind::Named(enumerator.constant, Box::new(value)), ty, extent)
    }
}

/// The named constants on which an expression's value depends.
pub fn named_in(expr: &Expr) -> Vec<ConstantId> {
    let mut named = Vec::new();
    Node::Expr(expr).each_expr(|part| match &part.kind {
        ExprKind::Named(constant, _) => named.push(*constant),
        ExprKind::SizeOf(ty) => named_in_type(ty, &mut named),
        _ => {}
    });
    named
}

fn named_in_type(ty: &Type, named: &mut Vec<ConstantId>) {
    if let Type::Array(element, length) = ty {
        if let Length::Fixed { spelled: Some(spelled), .. } = length {
            named.extend(named_in(spelled));
        }
        named_in_type(element, named);
    }
}

fn is_constant(expr: &Expr) -> bool {
    !Node::Expr(expr).any_expr(|part| {
        matches!(part.kind, ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Opaque(..))
    })
}

/// That a macro has its present value after the unit's last line, as a tunable one has throughout.
fn assumption_for(unit: &preprocess::Unit, index: usize) -> Option<Assumption> {
    let found = unit.constant_uses.iter().find(|one| one.constant == index)?;
    let words =
        unit.tokens[found.tokens.clone()].iter().map(|it| String::from_utf8_lossy(&it.text));
    let state = MacroState::Evaluates(words.format(" ").to_string().into());
    Some(Assumption { name: unit.constants[index].name.clone(), state })
}

/// The type that GCC gives an enumeration with these values.
fn fitting_type(values: &[i128], is_packed: bool, prefers_signed: bool) -> IntType {
    let sizes: &[u8] = if is_packed { &[1, 2, 4, 8] } else { &[4, 8] };
    let signs = if prefers_signed { [true, false] } else { [false, true] };
    let mut types = sizes.iter().flat_map(|&bytes| signs.map(|signed| IntType { bytes, signed }));
    types.find(|ty| values.iter().all(|&value| ty.wrap(value) == value)).unwrap_or(IntType::LONG)
}
