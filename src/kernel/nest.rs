//! The loop that a site shares out, with the code that runs as part of it.

use rustc_hash::FxHashSet;

use super::Refusal;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, assigned_in, declared_in};
use crate::analysis::extremes::{KeptZero, kept_zero};
use crate::analysis::facts::Facts;
use crate::analysis::sites::{Arrival, Site};
use crate::analysis::threads::Threads;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    Expr, ExprKind, FunctionId, Length, Node, NodeId, Program, Stmt, StmtKind, Type, VarId,
};
use crate::passes::Log;
use crate::source::SourceMap;

pub struct Nest<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub program: &'p Program,
    pub threads: &'a Threads,
    pub sources: &'a SourceMap,
    pub site: &'a Site<'p>,
    /// The loops that the directive declares parallel, outermost first.
    pub loops: Vec<(&'p Stmt, Canonical<'p>)>,
    /// The defined functions that it really calls.
    pub callees: Vec<FunctionId>,
    /// The code of its declared reductions.
    pub extras: Vec<&'p Expr>,
    pub effects: Effects,
    /// Bounds that the call site evaluates.
    pub given: Vec<&'p Expr>,
    pub log: &'p Log,
}

impl<'a, 'p> Nest<'a, 'p> {
    pub fn new(
        facts: &'a Facts<'p>,
        threads: &'a Threads,
        sources: &'a SourceMap,
        site: &'a Site<'p>,
        log: &'p Log,
    ) -> Result<Self, Refusal> {
        let program = facts.program;
        let loops = associated_loops(site)?;
        let extras = site.construct.map(crate::analysis::calls::reduction_code).unwrap_or_default();
        let code = [Node::Stmt(loops[0].0)];
        let effects = Effects::of(facts, &code);
        let given = given_bounds(program, site, &loops[0].1, &|it| effects.may_write(facts, it))?;
        let mut nest = Nest {
            facts,
            program,
            threads,
            sources,
            site,
            loops,
            callees: Vec::new(),
            extras,
            effects,
            given,
            log,
        };
        nest.find_callees();
        Ok(nest)
    }

    pub fn outer(&self) -> &'p Stmt {
        self.loops[0].0
    }

    /// One iteration of the innermost parallel loop.
    pub fn body(&self) -> &'p Stmt {
        self.loops[self.loops.len() - 1].1.body
    }

    pub fn is_counter(&self, var: VarId) -> bool {
        self.loops.iter().any(|(_, form)| form.var == var)
    }

    pub fn is_given(&self, node: NodeId) -> bool {
        self.given.iter().any(|expr| expr.id == node)
    }

    pub fn name(&self, var: VarId) -> &'p str {
        &self.program[var].name
    }

    pub fn callee_bodies(&self) -> impl Iterator<Item = &'p Stmt> {
        self.callees
            .iter()
            .filter_map(|callee| self.program[*callee].definition.as_ref())
            .map(|each| &each.body)
    }

    /// The loop and the bodies of its callees.
    pub fn all_code(&self) -> impl Iterator<Item = &'p Stmt> {
        std::iter::once(self.outer()).chain(self.callee_bodies())
    }

    /// Whether the code may also reach a variable through a pointer.
    pub fn has_alias_of(&self, var: VarId) -> bool {
        let pointers = &self.facts.pointers;
        let is_alias = |it: &Expr| {
            it.is_in_memory()
                && it.enclosing_var().is_none()
                && pointers.objects_of(it).may_overlap(&pointers.of_var(var))
        };
        pointers.is_address_taken(var)
            && self.all_code().any(|it| Node::Stmt(it).any_expr(is_alias))
    }

    /// Whether an extreme is kept as by `m = m > x ? m : x`, which takes a NaN and drops it again.
    pub fn drops_nans(&self, var: VarId) -> bool {
        let updates = crate::analysis::idioms::accumulations(self.program, self.outer());
        updates.iter().any(|(_, it)| it.takes_nan && it.target.as_var() == Some(var))
    }

    /// Which zero the minimum or maximum in `var` keeps, if it may meet both.
    pub fn kept_zero(&self, var: VarId) -> Option<KeptZero> {
        let mut updates = crate::analysis::idioms::accumulations(self.program, self.outer());
        updates.retain(|(_, it)| it.target.as_var() == Some(var));
        let function = self.program[self.site.function].definition.as_ref();
        let scope =
            function.filter(|_| self.site.form.is_none()).map_or(self.outer(), |it| &it.body);
        kept_zero(self.facts, scope, &updates)
    }

    /// Visits the nodes of `code` that run on the device: not the given bounds, nor dead branches.
    pub fn walk_live<'c>(&self, code: Node<'c>, visit: &mut dyn FnMut(Node<'c>)) {
        if matches!(code, Node::Expr(expr) if self.is_given(expr.id)) {
            return;
        }
        visit(code);
        match self.program.taken_branch(code) {
            Some(branch) => branch.into_iter().for_each(|branch| self.walk_live(branch, visit)),
            None => code.each_child(&mut |child| self.walk_live(child, visit)),
        }
    }

    /// The variables that `code` uses but does not declare, each with its first use.
    pub fn free_variables(&self, code: Node<'p>) -> Vec<(VarId, crate::source::Span)> {
        let mut declared = declared_in(code);
        declared.retain(|var| self.program[*var].storage.is_automatic());
        let mut found: Vec<(VarId, crate::source::Span)> = Vec::new();
        self.walk_live(code, &mut |node| {
            let Node::Expr(expr) = node else { return };
            let is_new = |var: &VarId| !self.program[*var].is_system && !declared.contains(var);
            let named = expr.as_var().or_else(|| self.program.address_in(expr));
            for var in named.into_iter().chain(length_variables(expr)).filter(is_new) {
                if found.iter().all(|(other, _)| *other != var) {
                    found.push((var, expr.span()));
                }
            }
        });
        found
    }

    fn find_callees(&mut self) {
        let mut pending: Vec<Node<'p>> = self.extras.iter().map(|expr| Node::Expr(expr)).collect();
        pending.push(Node::Stmt(self.outer()));
        let (mut callees, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(code) = pending.pop() {
            self.walk_live(code, &mut |node| {
                let Node::Expr(expr) = node else { return };
                let Some((callee, _)) = expr.as_call().filter(|(callee, _)| seen.insert(*callee))
                else {
                    return;
                };
                if let Some(definition) = &self.program[callee].definition {
                    callees.push(callee);
                    pending.push(Node::Stmt(&definition.body));
                }
            });
        }
        self.callees = callees;
    }
}

