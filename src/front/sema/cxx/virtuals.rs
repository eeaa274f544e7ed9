//! A virtual call goes to a function that picks among all the overrides in the program.

use itertools::Itertools;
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
    /// By the same symbol.
    overrides: FxHashMap<String, Vec<Override>>,
}

#[derive(Clone, Copy)]
struct Override {
    function: FunctionId,
    class: RecordId,
    /// Where in its object the named class lies.
    offset: Option<u64>,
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
        let (record, mut pending) = (self.record_for(class), vec![written]);
        let own = Type::Record(record);
        while let Some(overridden) = pending.pop() {
            pending.extend(overridden.overridden());
            self.unit.cxx.exposed.extend(self.is_library(overridden).then_some(id));
            let base = overridden.parent().map(|it| self.type_for(it.ty()));
            let (offset, key) =
                (base.and_then(|it| self.base_offset(&own, &it)), self.virtual_key(overridden));
            self.shared.cxx.virtuals.overrides.entry(key).or_default().push(Override {
                function: id,
                class: record,
                offset,
            });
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
        let loads_code = program.functions.iter().any(|it| it.name.starts_with("dlopen"));
        !program.executables.is_empty() && !loads_code && !symbols.functions.iter().any(is_missing)
    }

    fn dispatch(
        &mut self,
        id: FunctionId,
        label: &str,
        overrides: &[Override],
        is_closed: bool,
    ) -> Definition {
        let (params, span) = (self.forwarded_parameters(id, "object"), self.nearest_span());
        let result = self.program()[id].signature.result.clone();
        // Each unit has its own copy of a function that is defined in its class.
        let distinct = overrides.iter().copied().unique_by(|it| it.class).collect_vec();
        let is_one_program = is_closed && self.program().executables.len() == 1;
        let tests = is_one_program.then(|| self.class_tests(params[0], &distinct)).flatten();
        let (overrides, is_only) = if is_one_program {
            (&distinct[..], distinct.len() == 1)
        } else {
            (overrides, is_closed && overrides.len() == 1)
        };
        let mut stmts = Vec::new();
        for (at, target) in overrides.iter().enumerate() {
            let test = match &tests {
                _ if is_only => None,
                Some(tests) => Some(tests[at].clone()),
                None => Some(self.any_number(&format!("virtual {label}"), span)),
            };
            let call = self.call_of_override(target, &params, &result);
            let taken = self.returning(call, &result);
            stmts.push(self.only_if(test, taken));
        }
        if !is_closed || overrides.is_empty() {
            let opaque = Opaque::new(format!("the overrides of `{label}` outside the input"), true);
            let kind = ExprKind::Opaque(Box::new(opaque), self.values_of(&params, span));
            let call = self.node(kind, result.clone(), unwritten(span));
            stmts.push(self.returning(call, &result));
        } else if !is_only {
            // Only code that is loaded at run time could bring another class.
            let text =
                self.string(b"the object is of a class that was converted".into(), unwritten(span));
            let args = vec![self.integer(0, span), text];
            let (stop, zero) =
                (self.library_call("__omp2gpu_assert", args, span), self.zero(&result, span));
            stmts.extend([
                self.implied_stmt(StmtKind::Expr(stop), span),
                self.returning(zero, &result),
            ]);
        }
        self.definition_of(params, stmts, span)
    }

    fn call_of_override(&mut self, target: &Override, params: &[VarId], result: &Type) -> Expr {
        let span = self.nearest_span();
        let mut args = self.values_of(params, span);
        let object = args.remove(0);
        let object = match target.offset {
            Some(offset) => self.displaced(object, -i128::from(offset)),
            None => self.unknown_use("where this base lies", vec![object], Type::Void.pointer_to()),
        };
        args.insert(0, object);
        let call = self.direct_call(target.function, args, span);
        match call.ty.element().zip(result.element()).map(|(own, base)| self.base_offset(own, base))
        {
            None | Some(Some(0)) => call,
            Some(_) => {
                self.unknown_use("where the base of this result lies", vec![call], result.clone())
            }
        }
    }

    /// For each override, whether the object is of a class in which that is the last.
    fn class_tests(&mut self, object: VarId, overrides: &[Override]) -> Option<Vec<Expr>> {
        let (implied, classes) =
            (unwritten(self.nearest_span()), self.shared.cxx.classes.all.clone());
        let &Type::Record(named) = self.program()[object].ty.element()? else { return None };
        let mut tests: Vec<Option<Expr>> = vec![None; overrides.len()];
        for class in &classes {
            // Each class comes before its bases.
            let parts = class.parts.as_ref()?;
            let Some(&(_, offset)) = parts.iter().filter(|it| it.0 == named).at_most_one().ok()?
            else {
                continue;
            };
            let overrides_in =
                |part: &(RecordId, u64)| overrides.iter().position(|it| it.class == part.0);
            let Some(last) = parts.iter().find_map(overrides_in) else { continue };
            let pointer = self.var_expr(object, implied);
            let whole = self.deref(pointer, implied);
            let (own, table) = (self.vtable_pointer(whole)?, self.vtable(class, offset)?);
            let is_it = self.binary(BinaryOp::Eq, own, table, implied);
            tests[last] =
                Some(tests[last].take().into_iter().fold(is_it, |is_it, others| {
                    self.binary(BinaryOp::Or, others, is_it, implied)
                }));
        }
        tests.into_iter().collect()
    }
}
