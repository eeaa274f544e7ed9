//! Variables with static storage, and the code that gives them their first values.

use itertools::Itertools;

use super::functions::scopes_of;

use super::objects::Source;

use crate::front::sema::scope::Binding;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind, is_inline_variable};
use crate::front::syntax::system;
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    pub(super) fn static_for(&mut self, declaration: Cursor<'t>) -> VarId {
        if let Some(&known) = self.unit.cxx.statics.get(&declaration.canonical()) {
            return known;
        }
        let (definition, symbol) = (declaration.definition(), Name::from(declaration.symbol()));
        let written = definition.unwrap_or(declaration);
        let is_defined =
            definition.is_some() || self.shared.links.is_defined_for(&symbol, self.unit.id);
        let system = (!is_defined && system::find(&symbol).is_some())
            .then(|| self.import(&symbol, self.nearest_span()));
        let var = match system.flatten() {
            Some(Binding::Var(system)) => system,
            _ => self.linked_static(written, symbol),
        };
        self.unit.cxx.statics.insert(declaration.canonical(), var);
        if definition.is_some()
            && !self.parsed().survey().variables.contains(&written)
            && !written.parents().any(Cursor::is_function)
        {
            // The instance of a template's static member.
            let frame = std::mem::take(&mut self.unit.cxx.frame);
            self.sealed(|typer| typer.define_static(written));
            self.unit.cxx.frame = frame;
        }
        var
    }

    fn linked_static(&mut self, written: Cursor<'t>, symbol: Name) -> VarId {
        let is_instance =
            std::iter::once(written).chain(written.parents()).any(|it| it.pattern().is_some());
        let is_inline = written.is_definition() && (is_inline_variable(written) || is_instance);
        let is_own = !written.is_external() || is_inline && written.ty().innermost().is_const();
        let inline_key = (self.name_span(written), symbol.to_string());
        let key = (symbol.clone(), self.shared.links.definer(&symbol, self.unit.id));
        let known = if is_inline {
            self.shared.cxx.inline_vars.get(&inline_key)
        } else {
            self.shared.symbols.vars.get(&key)
        };
        if let Some(&known) = known.filter(|_| !is_own) {
            return known;
        }
        let var = self.new_cxx_var(
            written,
            written.ty(),
            if is_own { Storage::FileStatic } else { Storage::Extern },
        );
        let (unit, is_system) = (
            if is_own || is_inline { Some(self.unit.id) } else { key.1 },
            self.is_library(written),
        );
        // Text at the end of the unit must be able to name it.
        let is_private =
            std::iter::once(written.canonical()).chain(written.parents()).any(|it| !it.is_public());
        let made = self.var_mut(var);
        made.name = scopes_of(written).into_iter().chain([written.name()]).join("::").into();
        (made.unit, made.is_system) = (unit, is_system);
        made.hidden =
            is_instance.then_some(Hidden::Temporary).or(is_private.then_some(Hidden::Private));
        let name = super::names::full_name(written)
            .filter(|_| !is_system && !written.is_thread_local() && !written.ty().is_reference());
        let spelling = name.map(|it| {
            if is_private { Spelling::Private(it.into()) } else { Spelling::Text(it.into()) }
        });
        let is_member = written.parent().is_some_and(Cursor::is_class)
            && written.pattern().is_none_or(|it| it.kind() == Kind::Variable);
        self.shared.program.spellings.extend(
            spelling.filter(|_| is_member && (is_instance || is_private)).map(|it| (var, it)),
        );
        match () {
            () if is_own => {}
            () if is_inline => _ = self.shared.cxx.inline_vars.insert(inline_key, var),
            () => _ = self.shared.symbols.vars.insert(key, var),
        }
        var
    }

    pub(super) fn define_static(&mut self, written: Cursor<'t>) {
        let var = self.static_for(written);
        if !written.is_definition() || self.program()[var].unit != Some(self.unit.id) {
            return;
        }
        let (ty, span) = (self.type_for(written.ty()), self.name_span(written));
        (self.var_mut(var).ty, self.var_mut(var).span) = (ty, span);
        let startup = self.startup_function();
        let outer = (self.function.replace(startup), self.unit.cxx.frame.span.replace(span));
        if let Some(code) = self.static_value(var, written) {
            let stmt = self.implied_stmt(StmtKind::Expr(code), span);
            self.unit.cxx.startup.push(stmt);
        }
        (self.function, self.unit.cxx.frame.span) = outer;
    }

    /// Sets the variable's constant value, or else returns the code that gives it one.
    fn static_value(&mut self, var: VarId, written: Cursor<'t>) -> Option<Expr> {
        let (ty, span) = (written.ty(), self.program()[var].span);
        let value = written.initializer().or(written.canonical().initializer())?;
        let mut calls = false;
        written.walk(|part, _| {
            calls |= part.kind() == Kind::Call;
            !calls
        });
        let folded =
            (calls && ty.is_const()).then(|| self.folded(value, unwritten(span))).flatten();
        let source = match folded {
            Some(folded) => Source::Init(Init::Value(folded)),
            None => self.sealed(|typer| typer.source(ty, value)),
        };
        let source = match source {
            Source::Default(_) if self.starts_blank(ty) => return None,
            Source::Init(init) if self.is_static_init(&init) => {
                if let Init::Value(value) = &init {
                    self.note_constant(var, value);
                }
                self.var_mut(var).init = Some(init);
                return None;
            }
            other => other,
        };
        self.var_mut(var).is_const &= ty.is_reference();
        let place = self.var_expr(var, unwritten(span));
        Some(self.sealed(|typer| typer.build(place, ty, source)))
    }

    fn is_static_init(&self, init: &Init) -> bool {
        fn is_fixed(typer: &Typer, expr: &Expr, is_read: bool) -> bool {
            let is_read = match &expr.kind {
                ExprKind::Var(var) => {
                    let var = &typer.program()[*var];
                    return !var.storage.is_automatic()
                        && (!is_read || var.is_const && var.init.is_some());
                }
                ExprKind::Call(..) if expr.as_call().is_some_and(|it| typer.is_pure_math(it.0)) => {
                    true
                }
                ExprKind::Call(..)
                | ExprKind::Deref(_)
                | ExprKind::Block(_)
                | ExprKind::Opaque(..) => return false,
                ExprKind::Index(..) if is_read => return false,
                ExprKind::AddressOf(_) | ExprKind::Decay(_) => false,
                ExprKind::Member { .. } => is_read,
                _ if expr.written_place().is_some() => return false,
                _ => true,
            };
            let mut all = true;
            Node::Expr(expr).each_child(&mut |it| {
                all &= matches!(it, Node::Expr(it) if is_fixed(typer, it, is_read))
            });
            all
        }
        let mut all = true;
        init.each_value(&mut |value| all &= is_fixed(self, value, true));
        all
    }

    /// C++ runs an initialiser that is no constant when control first reaches it.
    pub(super) fn local_static(&mut self, written: Cursor<'t>, into: &mut Vec<Declared>) {
        let owner = self.unit.cxx.frame.definition.filter(|_| written.is_definition());
        let Some((owner, function)) = owner.zip(self.function) else {
            let var = self.static_for(written);
            return into.push(Declared { var, init: None });
        };
        let mut var = self.new_cxx_var(written, written.ty(), Storage::LocalStatic(function));
        // All the units' copies of an inline function share its static variables.
        if owner.is_external() && !self.program()[var].is_const {
            let key = (self.program()[var].span, format!("{}{}", owner.symbol(), written.name()));
            var = *self.shared.cxx.inline_vars.entry(key).or_insert(var);
        }
        self.unit.cxx.frame.is_incomplete |= !self.program()[var].is_const;
        self.unit.cxx.statics.insert(written.canonical(), var);
        self.bind_local(written, var);
        into.push(Declared { var, init: None });
        if let Some(code) = self.static_value(var, written) {
            let (span, label) =
                (code.span(), format!("the initialiser of the static `{}`", written.name()));
            let code = self.maybe(&label, code);
            let zero = self.integer(0, span);
            let code = self.sequence(code, zero);
            self.hidden_var("constructed", code, Hidden::Temporary, into);
        }
    }

    fn startup_function(&mut self) -> FunctionId {
        if let Some(&known) = self.shared.cxx.initialisers.get(&self.unit.id) {
            return known;
        }
        let signature = Signature { result: Type::Void, params: Some(Vec::new()), variadic: false };
        let id =
            self.new_function(&"static_initialisers".into(), signature.into(), self.unit_start());
        self.function_mut(id).is_static = true;
        self.shared.cxx.initialisers.insert(self.unit.id, id);
        id
    }

    pub(super) fn finish_startup(&mut self) {
        let mut stmts = std::mem::take(&mut self.unit.cxx.startup);
        if self.unit.cxx.shares_owned || self.unit.cxx.shares_text {
            let owned = match self.unit.cxx.shares_owned {
                true => self.owned(self.unit_start()),
                false => self.library_call("__omp2gpu_text", Vec::new(), self.unit_start()),
            };
            let shared = self.unknown_use("a library's memory", vec![owned], Type::Void);
            stmts.insert(0, self.implied_stmt(StmtKind::Expr(shared), self.unit_start()));
        }
        if stmts.is_empty() {
            self.shared.cxx.initialisers.remove(&self.unit.id);
            return;
        }
        let (id, body) =
            (self.startup_function(), self.implied_stmt(StmtKind::Block(stmts), self.unit_start()));
        let is_linked = self.shared.links.executables.iter().flatten().contains(&self.unit.id);
        let definition =
            Definition { extent: body.extent, unit: self.unit.id, params: Vec::new(), body };
        (self.function_mut(id).definition, self.function_mut(id).is_static) =
            (Some(definition), is_linked);
    }

    /// Makes this unit's `main` begin with the initialisers of all its units.
    pub(super) fn start_executable(&mut self) {
        let Some(own) = self.program().executables.iter().find(|it| it.units[0] == self.unit.id)
        else {
            return;
        };
        let initialisers =
            own.units.iter().filter_map(|it| self.shared.cxx.initialisers.get(it).copied());
        let (main, initialisers) = (own.main, initialisers.collect_vec());
        let Some(span) = self.program()[main].definition.as_ref().map(|it| it.body.span()) else {
            return;
        };
        let start = super::functions::before(span);
        let calls = initialisers.into_iter().map(|it| {
            let call = self.direct_call(it, Vec::new(), start);
            self.implied_stmt(StmtKind::Expr(call), start)
        });
        let calls = calls.collect_vec();
        if let Some(StmtKind::Block(stmts)) =
            self.function_mut(main).definition.as_mut().map(|it| &mut it.body.kind)
        {
            stmts.splice(..0, calls);
        }
    }
}
