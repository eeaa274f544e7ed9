//! Lowers declarations and initialisers, without the designators that C++ lacks.

use super::{Lowered, Lowerer};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, ExprKind, IntType, Program, Type, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Decl, Expr, Init, Space, Stmt};
use crate::kernel::memory::PRIVATE_BYTES;
use crate::source::Span;

/// The most elements that are spelled out before a designated one.
const LONGEST_GAP: u64 = 1 << 16;

impl Lowerer<'_, '_> {
    /// C++ lets no jump pass an initialiser, so one that `is_jumped_over` becomes an assignment.
    pub(super) fn declarations(
        &mut self,
        vars: &[sema::Declared],
        is_jumped_over: bool,
    ) -> Lowered<Vec<Stmt>> {
        let mut lowered = Vec::new();
        for declared in vars.iter().filter(|each| self.program[each.var].storage.is_automatic()) {
            let (var, info) = (declared.var, &self.program[declared.var]);
            let member = self.union_member(declared)?;
            let mut init = declared
                .init
                .as_ref()
                .filter(|_| member.is_none())
                .map(|init| self.init(init, &info.ty, info.span))
                .transpose()?;
            if !self.is_scratch(var) {
                let (name, ty) = (self.local_name(var), self.declared_type(var)?);
                lowered.push(Stmt::Decl(Decl {
                    name,
                    ty,
                    space: Space::Private,
                    init: init.take_if(|_| !is_jumped_over),
                }));
            }
            if let Some(init) = init {
                lowered.push(self.assign_init(var, init)?);
            }
            lowered.extend(member);
        }
        Ok(lowered)
    }

    pub fn assign_init(&mut self, var: VarId, init: Init) -> Lowered<Stmt> {
        let (info, place) = (&self.program[var], self.variable(var)?);
        let (space, bytes) = (self.object_space(var), self.size_of(&info.ty, info.span)?);
        let address = |place: Expr| if info.ty.is_array() { place } else { place.address() };
        Ok(match init {
            Init::Value(value) if !info.ty.is_array() => place.set(value),
            init if is_zero(&init) => {
                Stmt::Expr(self.fill((address(place), space), Expr::int(0), bytes))
            }
            Init::List(items)
                if info.ty.element().is_some_and(Type::is_scalar) && self.is_scratch(var) =>
            {
                let clear = self.fill((place.clone(), space), Expr::int(0), bytes);
                Stmt::Block(
                    [clear]
                        .into_iter()
                        .chain(element_stores(&place, items))
                        .map(Stmt::Expr)
                        .collect(),
                )
            }
            _ if self
                .program
                .size_of(&info.ty)
                .is_none_or(|size| i128::from(size) > PRIVATE_BYTES)
                && self.is_scratch(var) =>
            {
                return Err(refuse(
                    &codes::UNSUPPORTED,
                    info.span,
                    format!("`{}` is too large to initialise in every thread", info.name),
                ));
            }
            Init::Value(_) | Init::List(_) => {
                let (name, ty) = (self.builder.temporary("initial"), self.declared_type(var)?);
                let copy = self.copy(
                    (address(place), space),
                    (address(Expr::name(&name)), Space::Private),
                    bytes,
                    None,
                );
                Stmt::Block(vec![
                    Stmt::Decl(Decl { name, ty, space: Space::Private, init: Some(init) }),
                    Stmt::Expr(copy),
                ])
            }
        })
    }

    /// C++ gives a compound literal no address, so it is stored in a variable first.
    pub(super) fn literal_address(
        &mut self,
        literal: &sema::Expr,
        init: &sema::Init,
        decays: bool,
    ) -> Lowered<Expr> {
        let (name, span) = (self.fresh_local("literal"), literal.span());
        let (ty, whole) = (self.ty(&literal.ty, Space::Global, span)?, Expr::name(&name));
        self.frame.literals.push(Stmt::declare(&name, ty, None));
        let (stores, address) = match (self.init(init, &literal.ty, span)?, literal.ty.element()) {
            (Init::List(items), Some(element)) if decays && element.is_scalar() => {
                let bytes = self.size_of(&literal.ty, span)?;
                let is_full = self.program.size_of(element).map(|each| each * items.len() as u64)
                    == self.program.size_of(&literal.ty);
                let clear = (!is_full)
                    .then(|| self.fill((whole.clone(), Space::Private), Expr::int(0), bytes));
                (clear.into_iter().chain(element_stores(&whole, items)).collect(), whole)
            }
            _ if literal.ty.is_array() => {
                return Err(refuse(
                    &codes::UNSUPPORTED,
                    span,
                    "this compound literal is not translated",
                ));
            }
            _ => (vec![whole.clone().assign(None, self.expr(literal)?)], whole.address()),
        };
        Ok(stores
            .into_iter()
            .rfold(address, |rest, store| Expr::Comma(Box::new(store), Box::new(rest))))
    }

