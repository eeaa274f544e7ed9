//! Follows the thread's number through a loop. It may choose memory, and do nothing else.

use rustc_hash::FxHashSet;

use super::Refusal;
use super::checks::refuse;
use super::memory::Memory;
use super::nest::Nest;
use super::roles::{Role, Roles};
use crate::analysis::canonical::Canonical;
use crate::analysis::sites::{Arrival, shares_a_loop};
use crate::analysis::threads::limits_of;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::sema::ir::{Expr, ExprKind, FunctionId, Init, Node, Program, Stmt, StmtKind, VarId};

/// The variables whose values come from the thread's number.
pub struct ByNumber(FxHashSet<VarId>);

impl ByNumber {
    pub fn find<'p>(nest: &Nest<'_, 'p>, roles: &Roles) -> Result<ByNumber, Refusal> {
        let mut vars = roles.with_role(|role| matches!(role, Role::Value));
        vars.retain(|var| {
            nest.site.is_thread_owned(nest.program, *var)
                && nest.threads.var_differs_by_thread(*var)
        });
        let mut found = ByNumber(vars);
        let flows = flows(nest);
        while let Some((var, _)) =
            flows.iter().find(|(var, value)| !found.0.contains(var) && found.taints(nest, value))
        {
            found.0.insert(*var);
        }
        let is_private = |var: VarId| {
            roles
                .vars
                .get(&var)
                .is_none_or(|each| matches!(each.role, Role::Private) && !each.is_last)
        };
        let mut allowed = FxHashSet::default();
        flows
            .iter()
            .filter(|(var, _)| is_private(*var))
            .for_each(|(_, value)| allow(value, &mut allowed));
        let is_wrapper = |code: &Stmt| {
            returned_by(code).is_some_and(|callee| gives_number(nest.program, callee))
        };
        let mut misuse = None;
        for code in nest.all_code().filter(|code| !is_wrapper(code)) {
            nest.walk_live(Node::Stmt(code), &mut |node| {
                let Node::Expr(expr) = node else { return };
                match &expr.kind {
                    ExprKind::Index(_, offset) => allow(offset, &mut allowed),
                    ExprKind::Binary(_, _, offset) if expr.ty.is_pointer() => {
                        allow(offset, &mut allowed)
                    }
                    ExprKind::Assign(target, _) => drop(allowed.insert(target.id)),
                    _ if !expr.ty.is_pointer()
                        && found.is_source(nest, expr)
                        && !allowed.contains(&expr.id) =>
                    {
                        misuse.get_or_insert(expr.span());
                    }
                    _ => {}
                }
            });
        }
        misuse.map_or(Ok(found), |span| {
            Err(refuse(&codes::THREAD_NUMBER, span, "this value differs from thread to thread"))
        })
    }

    /// Whether the thread's number takes part in choosing a place.
    pub fn chooses(&self, nest: &Nest, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Var(_) if !place.ty.is_pointer() => false,
            ExprKind::Index(pointer, index) => {
                self.chooses(nest, pointer) || self.taints(nest, index)
            }
            ExprKind::Deref(inner)
            | ExprKind::Decay(inner)
            | ExprKind::Member { base: inner, .. } => self.chooses(nest, inner),
            _ => self.taints(nest, place),
        }
    }

    fn is_source(&self, nest: &Nest, expr: &Expr) -> bool {
        expr.as_var().is_some_and(|var| self.0.contains(&var))
            || expr.as_call().is_some_and(|(callee, _)| gives_number(nest.program, callee))
                && super::target::query(nest, expr).is_none()
    }

    /// A number read from a thread's slot is that slot's concern, and taints nothing.
    fn taints(&self, nest: &Nest, value: &Expr) -> bool {
        let mut found = false;
        Node::Expr(value).walk(&mut |node| {
            let Node::Expr(part) = node else { return true };
            found |= self.is_source(nest, part);
            let is_read = matches!(
                part.kind,
                ExprKind::Index(..)
                    | ExprKind::Deref(_)
                    | ExprKind::Member { .. }
                    | ExprKind::Call(..)
            );
            !(is_read && part.ty.is_arithmetic() && !value.ty.is_pointer())
        });
        found
    }
}

