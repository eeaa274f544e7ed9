//! Resolves the names and expressions in a directive.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::scope::Binding;
use super::types::compatible;
use super::{Origin, Typer};
use crate::diagnostic::{Diagnostic, codes};
use crate::front::directive::{
    self, Argument, ClauseKind, Directive, MapType, ReductionIdentifier, Subject, TokenRange,
};
use crate::front::preprocess::Pragma;
use crate::front::syntax::{Fragment, ast};
use crate::ir::*;

type Resolved<T> = Result<T, Diagnostic>;

/// Resolves one directive.
struct Resolver<'r, 'a, 't> {
    typer: &'r mut Typer<'a, 't>,
    pragma: &'t Pragma,
    /// So that a clause on several leaves has the same nodes on each.
    typed: FxHashMap<TokenRange, Expr>,
}

impl<'a, 't> Typer<'a, 't> {
    pub(super) fn construct(&mut self, index: usize, parsed: &Directive) -> Construct {
        if parsed.leaves.iter().any(|leaf| selects_code(leaf.kind)) {
            self.note_selection(index);
        }
        let (mut problem, is_loop) = (None, parsed.association == directive::Association::LoopNest);
        let leaves = self.resolve(index, |resolver| {
            let leaves = parsed.leaves.iter().map(|leaf| {
                let mut all = vec![resolver.subject(parsed)];
                all.extend(
                    leaf.clauses.iter().map(|placed| resolver.clause(&placed.clause, is_loop)),
                );
                let (clauses, problems): (Vec<_>, Vec<_>) = all.into_iter().partition_result();
                problem = problem.take().or(problems.into_iter().next());
                Leaf { kind: leaf.kind, clauses: clauses.concat() }
            });
            leaves.collect()
        });
        Construct { pragma: self.pragma(index).site, leaves, body: None, problem, skipped: false }
    }

    pub(super) fn declarative(&mut self, index: usize, parsed: &Directive) {
        let is_threadprivate = parsed.leaves.iter().any(|it| it.kind == LeafKind::Threadprivate);
        if parsed.leaves.iter().any(|leaf| selects_code(leaf.kind)) {
            self.note_selection(index);
        }
        let outcome = self.resolve(index, |resolver| match &parsed.subject {
            Subject::Items(items) if is_threadprivate => resolver.threadprivate(items),
            Subject::Reduction(declared) => (0..declared.types.len())
                .try_for_each(|at| resolver.declare_reduction(declared, at)),
            _ => Ok(()),
        });
        self.shared.diagnostics.extend(outcome.err());
    }

    /// The items that follow a directive's name; a failure is reported.
    pub(super) fn subject_items(&mut self, index: usize, parsed: &Directive) -> Option<Vec<Item>> {
        let Subject::Items(items) = &parsed.subject else { return None };
        let items = self.resolve(index, |resolver| resolver.items(items));
        items.map_err(|problem| self.shared.diagnostics.push(problem)).ok()
    }

    fn note_selection(&mut self, index: usize) {
        let site = self.pragma(index).site;
        self.shared.program.units[self.unit.id.0 as usize].context_selector.get_or_insert(site);
    }

    fn resolve<T>(&mut self, index: usize, work: impl FnOnce(&mut Resolver<'_, 'a, 't>) -> T) -> T {
        let before = std::mem::replace(&mut self.origin, Origin::Pragma(index));
        let pragma = self.pragma(index);
        let outcome = work(&mut Resolver { typer: self, pragma, typed: FxHashMap::default() });
        self.origin = before;
        outcome
    }
}

impl<'a, 't> Resolver<'_, 'a, 't> {
    fn subject(&mut self, parsed: &Directive) -> Resolved<Vec<Clause>> {
        Ok(match &parsed.subject {
            &Subject::Name(token) => vec![Clause::Name(self.spelling(&(token..token + 1)).into())],
            Subject::Items(items) => vec![self.other(parsed.name, items, &[])?],
            _ => Vec::new(),
        })
    }