/// The variables that give the strides or the size which `expr` needs.
fn length_variables(expr: &Expr) -> Vec<VarId> {
    let mut ty = if let ExprKind::SizeOf(ty) = &expr.kind { Some(ty) } else { expr.ty.element() };
    let mut vars = Vec::new();
    while let Some(Type::Array(element, length)) = ty {
        if let Length::Variable(length) = length {
            Node::Expr(length).each_expr(|part| vars.extend(part.as_var()));
        }
        ty = Some(element);
    }
    vars
}

fn associated_loops<'p>(site: &Site<'p>) -> Result<Vec<(&'p Stmt, Canonical<'p>)>, Refusal> {
    let refuse = |span, what: &str| Diagnostic::warning(&codes::NOT_CANONICAL, span, what).into();
    let outer = site
        .code()
        .ok_or_else(|| refuse(site.pragma(), "no loop follows the directive"))?
        .unwrapped();
    if let StmtKind::Opaque(opaque) = &outer.kind {
        return Err(super::checks::not_understood(outer.span(), &opaque.what));
    }
    let form = Canonical::of(outer)
        .ok_or_else(|| refuse(outer.span(), "this is not a loop that counts"))?;
    let mut loops = vec![(outer, form)];
    // With code between the loops, the inner one is left to the dependence test.
    while loops.len() < site.depth() {
        let inner = loops[loops.len() - 1].1.body.unwrapped();
        let Some(form) = Canonical::of(inner) else { break };
        loops.push((inner, form));
    }
    for (stmt, form) in &loops {
        if assigned_in(Node::Stmt(form.body)).contains(&form.var) {
            let unread = first_opaque(form.body)
                .map(|(span, what)| super::checks::not_understood(span, what));
            return Err(unread
                .unwrap_or_else(|| refuse(stmt.span(), "the body changes the loop's counter")));
        }
        if form
            .header_exprs()
            .any(|expr| Node::Expr(expr).any_expr(|part| part.written_place().is_some()))
        {
            return Err(refuse(stmt.span(), "the loop's bounds have side effects"));
        }
    }
    Ok(loops)
}

/// Code that is not understood counts as changing all that it names.
fn first_opaque(body: &Stmt) -> Option<(crate::source::Span, &str)> {
    let mut found = None;
    Node::Stmt(body).walk(&mut |node| {
        found = found.or(match node {
            Node::Expr(it @ Expr { kind: ExprKind::Opaque(opaque, _), .. }) => {
                Some((it.span(), &*opaque.what))
            }
            Node::Stmt(it @ Stmt { kind: StmtKind::Opaque(opaque), .. }) => {
                Some((it.span(), &*opaque.what))
            }
            Node::Stmt(_) | Node::Expr(_) => None,
        });
        found.is_none()
    });
    found
}

/// Bounds that are more than integer arithmetic are best left to the host, if they read no memory.
/// Those of a thread may read what no kernel writes, which `translate` makes sure of.
fn given_bounds<'p>(
    program: &Program,
    site: &Site<'p>,
    form: &Canonical<'p>,
    may_write: &dyn Fn(&Expr) -> bool,
) -> Result<Vec<&'p Expr>, Refusal> {
    let can_repeat = |expr: &Expr| {
        let is_foreign = |part: &Expr| {
            let is_load = matches!(part.kind, ExprKind::Deref(_) | ExprKind::Index(..));
            is_load && (site.arrival() != Arrival::Chunked || may_write(part))
                || part.arguments().iter().any(|arg| !arg.ty.is_arithmetic())
        };
        expr.ty.is_integer()
            && expr.extent.opens
            && expr.extent.closes
            && super::checks::can_repeat(program, expr)
            && !Node::Expr(expr).any_expr(is_foreign)
    };
    let header =
        [form.first, form.bound].into_iter().chain(form.step.map(Expr::without_implicit_casts));
    if site.arrival() == Arrival::Chunked {
        let refusal = || {
            Diagnostic::warning(
                &codes::NOT_CANONICAL,
                site.pragma(),
                "each thread's bounds must stay as they are during the loop",
            )
        };
        // No directive promises that the bound and the step are the same in every iteration.
        let changes = |it: &Expr| (it.as_var().is_some() || it.is_in_memory()) && may_write(it);
        let stays = |it: &Expr| it.id == form.first.id || !Node::Expr(it).any_expr(changes);
        return header
            .map(|it| (can_repeat(it) && stays(it)).then_some(it).ok_or_else(|| refusal().into()))
            .collect();
    }
    let is_beyond = |part: &Expr| matches!(part.ty, Type::Float(_)) || part.as_call().is_some();
    Ok(header
        .filter(|expr| {
            can_repeat(expr)
                && program.constant_value(expr).is_none()
                && Node::Expr(expr).any_expr(is_beyond)
        })
        .collect())
}
