//! Turns a call through a pointer into a direct call of a function that picks among its targets.
//!
//! Kernels keep the host's addresses of functions, and only compare them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::types::Qualified;
use super::{Typer, unwritten};
use crate::ir::*;
use crate::source::Span;

/// Each target is analysed and compiled, so a pointer that may lead anywhere is left alone.
const MOST_TARGETS: usize = 64;

impl Typer<'_, '_> {
    /// Notes that the end of this unit can spell a function's address so.
    pub(super) fn note_address(&mut self, function: FunctionId, spelling: Name) {
        if !self.program().addresses.contains_key(&function) {
            let Function { name, signature, span, .. } = &self.program()[function];
            let (name, span) = (format!("{name}_address"), *span);
            let ty = Type::Function(signature.clone()).pointer_to();
            let var = self.spelled_constant(&name, ty, Spelling::Text(spelling), span);
            self.shared.program.addresses.insert(function, var);
        }
    }

    /// A hidden variable whose value the end of this unit gives.
    pub(super) fn spelled_constant(
        &mut self,
        name: &str,
        ty: Type,
        spelling: Spelling,
        span: Span,
    ) -> VarId {
        let declared = Qualified { is_const: true, ..ty.into() };
        let var = self.new_var(name.into(), &declared, Storage::FileStatic, span);
        self.var_mut(var).hidden = Some(Hidden::Temporary);
        self.shared.program.spellings.insert(var, spelling);
        var
    }

    /// `calls` are all in `function`.
    pub(super) fn dispatch_calls(&mut self, function: FunctionId, calls: &[IndirectCall]) {
        let Some(mut definition) = self.function_mut(function).definition.take() else { return };
        let mut pending: FxHashMap<_, _> = calls.iter().map(|it| (it.call, it)).collect();
        definition.body.edit_exprs(|expr| {
            if let Some(call) = pending.remove(&expr.id) {
                self.make_direct(expr, call);
            }
        });
        self.function_mut(function).definition = Some(definition);
    }

    fn make_direct(&mut self, expr: &mut Expr, call: &IndirectCall) {
        let span = Span { end: expr.span().start, ..expr.span() };
        let ExprKind::Call(callee, args) = &mut expr.kind else { return };
        let params = [&**callee].into_iter().chain(&*args).map(|it| it.ty.clone()).collect_vec();
        let fits =
            |it: &FunctionId| can_take(&self.program()[*it].signature, &params[1..], &expr.ty);
        let (mut targets, misfits): (Vec<_>, Vec<_>) = call.targets.iter().copied().partition(fits);
        let is_variadic = |it: &FunctionId| self.program()[*it].signature.variadic;
        let has_lengths = |it: &Type| {
            it.element().is_some_and(|it| it.is_array() && self.program().size_of(it).is_none())
        };
        if !(1..=MOST_TARGETS).contains(&targets.len()) || params.iter().any(has_lengths) {
            return;
        }
        // A function of another shape cannot really be called here, but only few are sure of that.
        let count = |it: &FunctionId| self.program()[*it].signature.params.as_ref().map(Vec::len);
        let may_be_called =
            |it: &FunctionId| is_variadic(it) || count(it).is_none_or(|it| it <= args.len());
        let is_open = call.is_open || misfits.iter().any(may_be_called);
        targets.sort_by_key(|it| !self.program().addresses.contains_key(it));

        let name = format!("call_{}", self.pointer_name(callee));
        let signature =
            Signature { result: expr.ty.clone(), params: Some(params), variadic: false };
        let id = self.new_function(&name.into(), signature.into(), span);
        self.function_mut(id).is_static = true;
        self.function_mut(id).leading_argument = Some(Leading::First);
        self.in_function(id, None, span, |typer| typer.choice_of_targets(id, &targets, is_open));
        let direct = self.function_expr(id, unwritten(span));
        args.insert(0, std::mem::replace(&mut **callee, direct));
    }