    fn clause(&mut self, clause: &directive::Clause, is_loop: bool) -> Resolved<Vec<Clause>> {
        use ClauseKind as Kind;
        let items = clause.items();
        let (first, mut exprs) = (clause.expressions().first(), Vec::new());
        if matches!(
            clause.kind,
            Kind::Private | Kind::Firstprivate | Kind::Lastprivate | Kind::Reduction | Kind::Copyin
        ) {
            for item in items {
                self.check_copies(clause.kind, item).or_else(|problem| {
                    let starts_empty = is_loop && clause.kind == Kind::Private;
                    if starts_empty && self.typer.is_plain_vector(&item.base) {
                        return Ok(());
                    }
                    let may_copy = is_loop && clause.kind == Kind::Firstprivate;
                    let read = may_copy.then(|| self.typer.read_by_copy(&item.base)).flatten();
                    read.map(|it| exprs.push(it)).ok_or(problem)
                })?;
            }
        }
        let one = match (clause.kind, &clause.argument, first) {
            (Kind::Reduction, Argument::Reduction { identifier, .. }, _) => {
                return self.reductions(identifier, items, clause.has_modifier("inscan"));
            }
            (Kind::Shared, ..) => Clause::Shared(self.vars(items, true)?),
            (Kind::Private, ..) => Clause::Private(self.vars(items, false)?),
            (Kind::Firstprivate, ..) => Clause::Firstprivate(self.vars(items, false)?),
            (Kind::Lastprivate, ..) => Clause::Lastprivate {
                vars: self.vars(items, false)?,
                conditional: clause.has_modifier("conditional"),
            },
            (Kind::Linear, ..) => {
                Clause::Linear { vars: self.vars(items, false)?, step: self.optional(first)? }
            }
            (Kind::Copyin, ..) => Clause::Copyin(self.vars(items, false)?),
            (Kind::Copyprivate, ..) => Clause::Copyprivate(self.vars(items, false)?),
            (Kind::Inclusive, ..) => Clause::Inclusive(self.vars(items, false)?),
            (Kind::Exclusive, ..) => Clause::Exclusive(self.vars(items, false)?),
            (Kind::Default, &Argument::Keyword("private" | "firstprivate"), _)
                if self.typer.is_cxx() =>
            {
                return Err(
                    self.problem(&(0..1), "copies by default, which C++ may do by constructors")
                );
            }
            (Kind::Default, &Argument::Keyword(word), _) => Clause::Default(default_sharing(word)),
            (Kind::Collapse, _, Some(depth)) => Clause::Collapse(self.depth(depth)?),
            (Kind::If, _, Some(test)) => Clause::If(self.value(test)?),
            (Kind::NumThreads, _, Some(count)) => Clause::NumThreads(self.value(count)?),
            (Kind::Schedule, &Argument::Schedule { kind, .. }, _) => {
                let kind = schedule_kind(kind, clause.has_modifier("simd"));
                Clause::Schedule { kind, chunk: self.optional(first)? }
            }
            (Kind::Bind, Argument::Keyword("thread"), _) => Clause::BindsToThread,
            (Kind::Map, &Argument::Map { map_type, .. }, _) => Clause::Map {
                to: matches!(map_type, MapType::To | MapType::ToFrom),
                from: matches!(map_type, MapType::From | MapType::ToFrom),
                items: self.items(items)?,
            },
            (Kind::Defaultmap, Argument::Keyword("tofrom" | "to" | "from" | "alloc"), _)
                if !clause.has_modifier("aggregate") && !clause.has_modifier("pointer") =>
            {
                Clause::MapsScalars
            }
            (Kind::Nowait, _, None) => Clause::Nowait,
            (Kind::Ordered, ..) => Clause::Ordered,
            (kind, argument, _) => match atomic_clause(kind) {
                Some(atomic) if matches!(argument, Argument::None) => Clause::Atomic(atomic),
                _ => self.other(kind.name(), items, clause.expressions())?,
            },
        };
        let reads =
            (!exprs.is_empty()).then(|| Clause::Other { name: "firstprivate".into(), exprs });
        Ok([one].into_iter().chain(reads).collect())
    }

    /// Refuses a private copy that C++ makes with a constructor.
    fn check_copies(&mut self, kind: ClauseKind, item: &directive::Item) -> Resolved<()> {
        let starts_anew = matches!(kind, ClauseKind::Private | ClauseKind::Lastprivate);
        if self.typer.is_cxx()
            && !self.typer.is_copied_plainly(&item.base, starts_anew, kind != ClauseKind::Private)
        {
            return Err(self.problem(&item.base, "needs a constructor for each thread's copy"));
        }
        Ok(())
    }

