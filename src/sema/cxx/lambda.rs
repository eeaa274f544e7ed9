//! Turns a lambda into a function, and what it captures into a struct or into plain variables.
//!
//! The function declares each captured name anew, so that the body, and any text put into it, can
//! use that name as the source does. A lambda that is only ever called by its name is *dissolved*:
//! its captures are hidden variables beside it, which each call passes on.

use itertools::Itertools;

use super::callable::Callable;
use super::capture::Captured;
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::sema::types::{Qualified, unknown};
use crate::sema::{Typer, unwritten};
use crate::syntax::ast::{self, Attribute};

/// A lambda whose body is typed, but does not yet get its captures.
struct Draft {
    closure: RecordId,
    function: FunctionId,
    callable: Callable,
    definition: Definition,
    /// Each with the variable that stands for it in the body.
    captures: Vec<(Captured, VarId)>,
}

impl Typer<'_, '_> {
    pub(in crate::sema) fn lambda(&mut self, written: &ast::Lambda, place: ast::Place) -> Expr {
        let Some(mut draft) = self.draft(written, place) else {
            return self.opaque_tokens("this lambda", place, unknown("lambda"));
        };
        let (closure, extent) = (draft.closure, self.extent(place));
        let field = |(it, _): &(Captured, VarId)| {
            (it.label.clone(), Qualified { is_reference: false, ..it.held.clone() })
        };
        self.fill_closure(closure, draft.captures.iter().map(field).collect());
        let can_be_tagged =
            extent.opens && extent.closes && self.unit_start().file == place.span.file;
        self.shared.cxx.closures.insert(closure, can_be_tagged.then_some(place.span));
        self.unpack_closure(&mut draft, written);
        let values = draft.captures.drain(..).map(|it| Init::Value(it.0.value));
        let init = Init::List((0..).zip(values).collect());
        self.finish_lambda(draft);
        self.node(ExprKind::Compound(Box::new(init)), Type::Record(closure), extent)
    }

    /// Declares `auto name = lambda` as dissolved, if nothing needs its object.
    pub(in crate::sema) fn dissolve_lambda(
        &mut self,
        name: &Name,
        value: &ast::Expr,
        into: &mut Vec<Declared>,
    ) -> Option<()> {
        let ast::ExprKind::Lambda(written) = &value.kind else { return None };
        self.is_only_called(name, value.place).then_some(())?;
        let mut draft = self.draft(written, value.place)?;
        self.fill_closure(draft.closure, Vec::new());
        let mut keys = Vec::new();
        for (at, (captured, param)) in std::mem::take(&mut draft.captures).into_iter().enumerate() {
            let key = Name::from(format!("{}#{at}", draft.closure.0));
            let label = format!("{name}_{}", captured.label);
            let var = self.hidden_var(&label, captured.value, Hidden::Temporary, into);
            self.bind(&key, Binding::Var(var));
            self.var_mut(param).storage = Storage::Param(draft.function);
            draft.definition.params.insert(at, param);
            keys.push(key);
        }
        self.function_mut(draft.function).name = name.clone();
        self.unit.cxx.dissolved.insert(draft.closure, keys);
        let (ty, storage) = (Type::Record(draft.closure).into(), self.local_storage());
        let var = self.new_var(name.clone(), &ty, storage, value.place.span);
        self.bind(name, Binding::Var(var));
        self.finish_lambda(draft);
        Some(())
    }

    /// The arguments that take the place of the object of a dissolved lambda.
    pub(super) fn passed_captures(&mut self, callable: &Callable, at: Extent) -> Option<Vec<Expr>> {
        let keys = self.unit.cxx.dissolved.get(&callable.class()?)?.clone();
        let value = |key: &Name| match self.declared(key) {
            Some(&Binding::Var(var)) => self.var_expr(var, at),
            _ => self.opaque_call("what this lambda captures", Vec::new(), at),
        };
        Some(keys.iter().map(value).collect())
    }

