//! Takes the expressions of a directive from the probe that clang has typed in its place.

use super::library::Model;
use super::objects::Source;
use super::special::Special;
use super::variables::Local;
use crate::diagnostic::{Diagnostic, codes};
use crate::front::directive::{self, Association, TokenRange};
use crate::front::sema::{Origin, Typer};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, REDUCTION_PROBE, Value};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    /// Keeps the probes that begin a statement, and returns what follows them.
    pub(super) fn note_probe(&mut self, written: Cursor<'t>) -> Option<Cursor<'t>> {
        let Some(pragma) = self.parsed().probe_of(written) else { return Some(written) };
        let children = written.children();
        let probe = if written.kind() == Kind::Declarations || written.kind() == Kind::If {
            *children.first()?
        } else {
            written
        };
        let known = self.unit.cxx.probes.entry(pragma).or_default();
        // Those of an earlier instance have another place in the tree, and the same in the text.
        known.retain(|it| !it.is_declared_at(probe));
        known.push(probe);
        self.note_probe(*children.get(2).filter(|_| written.kind() == Kind::If)?)
    }

    /// Applies the directives that stand outside functions.
    pub(super) fn outer_pragmas(&mut self) {
        let (parsed, unit) = (self.parsed(), &self.unit.tree.unit);
        let survey = parsed.survey();
        let code =
            survey.functions.iter().chain(&survey.variables).filter_map(|&it| parsed.tokens(it));
        let code: Vec<_> = code.map(|it| it.1).collect();
        for (index, pragma) in
            unit.pragmas.iter().enumerate().filter(|it| directive::is_directive(it.1))
        {
            if !code.iter().any(|tokens| tokens.start < pragma.before && pragma.before < tokens.end)
            {
                self.file_scope_directive(index);
            }
        }
    }

    pub(super) fn note_used_pragmas(&mut self) {
        let pragmas = self.unit.tree.unit.pragmas.iter().zip(&self.unit.pragmas.is_attached);
        self.shared.cxx.used_pragmas.extend(pragmas.filter(|it| *it.1).map(|it| it.0.site));
    }

    /// A directive in a template that nothing instantiates is no part of the program.
    pub(super) fn excuse_unused_pragmas(&mut self) {
        for (index, pragma) in self.unit.tree.unit.pragmas.iter().enumerate() {
            if self.unit.cxx.unread.iter().any(|it| it.contains(&pragma.before)) {
                continue;
            }
            self.unit.pragmas.is_attached[index] = true;
            let is_loop =
                directive::guess(pragma).is_some_and(|it| it.association == Association::LoopNest);
            if is_loop && self.shared.cxx.used_pragmas.insert(pragma.site) {
                let message = "this loop stands in a template that the input never instantiates";
                self.shared.diagnostics.push(Diagnostic::note(
                    &codes::syntax::UNUSED_TEMPLATE,
                    pragma.site,
                    message,
                ));
            }
        }
    }

    fn probed(&self, tokens: &TokenRange) -> Option<Cursor<'t>> {
        let Origin::Pragma(index) = self.origin else { return None };
        let (parsed, mut found) = (self.parsed(), None);
        self.unit.cxx.probes.get(&index)?.last()?.walk(|part, _| {
            let is_it = found.is_none()
                && part.is_expression()
                && parsed.tokens(part) == Some((Some(index), tokens.clone()));
            found = found.or(is_it.then_some(part));
            found.is_none()
        });
        found.filter(|it| !it.ty().spelling().contains("<dependent type>"))
    }

    pub(in crate::front::sema) fn probed_expr(&mut self, tokens: &TokenRange) -> Option<Expr> {
        self.probed(tokens).map(|it| self.lowered(it))
    }

    pub(in crate::front::sema) fn probed_int(&mut self, tokens: &TokenRange) -> Option<i128> {
        match self.probed(tokens)?.value()? {
            Value::Int(value) => Some(value),
            Value::Float(_) => None,
        }
    }

    /// Whether each thread's copy takes no code, or only such as sets members that are then ignored.
    pub(in crate::front::sema) fn is_copied_plainly(
        &mut self,
        tokens: &TokenRange,
        starts_anew: bool,
        is_copied: bool,
    ) -> bool {
        let Some(ty) = self.probed(tokens).map(Cursor::ty) else { return true };
        let copies = !is_copied
            || [Special::Copy, Special::Assign].into_iter().all(|it| self.is_trivial(ty, it));
        copies
            && self.is_trivial(ty, Special::Destroy)
            && (!starts_anew || self.only_sets_members(ty))
    }

    pub(in crate::front::sema) fn is_plain_vector(&mut self, tokens: &TokenRange) -> bool {
        let ty = self.probed(tokens).map(Cursor::ty);
        let arguments = ty.filter(|it| self.model(*it) == Some(super::library::Model::Vector));
        matches!(arguments.map(|it| it.type_arguments()).as_deref(), Some(&[element, allocator])
            if self.is_flat(allocator) && self.is_plain_value(element))
    }

    /// What each thread's copy of an object reads, if the compiler makes that of bytes and of
    /// vectors of plain values.
    pub(in crate::front::sema) fn read_by_copy(&mut self, tokens: &TokenRange) -> Option<Expr> {
        let written = self.probed(tokens)?;
        let (object, mut firsts) = (self.lowered(written), Vec::new());
        let span = object.span();
        object.as_var()?;
        self.copied_vectors(object, written.ty(), &mut firsts)?;
        (!firsts.is_empty()).then(|| self.on_host("a private copy", firsts, span))
    }

    fn copied_vectors(
        &mut self,
        object: Expr,
        ty: CxxType<'t>,
        firsts: &mut Vec<Expr>,
    ) -> Option<()> {
        if self.is_trivial(ty, Special::Copy) {
            return Some(());
        }
        let (class, arguments) = (ty.class()?, ty.type_arguments());
        if let Some(model) = self.model(ty) {
            let is_plain = model == Model::Vector
                && self.is_plain_value(arguments[0])
                && arguments[1].class().is_some_and(|it| self.is_library(it));
            return is_plain.then(|| firsts.push(self.field_of(object, 0)));
        }
        let shape = self.shape(class);
        let is_supplied = self.is_supplied(class, Special::Copy) && !shape.has_unknown_base;
        (is_supplied && !self.has_ending(ty) && !self.ends_unseen(ty)).then_some(())?;
        shape.parts.iter().try_for_each(|part| {
            let whole = self.again(&object);
            let place = self.part_of(whole, part);
            self.copied_vectors(place, part.ty, firsts)
        })
    }

    /// The `declare reduction` for one of the types that it lists.
    pub(in crate::front::sema) fn probed_reduction(
        &mut self,
        ordinal: usize,
        name: Name,
    ) -> Option<(Type, DeclaredReduction)> {
        let Origin::Pragma(index) = self.origin else { return None };
        let wanted = format!("{REDUCTION_PROBE}{index}_{ordinal}");
        let class = *self.unit.cxx.probes.get(&index)?.iter().find(|it| it.name() == wanted)?;
        let function = *self.methods(class).first()?;
        let body = super::functions::body_of(function)?.children();
        let [combiner, declaration, call @ ..] = &body[..] else { return None };
        let private = declaration.children().pop()?;
        let (ty, site) = (self.type_for(private.ty()), self.pragma(index).site);
        let placeholders = function.arguments().into_iter().chain([private]).map(|written| {
            let var =
                self.new_var(written.name().into(), &ty.clone().into(), Storage::Placeholder, site);
            self.unit.cxx.frame.locals.insert(written.canonical(), Local::Var(var));
            var
        });
        let [omp_out, omp_in, omp_orig, omp_priv] = placeholders.collect::<Vec<_>>()[..] else {
            return None;
        };
        let combiner = self.discarded(combiner.operands().pop()?);
        let initializer = match (call.first(), private.initializer()) {
            (Some(call), _) => Initializer::Call(self.discarded(call.operands().pop()?)),
            (None, value) => match self.source(private.ty(), value?) {
                Source::Init(init) => Initializer::Value(init),
                Source::Default(_) if self.is_trivial(private.ty(), Special::Default) => {
                    Initializer::Zero
                }
                source => {
                    Initializer::Value(Init::Value(self.temporary(private.ty(), source, site)))
                }
            },
        };
        Some((
            ty,
            DeclaredReduction { name, omp_out, omp_in, combiner, omp_priv, omp_orig, initializer },
        ))
    }
}