    fn other(
        &mut self,
        name: &str,
        items: &[directive::Item],
        values: &[TokenRange],
    ) -> Resolved<Clause> {
        let mut exprs = Vec::new();
        for item in items {
            let item = self.item(item)?;
            exprs.extend([&item.base].into_iter().chain(item.bounds()).cloned());
        }
        for value in values {
            exprs.push(self.value(value)?);
        }
        Ok(Clause::Other { name: name.into(), exprs })
    }

    fn depth(&mut self, tokens: &TokenRange) -> Resolved<u32> {
        let depth = if self.typer.is_cxx() {
            self.typer.probed_int(tokens)
        } else {
            let written = self.parse(tokens, |it| it.expression())?;
            self.typer.required_int(&written)
        };
        let depth = depth.and_then(|it| u32::try_from(it).ok());
        depth.filter(|&it| it > 0).ok_or_else(|| self.problem(tokens, "is not a positive constant"))
    }

    /// With `is_shared` false, the clause copies them, which for a reference means its target.
    fn vars(&mut self, items: &[directive::Item], is_shared: bool) -> Resolved<Vec<VarId>> {
        let var = |item: &directive::Item| {
            let named = self.cached(&item.base, Typer::expr).ok();
            let is_constant = |it: &Expr| self.typer.program().constant_value(it).is_some();
            match named.as_ref().map(|it| (&it.kind, it)) {
                Some((&ExprKind::Var(var), _)) => Ok(Some(var)),
                Some((ExprKind::Deref(pointer), _)) if is_shared => Ok(pointer.as_var()),
                Some((ExprKind::Member { .. }, _)) if is_shared => Ok(None),
                Some((_, it)) if self.typer.is_cxx() && is_constant(it) => Ok(None),
                Some((ExprKind::Deref(_), _)) => Err(self.problem(&item.base, "is a reference")),
                _ => Err(self.problem(&item.base, "is not a known variable")),
            }
        };
        items.iter().map(var).flatten_ok().collect()
    }

    fn items(&mut self, items: &[directive::Item]) -> Resolved<Vec<Item>> {
        let known = |written: &directive::Item| match self.item(written)? {
            Item { base: Expr { kind: ExprKind::Opaque(..), .. }, .. } => {
                Err(self.problem(&written.base, "is not a known variable"))
            }
            item => Ok(item),
        };
        items.iter().map(known).collect()
    }

    fn item(&mut self, item: &directive::Item) -> Resolved<Item> {
        let base = self.cached(&item.base, Typer::expr)?;
        let sections = item.sections.iter().map(|section| self.section(section));
        Ok(Item { base, sections: sections.collect::<Resolved<_>>()? })
    }

    fn section(&mut self, section: &directive::Section) -> Resolved<Section> {
        match section {
            directive::Section::Element(index) => {
                let start = self.value(index)?;
                let one = self.typer.node(ExprKind::Int(1), Type::INT, start.extent);
                Ok(Section { start: Some(start), length: Some(one) })
            }
            directive::Section::Range { stride: Some(stride), .. }
                if self.spelling(stride) != "1" =>
            {
                Err(self.problem(stride, "is a stride, which is not supported"))
            }
            directive::Section::Range { start, length, .. } => Ok(Section {
                start: self.optional(start.as_ref())?,
                length: self.optional(length.as_ref())?,
            }),
        }
    }

    /// One clause for each run of items that combine in the same way.
    fn reductions(
        &mut self,
        identifier: &ReductionIdentifier,
        written: &[directive::Item],
        inscan: bool,
    ) -> Resolved<Vec<Clause>> {
        let (name, built_in) = self.reduction_name(identifier);
        let items = self.items(written)?;
        items.iter().for_each(|item| self.declare_if_complex(&name, item));
        let items = items.into_iter().zip(written);
        let runs =
            items.chunk_by(|(item, _)| self.declared_reduction(&name, item).map(Arc::as_ptr));
        let clause = |(_, run): (_, itertools::Group<_, _, _>)| {
            let (items, written): (Vec<Item>, Vec<&directive::Item>) = Iterator::unzip(run);
            let declared = self.declared_reduction(&name, &items[0]).cloned();
            let op = declared.map(ReductionOp::Declared).or_else(|| built_in.clone());
            let fault = || self.problem(&written[0].base, &format!("has no reduction `{name}`"));
            Ok(Clause::Reduction { op: op.ok_or_else(fault)?, items, inscan })
        };
        runs.into_iter().map(clause).collect()
    }