    /// Types the body at once, since its first `return` may decide the type of a call.
    fn draft(&mut self, written: &ast::Lambda, place: ast::Place) -> Option<Draft> {
        let (captured, head) = (self.captured(written, place)?, &written.function);
        let typed = self.typed_head(&head.specifiers, &head.declarator)?;
        let closure = self.library_record("closure", &[], None);
        let object = Qualified { is_const: true, ..Type::Record(closure).into() }.pointer_to();
        let mut callable = Callable {
            name: "operator()".into(),
            space: self.closure_space(closure),
            position: 0,
            object: Some(object),
            is_local: true,
            ..typed
        };
        let function = self.new_function(&"lambda".into(), callable.signature(), callable.span);
        self.note_instance(function, head.body.place.span, self.unit.cxx.space);
        let is_stated =
            head.declarator.attributes.iter().any(|it| matches!(it, Attribute::Returns(_)));
        let outer =
            (self.function.replace(function), self.unit.cxx.result.take(), self.folds_consts);
        (self.unit.cxx.result, self.folds_consts) =
            (is_stated.then(|| callable.result.clone()), false);
        let (vars, definition) = self.scoped(|typer| {
            typer.hide_outer_variables(head.body.place);
            let vars = captured.iter().map(|it| typer.declare_captured(it)).collect_vec();
            (vars, typer.scoped(|typer| typer.definition(function, head, |_| Vec::new())))
        });
        callable.result = self.unit.cxx.result.take().unwrap_or(Type::Void.into());
        (self.function, self.unit.cxx.result, self.folds_consts) = outer;
        let definition = definition?;
        let is_used = |(it, var): &(Captured, VarId)| it.is_listed || uses(&definition.body, *var);
        let captures = captured.into_iter().zip(vars).filter(is_used).collect();
        Some(Draft { closure, function, callable, definition, captures })
    }

    fn fill_closure(&mut self, closure: RecordId, mut fields: Vec<(Name, Qualified)>) {
        if fields.is_empty() {
            fields.push(("nothing".into(), self.char_type().into()));
        }
        self.fill_library_record(closure, &fields);
    }

    /// Makes the body start by taking each capture out of the object.
    fn unpack_closure(&mut self, draft: &mut Draft, written: &ast::Lambda) {
        let (span, pointer) = (draft.callable.span, Type::Record(draft.closure).pointer_to());
        let own =
            self.new_var("closure".into(), &pointer.into(), Storage::Param(draft.function), span);
        self.var_mut(own).hidden = Some(Hidden::Temporary);
        draft.definition.params.insert(0, own);
        let declared = draft.captures.iter().enumerate().map(|(field, &(_, var))| {
            let pointer = self.var_expr(own, unwritten(span));
            let object = self.deref(pointer, unwritten(span));
            Declared { var, init: Some(Init::Value(self.field(object, draft.closure, field))) }
        });
        let mut prologue = vec![StmtKind::Decl(declared.collect())];
        if draft.captures.iter().any(|it| !it.0.is_listed) {
            // The compiler chooses the layout, unless the captures are written out.
            let list = self.capture_list(written, draft.captures.iter().map(|it| &it.0));
            let opaque = Opaque::new("what this lambda captures by default", false);
            prologue.extend(list.is_none().then(|| StmtKind::Opaque(Box::new(opaque))));
            self.function_mut(draft.function).captures = list;
        }
        if let StmtKind::Block(stmts) = &mut draft.definition.body.kind {
            stmts.splice(..0, prologue.into_iter().map(|it| self.implied_stmt(it, span)));
        }
    }

    fn finish_lambda(&mut self, Draft { function, callable, definition, .. }: Draft) {
        let params = definition.params.iter().map(|&var| self.program()[var].ty.clone()).collect();
        let signature = Signature { params: Some(params), ..(*callable.signature()).clone() };
        let made = self.function_mut(function);
        (made.is_static, made.signature, made.definition) =
            (true, signature.into(), Some(definition));
        let (name, space) = (callable.name.clone(), callable.space);
        let id = self.new_callable(Callable { function: Some(function), ..callable });
        self.bind_in(space, &name, Binding::Functions(vec![id]));
    }
}

fn uses(body: &Stmt, var: VarId) -> bool {
    let mut found = false;
    Node::Stmt(body).walk(&mut |node| {
        found |= match node {
            Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. })
            | Node::Stmt(Stmt { kind: StmtKind::Opaque(opaque), .. }) => opaque.vars.contains(&var),
            Node::Expr(expr) => expr.as_var() == Some(var),
            Node::Stmt(stmt) => stmt.as_construct().is_some(),
        };
        !found
    });
    found
}