    fn pointer_name(&self, pointer: &Expr) -> Name {
        let name = match &pointer.without_casts().kind {
            ExprKind::Var(var) => self.program()[*var].name.rsplit(':').next().map(Name::from),
            ExprKind::Member { record, field, .. } => {
                self.program()[*record].fields[*field].name.clone()
            }
            ExprKind::Index(inner, _) | ExprKind::Deref(inner) | ExprKind::Decay(inner) => {
                return self.pointer_name(inner);
            }
            _ => None,
        };
        name.filter(|it| !it.ends_with(')')).unwrap_or("function".into())
    }

    /// The last target needs no test, unless the pointer may also lead elsewhere.
    fn choice_of_targets(
        &mut self,
        id: FunctionId,
        targets: &[FunctionId],
        is_open: bool,
    ) -> Definition {
        let (span, params) = (self.program()[id].span, self.forwarded_parameters(id, "function"));
        let (implied, result) = (unwritten(span), self.program()[id].signature.result.clone());
        let mut stmts = Vec::new();
        for (at, &target) in targets.iter().enumerate() {
            let mut args = self.values_of(&params, span);
            let pointer = args.remove(0);
            let call = self.direct_call(target, args, span);
            let taken = self.returning(call, &result);
            let is_last = at + 1 == targets.len() && !is_open;
            let test = (!is_last).then(|| {
                let address = self.function_expr(target, implied);
                let address = self.convert(address, &pointer.ty);
                self.binary(BinaryOp::Eq, pointer, address, implied)
            });
            stmts.push(self.only_if(test, taken));
        }
        if is_open {
            let mut args = self.values_of(&params, span);
            let pointer = args.remove(0);
            let call = self.node(ExprKind::Call(Box::new(pointer), args), result.clone(), implied);
            stmts.push(self.returning(call, &result));
        }
        self.definition_of(params, stmts, span)
    }

    /// Parameters for a function that only passes them on.
    pub(super) fn forwarded_parameters(&mut self, id: FunctionId, first: &str) -> Vec<VarId> {
        let (signature, span) = (self.program()[id].signature.clone(), self.program()[id].span);
        let each = signature.params.iter().flatten().enumerate().map(|(at, ty)| {
            let name = if at == 0 { first.into() } else { format!("argument{at}") };
            let var = self.blank(&name, ty.clone(), span);
            self.var_mut(var).storage = Storage::Param(id);
            var
        });
        each.collect()
    }

    pub(super) fn values_of(&mut self, vars: &[VarId], span: Span) -> Vec<Expr> {
        vars.iter().map(|&it| self.var_expr(it, unwritten(span))).collect()
    }

    pub(super) fn returning(&mut self, value: Expr, result: &Type) -> Stmt {
        let span = value.span();
        if *result != Type::Void {
            let value = self.convert(value, result);
            return self.implied_stmt(StmtKind::Return(Some(value)), span);
        }
        let stmts =
            [StmtKind::Expr(value), StmtKind::Return(None)].map(|it| self.implied_stmt(it, span));
        self.implied_stmt(StmtKind::Block(stmts.into()), span)
    }

    pub(super) fn only_if(&mut self, test: Option<Expr>, then: Stmt) -> Stmt {
        let (Some(test), span) = (test, then.span()) else { return then };
        self.implied_stmt(StmtKind::If { test, then: Box::new(then), otherwise: None }, span)
    }

    pub(super) fn definition_of(
        &mut self,
        params: Vec<VarId>,
        stmts: Vec<Stmt>,
        span: Span,
    ) -> Definition {
        let body = self.implied_stmt(StmtKind::Block(stmts), span);
        Definition { extent: body.extent, unit: self.unit.id, params, body }
    }
}

/// Whether the arguments and the result pass as they are. Pointers of all types do.
fn can_take(signature: &Signature, args: &[Type], result: &Type) -> bool {
    let are_alike = |a: &Type, b: &Type| a == b || a.is_pointer() && b.is_pointer();
    let takes_them = |params: &Vec<Type>| {
        params.len() == args.len() && params.iter().zip(args).all(|(a, b)| are_alike(a, b))
    };
    !signature.variadic
        && signature.params.as_ref().is_some_and(takes_them)
        && (*result == Type::Void || are_alike(&signature.result, result))
}