    fn declare_if_complex(&mut self, name: &Name, item: &Item) {
        let is_complex = self.typer.complex_part(&item.base.ty).is_some();
        if is_complex && matches!(&**name, "+" | "-") {
            let declared = Arc::new(self.typer.complex_sum(name.clone(), &item.base));
            self.typer.innermost_scope().reductions.push((item.base.ty.clone(), declared));
        }
    }

    fn declared_reduction(&self, name: &str, item: &Item) -> Option<&Arc<DeclaredReduction>> {
        let element = item.sections.iter().try_fold(&item.base.ty, |ty, _| ty.element())?;
        let mut visible = self.typer.unit.scopes.iter().rev().flat_map(|scope| &scope.reductions);
        let found =
            visible.find(|(ty, it)| *it.name == *name && compatible(ty, element.innermost()));
        found.map(|(_, declared)| declared)
    }

    fn reduction_name(&self, identifier: &ReductionIdentifier) -> (Name, Option<ReductionOp>) {
        let (name, op) = match identifier {
            ReductionIdentifier::Add => ("+", ReductionOp::Add),
            ReductionIdentifier::Subtract => ("-", ReductionOp::Add),
            ReductionIdentifier::Multiply => ("*", ReductionOp::Mul),
            ReductionIdentifier::Min => ("min", ReductionOp::Min),
            ReductionIdentifier::Max => ("max", ReductionOp::Max),
            ReductionIdentifier::BitAnd => ("&", ReductionOp::BitAnd),
            ReductionIdentifier::BitOr => ("|", ReductionOp::BitOr),
            ReductionIdentifier::BitXor => ("^", ReductionOp::BitXor),
            ReductionIdentifier::And => ("&&", ReductionOp::And),
            ReductionIdentifier::Or => ("||", ReductionOp::Or),
            ReductionIdentifier::Named(tokens) => return (self.spelling(tokens).into(), None),
        };
        (name.into(), Some(op))
    }

    fn threadprivate(&mut self, items: &[directive::Item]) -> Resolved<()> {
        let all = items.chunks(1).map(|item| self.vars(item, true)).collect_vec();
        for &var in all.iter().flatten().flatten() {
            self.typer.var_mut(var).is_thread_local = true;
        }
        all.into_iter().try_for_each(|one| one.map(drop))
    }

    fn declare_reduction(
        &mut self,
        written: &directive::DeclareReduction,
        at: usize,
    ) -> Resolved<()> {
        let ty = &written.types[at];
        if self.typer.is_cxx() {
            let found = self.typer.probed_reduction(at, self.reduction_name(&written.identifier).0);
            let (ty, declared) =
                found.ok_or_else(|| self.problem(&written.combiner, "is not understood"))?;
            self.typer.innermost_scope().reductions.push((ty, Arc::new(declared)));
            return Ok(());
        }
        let name = self.parse(ty, |it| it.type_name())?;
        let ty = self.typer.type_name(&name).ty;
        self.typer.unit.scopes.push(Default::default());
        let declared = self.reduction_for(written, &ty);
        self.typer.unit.scopes.pop();
        self.typer.innermost_scope().reductions.push((ty, Arc::new(declared?)));
        Ok(())
    }

    fn reduction_for(
        &mut self,
        written: &directive::DeclareReduction,
        ty: &Type,
    ) -> Resolved<DeclaredReduction> {
        let [omp_out, omp_in, omp_priv, omp_orig] = ["omp_out", "omp_in", "omp_priv", "omp_orig"]
            .map(|name| {
                let (name, declared) = (Name::from(name), ty.clone().into());
                let var = self.typer.new_var(
                    name.clone(),
                    &declared,
                    Storage::Placeholder,
                    self.pragma.site,
                );
                self.typer.bind(&name, Binding::Var(var));
                var
            });
        self.typed.clear();
        let combiner = self.value(&written.combiner)?;
        let initializer = match &written.initializer {
            Some(tokens) => self.reduction_initializer(tokens, ty)?,
            None => Initializer::Zero,
        };
        let name = self.reduction_name(&written.identifier).0;
        Ok(DeclaredReduction { name, omp_out, omp_in, combiner, omp_priv, omp_orig, initializer })
    }