/// Whether a function is `omp_get_thread_num`, or only returns what that does.
fn gives_number(program: &Program, function: FunctionId) -> bool {
    let inner =
        program[function].definition.as_ref().and_then(|definition| returned_by(&definition.body));
    &*program[inner.unwrap_or(function)].name == "omp_get_thread_num"
}

fn returned_by(body: &Stmt) -> Option<FunctionId> {
    let StmtKind::Return(Some(value)) = &body.unwrapped().kind else { return None };
    Some(value.without_casts().as_call()?.0)
}

/// Allows the operands of plain arithmetic.
fn allow(value: &Expr, allowed: &mut FxHashSet<crate::sema::ir::NodeId>) {
    allowed.insert(value.id);
    match &value.kind {
        ExprKind::Cast { value, .. } | ExprKind::Unary(_, value) => allow(value, allowed),
        ExprKind::Binary(_, a, b) => [a, b].into_iter().for_each(|operand| allow(operand, allowed)),
        _ => {}
    }
}

/// Each value that is given to a variable or a parameter.
fn flows<'p>(nest: &Nest<'_, 'p>) -> Vec<(VarId, &'p Expr)> {
    let mut flows = Vec::new();
    for code in nest.all_code() {
        nest.walk_live(Node::Stmt(code), &mut |node| match node {
            Node::Stmt(stmt) => {
                let declared = if let StmtKind::Decl(vars) = &stmt.kind { &vars[..] } else { &[] };
                flows.extend(declared.iter().filter_map(|each| {
                    if let Some(Init::Value(value)) = &each.init {
                        Some((each.var, value))
                    } else {
                        None
                    }
                }));
            }
            Node::Expr(Expr {
                kind: ExprKind::Assign(target, value) | ExprKind::Update { target, value, .. },
                ..
            }) => {
                flows.extend(target.as_var().map(|var| (var, &**value)));
            }
            Node::Expr(expr) => {
                if let Some((definition, args)) = expr.as_call().and_then(|(callee, args)| {
                    Some((nest.program[callee].definition.as_ref()?, args))
                }) {
                    flows.extend(definition.params.iter().copied().zip(args));
                }
            }
        });
    }
    flows.retain(|(_, value)| !nest.is_given(value.id));
    flows
}

/// Threads that cut their own chunks know which one each has. The first may get all partial results
/// only if no thread then works from the results of those before it.
pub fn check_partials(memory: &Memory) -> Result<(), Refusal> {
    let (nest, site) = (memory.nest, memory.nest.site);
    let is_partial =
        |var: &VarId| site.is_thread_owned(nest.program, *var) && memory.roles.is_folded(*var);
    let has_partials = memory.keeps_partials || memory.roles.vars.keys().any(is_partial);
    let function =
        nest.program[site.function].definition.as_ref().map(|definition| &definition.body);
    let scope = site.region().and_then(|region| region.body.as_ref()).or(function);
    let Some(scope) = scope.filter(|_| has_partials && site.arrival() == Arrival::Chunked) else {
        return Ok(());
    };
    let mut found = None;
    Node::Stmt(scope).walk(&mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let is_site = nest.threads.together.contains(&stmt.id)
            && Canonical::of(stmt).is_some_and(|form| nest.threads.differs_by_thread(form.first));
        let is_own = limits_of(stmt).iter().any(|limit| nest.threads.differs_by_thread(limit));
        found = found
            .or((is_own && !is_site && stmt.span().start > site.stmt.span().start)
                .then(|| stmt.span()));
        !is_site && !stmt.as_construct().is_some_and(shares_a_loop)
    });
    found.map_or(Ok(()), |later| {
        let message = "it leaves each thread's partial results for a loop that stays on the CPU";
        Err(Diagnostic::warning(&codes::CARRIED_STATE, site.pragma(), message)
            .with_related(later, "this loop may rely on them")
            .into())
    })
}
