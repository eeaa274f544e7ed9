//! A virtual call goes to a function that picks among all the overrides in the program.

use rustc_hash::FxHashMap;

use super::calls::Call;
use super::functions::identifier;
use super::library::label_of;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::*;
use crate::source::Span;

#[derive(Default)]
pub struct Table {
    /// By the symbol of the function that is named: its dispatcher, that one's unit, and its label.
    dispatchers: FxHashMap<String, (FunctionId, UnitId, String)>,
    /// By the same symbol: each override, and where in its object the named class lies.
    overrides: FxHashMap<String, Vec<(FunctionId, Option<u64>)>>,
}

impl<'t> Typer<'_, 't> {
    pub(super) fn may_be_overridden(&mut self, function: Cursor<'t>, object: &Expr) -> bool {
        let is_final = |it: Cursor| it.children().iter().any(|it| it.kind() == Kind::Final);
        let class = function.parent().filter(|it| object.ty == self.type_for(it.ty()));
        let is_whole = match &object.kind {
            ExprKind::Var(_) => true,
            ExprKind::Index(array, _) => matches!(array.kind, ExprKind::Decay(_)),
            &ExprKind::Member { record, field, .. } => {
                self.program()[record].fields[field].name.is_some()
            }
            _ => false,
        };
        let is_last = |class: Cursor| {
            is_whole || super::bases::declarations(class).iter().any(|it| it.kind() == Kind::Final)
        };
        !is_final(function) && !class.is_some_and(is_last)
    }

    pub(super) fn virtual_call(
        &mut self,
        function: Cursor<'t>,
        object: Expr,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let object = function
            .parent()
            .into_iter()
            .fold(object, |object, class| self.converted(object, class.ty()));
        let call = Call { function, name: function.name(), object: Some(object), args, span };
        match function.kind() {
            Kind::Destructor => self.on_host("a destructor", Vec::new(), span),
            _ if self.is_library(function) => self.unknown_call(call),
            _ => {
                let id = self.dispatcher(function);
                self.invoke(id, call)
            }
        }
    }

    pub(super) fn dispatcher(&mut self, function: Cursor<'t>) -> FunctionId {
        let key = self.virtual_key(function);
        if let Some(known) = self.shared.cxx.virtuals.dispatchers.get(&key) {
            return known.0;
        }
        let (signature, span) = (self.signature_of(function), self.name_span(function));
        let name = format!("{}_virtual", identifier(function));
        let id = self.new_function(&name.into(), signature, Span { end: span.start, ..span });
        self.function_mut(id).is_static = true;
        self.shared.cxx.virtuals.dispatchers.insert(key, (id, self.unit.id, label_of(function)));
        id
    }

    /// Two programs in one input may each have a class of one name.
    fn virtual_key(&mut self, function: Cursor<'t>) -> String {
        let class = function.parent().map(|it| self.record_for(it));
        format!("{class:?}{}", function.symbol())
    }

    pub(super) fn note_override(&mut self, id: FunctionId, written: Cursor<'t>) {
        let Some(class) =
            written.parent().filter(|_| written.is_virtual() && written.kind() != Kind::Destructor)
        else {
            return;
        };
        let (own, mut pending) = (self.type_for(class.ty()), vec![written]);
        while let Some(overridden) = pending.pop() {
            pending.extend(overridden.overridden());
            self.unit.cxx.exposed.extend(self.is_library(overridden).then_some(id));
            let base = overridden.parent().map(|it| self.type_for(it.ty()));
            let (offset, key) =
                (base.and_then(|it| self.base_offset(&own, &it)), self.virtual_key(overridden));
            self.shared.cxx.virtuals.overrides.entry(key).or_default().push((id, offset));
        }
    }

    pub(super) fn define_dispatchers(&mut self) {
        let table = &self.shared.cxx.virtuals;
        let own = table.dispatchers.iter().filter(|it| it.1.1 == self.unit.id);
        let mut own: Vec<_> = own
            .map(|(key, it)| {
                (it.0, it.2.clone(), table.overrides.get(key).cloned().unwrap_or_default())
            })
            .collect();
        own.sort_by_key(|it| it.0);
        let is_closed = !own.is_empty() && self.is_whole_program();
        for (id, label, overrides) in own {
            let span = self.program()[id].span;
            self.in_function(id, None, span, |typer| {
                typer.dispatch(id, &label, &overrides, is_closed)
            });
        }
    }

    /// Whether no file outside the input is linked with it, where a class could be derived.
    fn is_whole_program(&self) -> bool {
        let (program, symbols) = (self.program(), &self.shared.symbols);
        let is_missing = |(key, id): (&(Name, Option<UnitId>), &FunctionId)| {
            key.0.starts_with("c:")
                && program[*id].definition.is_none()
                && !self.shared.cxx.virtuals.overrides.keys().any(|it| it.ends_with(&*key.0))
        };
        !program.executables.is_empty() && !symbols.functions.iter().any(is_missing)
    }

    fn dispatch(
        &mut self,
        id: FunctionId,
        label: &str,
        overrides: &[(FunctionId, Option<u64>)],
        is_closed: bool,
    ) -> Definition {
        let (signature, span) = (self.program()[id].signature.clone(), self.nearest_span());
        let params: Vec<VarId> = signature
            .params
            .iter()
            .flatten()
            .enumerate()
            .map(|(at, ty)| {
                let var = self.blank(
                    &if at == 0 { "object".into() } else { format!("argument{at}") },
                    ty.clone(),
                    span,
                );
                self.var_mut(var).storage = Storage::Param(id);
                var
            })
            .collect();
        let args = |typer: &mut Self| {
            params.iter().map(|&it| typer.var_expr(it, unwritten(span))).collect::<Vec<_>>()
        };
        let mut calls: Vec<Expr> = overrides
            .iter()
            .map(|&(target, offset)| {
                let (mut args, pointer) = (args(self), Type::Void.pointer_to());
                let object = args.remove(0);
                args.insert(
                    0,
                    match offset {
                        Some(offset) => self.displaced(object, -i128::from(offset)),
                        None => self.unknown_use("where this base lies", vec![object], pointer),
                    },
                );
                let call = self.direct_call(target, args, span);
                self.convert(call, &signature.result)
            })
            .collect();
        if !is_closed || calls.is_empty() {
            let opaque = Opaque::new(format!("the overrides of `{label}` outside the input"), true);
            let kind = ExprKind::Opaque(Box::new(opaque), args(self));
            calls.push(self.node(kind, signature.result.clone(), unwritten(span)));
        }
        let chosen = calls.into_iter().rev().reduce(|otherwise, then| {
            let test = self.any_number(&format!("virtual {label}"), span);
            self.choice(test, then, otherwise, unwritten(span))
        });
        let kind = match chosen {
            Some(call) if call.ty == Type::Void => StmtKind::Expr(call),
            value => StmtKind::Return(value),
        };
        let only = self.implied_stmt(kind, span);
        let body = self.implied_stmt(StmtKind::Block(vec![only]), span);
        Definition { extent: body.extent, unit: self.unit.id, params, body }
    }
}