    fn reduction_initializer(&mut self, tokens: &TokenRange, ty: &Type) -> Resolved<Initializer> {
        let value = tokens.end.min(tokens.start + 2)..tokens.end;
        if self.spelling(&(tokens.start..value.start)) != "omp_priv=" {
            return self.value(tokens).map(Initializer::Call);
        }
        let written = self.parse(&value, |it| it.initializer())?;
        Ok(Initializer::Value(self.typer.initializer(&mut ty.clone(), &written)))
    }

    fn optional(&mut self, tokens: Option<&TokenRange>) -> Resolved<Option<Expr>> {
        tokens.map(|tokens| self.value(tokens)).transpose()
    }

    fn value(&mut self, tokens: &TokenRange) -> Resolved<Expr> {
        let value = self.cached(tokens, Typer::value)?;
        let value = self.typer.decay(value);
        let text = directive::Text(self.pragma).spell(tokens);
        self.typer.shared.program.clause_texts.insert(value.id, text.into());
        Ok(value)
    }

    fn cached(
        &mut self,
        tokens: &TokenRange,
        how: fn(&mut Typer<'a, 't>, &ast::Expr) -> Expr,
    ) -> Resolved<Expr> {
        if let Some(known) = self.typed.get(tokens) {
            return Ok(known.clone());
        }
        let expr = if self.typer.is_cxx() {
            self.typer
                .probed_expr(tokens)
                .ok_or_else(|| self.problem(tokens, "is not understood"))?
        } else {
            let written = self.parse(tokens, |it| it.expression())?;
            how(self.typer, &written)
        };
        self.typed.insert(tokens.clone(), expr.clone());
        Ok(expr)
    }

    fn parse<T>(
        &self,
        tokens: &TokenRange,
        read: impl FnOnce(Fragment) -> Option<T>,
    ) -> Resolved<T> {
        let fragment = Fragment {
            tokens: &self.pragma.tokens[tokens.clone()],

            meaning: &|name| self.typer.meaning(name),
        };
        read(fragment).ok_or_else(|| self.problem(tokens, "is not understood"))
    }

    fn spelling(&self, tokens: &TokenRange) -> String {
        let tokens = self.pragma.tokens[tokens.clone()].iter();
        tokens.map(|token| String::from_utf8_lossy(&token.text)).collect()
    }

    fn problem(&self, tokens: &TokenRange, fault: &str) -> Diagnostic {
        let ends = self.pragma.tokens[tokens.clone()].iter().map(|token| token.site);
        let span = ends.reduce(|a, b| a.to(b)).unwrap_or(self.pragma.site);
        let message = format!("`{}` {fault}", self.spelling(tokens));
        Diagnostic::warning(&codes::syntax::UNRESOLVED_CLAUSE, span, message)
    }
}

fn selects_code(kind: LeafKind) -> bool {
    use LeafKind::*;
    matches!(kind, DeclareVariant | BeginDeclareVariant | Metadirective | BeginMetadirective)
}

fn schedule_kind(word: &str, is_simd: bool) -> ScheduleKind {
    match word {
        "dynamic" | "guided" if !is_simd => ScheduleKind::Dynamic,
        "static" | "auto" if !is_simd => ScheduleKind::Static,
        "runtime" if !is_simd => ScheduleKind::Runtime,
        _ => ScheduleKind::Rounded,
    }
}

fn default_sharing(word: &str) -> DefaultSharing {
    match word {
        "none" => DefaultSharing::None,
        "private" => DefaultSharing::Private,
        "firstprivate" => DefaultSharing::Firstprivate,
        _ => DefaultSharing::Shared,
    }
}

fn atomic_clause(kind: ClauseKind) -> Option<AtomicClause> {
    Some(match kind {
        ClauseKind::Read => AtomicClause::Read,
        ClauseKind::Write => AtomicClause::Write,
        ClauseKind::Update => AtomicClause::Update,
        ClauseKind::Capture => AtomicClause::Capture,
        ClauseKind::Compare => AtomicClause::Compare,
        _ => return None,
    })
}