    /// A union that starts with a later member is declared, and that member is then assigned.
    fn union_member(&mut self, declared: &sema::Declared) -> Lowered<Option<Stmt>> {
        match (&self.program[declared.var].ty, &declared.init) {
            (Type::Record(id), Some(sema::Init::List(items))) if self.program[*id].is_union => {
                let [(field @ 1.., sema::Init::Value(value))] = &items[..] else { return Ok(None) };
                let (union, name) =
                    (self.variable(declared.var)?, self.field_name(*id, *field as usize));
                let member = Expr::Member(Box::new(union), name);
                Ok(if value.ty.is_array() { None } else { Some(member.set(self.expr(value)?)) })
            }
            _ => Ok(None),
        }
    }

    pub(super) fn table(&mut self, var: VarId) -> Lowered<Expr> {
        let declared = &self.program[var];
        let ty = self.declared_type(var)?;
        let init = declared
            .init
            .as_ref()
            .map(|init| self.pinned(|this| this.init(init, &declared.ty, declared.span)))
            .transpose()?;
        if !self.builder.tables.contains_key(&var) {
            let name = self.builder.fresh(&format!("{}_table", declared.name));
            self.builder.module.tables.push(Decl {
                name: name.clone(),
                ty,
                space: Space::Constant,
                init,
            });
            self.builder.tables.insert(var, name);
        }
        Ok(Expr::name(&self.builder.tables[&var]))
    }

    pub fn init(&mut self, init: &sema::Init, ty: &Type, span: Span) -> Lowered<Init> {
        let items = match (init, ty) {
            (
                sema::Init::Value(sema::Expr { kind: ExprKind::String(bytes), .. }),
                Type::Array(..),
            ) => return Ok(text(self.program, bytes, ty)),
            (sema::Init::Value(value), _) => return Ok(Init::Value(self.expr(value)?)),
            (sema::Init::List(_), _) if !ty.is_scalar() && is_all_zero(self.program, init) => {
                return Ok(Init::List(Vec::new()));
            }
            (sema::Init::List(items), _) => items,
        };
        let is_union = matches!(ty, Type::Record(id) if self.program[*id].is_union);
        let has_flat_rows = ty.element().is_some_and(|element| self.is_flat(element));
        let mut list = Vec::new();
        for (index, item) in items {
            if (is_union && *index > 0) || has_flat_rows || *index > list.len() as u64 + LONGEST_GAP
            {
                return Err(refuse(
                    &codes::UNSUPPORTED,
                    span,
                    "this initialiser is not translated",
                ));
            }
            while (list.len() as u64) < *index {
                list.push(zero(member_type(self.program, ty, list.len())));
            }
            list.push(match (item, member_type(self.program, ty, list.len())) {
                (sema::Init::Value(value), member) if member.is_arithmetic() => {
                    Init::Value(self.typed(value)?)
                }
                (_, member) => self.init(item, member, span)?,
            });
        }
        if let Type::Record(record) = ty {
            list = self.values_of_parts(*record, list);
        }
        Ok(if ty.is_scalar() { list.pop().unwrap_or(zero(ty)) } else { Init::List(list) })
    }
}

fn element_stores(array: &Expr, items: Vec<Init>) -> Vec<Expr> {
    let store = |(at, item)| match item {
        Init::Value(value) => Some(array.clone().at(Expr::int(at)).assign(None, value)),
        Init::List(_) => None,
    };
    (0..).zip(items).filter_map(store).collect()
}

fn member_type<'t>(program: &'t Program, ty: &'t Type, index: usize) -> &'t Type {
    match ty {
        Type::Array(element, _) => element,
        Type::Record(id) => program[*id].fields.get(index).map_or(ty, |field| &field.ty),
        Type::Void
        | Type::Bool
        | Type::Int(_)
        | Type::Float(_)
        | Type::Pointer(_)
        | Type::Function(_)
        | Type::Unknown(_) => ty,
    }
}

/// C++ insists on room for a string's closing zero.
fn text(program: &Program, bytes: &[u8], ty: &Type) -> Init {
    let room = program.size_of(ty).unwrap_or(0) as usize;
    let int = if let Type::Int(int) = ty.innermost() { *int } else { IntType::INT };
    match bytes.split_last() {
        Some((0, text)) if bytes.len() <= room => Init::Value(Expr::String(text.to_vec())),
        _ => Init::List(
            bytes
                .iter()
                .take(room)
                .map(|byte| Init::Value(Expr::int(int.wrap((*byte).into()))))
                .collect(),
        ),
    }
}

fn zero(ty: &Type) -> Init {
    if ty.is_scalar() && *ty != Type::LONG_DOUBLE {
        Init::Value(Expr::int(0))
    } else {
        Init::List(Vec::new())
    }
}

fn is_all_zero(program: &Program, init: &sema::Init) -> bool {
    let is_positive_zero = |value| {
        value == sema::Number::Int(0)
            || matches!(value, sema::Number::Float(float) if float.to_bits() == 0)
    };
    let mut all = true;
    init.each_value(&mut |value| {
        all &= !program.is_tunable(value)
            && program.constant_value(value).is_some_and(is_positive_zero)
    });
    all
}

fn is_zero(init: &Init) -> bool {
    *init == Init::List(Vec::new())
}
