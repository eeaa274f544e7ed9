//! What an inner loop accumulates, and so could be kept in registers or shared out among lanes.

use itertools::Itertools;

use super::Mapper;
use super::tiles::names_any;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, is_pure, only_reads};
use crate::analysis::extremes::{KeptZero, kept_zero};
use crate::analysis::idioms::{self, Update};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, Root};
use crate::ir::{Expr, Length, Node, ReductionOp, Stmt, StmtKind, Type, VarId};
use crate::kernel::roles::Role;
use crate::passes::device::Kernel;
use crate::passes::device::promote::Place;
use crate::passes::device::rfactor::Part;

/// The most elements of a private array that count as separate sums.
const MOST_ELEMENTS: u64 = 16;

#[derive(Clone, Debug)]
pub struct Sum<'p> {
    pub store: Store<'p>,
    pub op: ReductionOp,
    pub ty: Type,
    /// It is a minimum or maximum that keeps the first of several zeros, which may differ.
    pub keeps_first_zero: bool,
    /// Its order shows in other ways too, so the loop runs again after a NaN. If this holds, also after a zero.
    pub recheck: Option<bool>,
}

#[derive(Clone, Debug)]
pub enum Store<'p> {
    Scalar(VarId),
    /// Each element of a small private array.
    Array(VarId, u64),
    /// Each of so many members of a private struct, such as a vector in space or a complex number.
    Members(VarId, usize),
    /// An extreme, and the first iteration that has it.
    Located {
        best: VarId,
        at: VarId,
    },
    /// One place in shared memory, and the expressions in the loop that name it.
    Place(Place<'p>),
}

impl Sum<'_> {
    pub fn is_in(&self, var: VarId) -> bool {
        match self.store {
            Store::Scalar(own) | Store::Array(own, _) | Store::Members(own, _) => own == var,
            Store::Located { best, at } => best == var || at == var,
            Store::Place(_) => false,
        }
    }

    /// Whether its parts must say from which iteration they come.
    pub fn follows_order(&self) -> bool {
        self.keeps_first_zero
            || self.recheck.is_some()
            || matches!(self.store, Store::Located { .. })
    }

    /// The registers that hold it, if it is not in memory.
    pub fn parts<'k>(&self, kernel: &Kernel<'k>) -> Vec<Part<'k>> {
        let places = match self.store {
            Store::Scalar(var) => vec![kernel.var(var)],
            Store::Array(var, count) => {
                (0..count).map(|at| kernel.var(var).at(i128::from(at))).collect()
            }
            Store::Members(var, count) => {
                let member = |at| kernel.build.member(kernel.build.var(var), at);
                (0..count).map(|at| kernel.term(&member(at))).collect()
            }
            Store::Located { .. } | Store::Place(_) => Vec::new(),
        };
        places
            .into_iter()
            .map(|place| Part { place, op: self.op.clone(), has_start: true })
            .collect()
    }

    pub fn takes_over(&self, access: &Access) -> bool {
        matches!(&self.store, Store::Place(place) if place.nodes.contains(&access.expr.id))
    }
}

impl<'p> Mapper<'_, 'p> {
    /// The sums of a loop whose parts may be combined in any order.
    pub(super) fn shareable_sums_of(&self, stmt: &'p Stmt) -> Vec<Sum<'p>> {
        let code = self.nest.callee_bodies().chain([stmt]);
        let mut updates = code.flat_map(|code| idioms::accumulations(self.nest.program, code));
        let has_order = updates.any(|(_, update)| update.takes_nan);
        let mut sums = self.sums_of(stmt);
        let is_extreme = |sum: &Sum| matches!(sum.op, ReductionOp::Min | ReductionOp::Max);
        let ascends = Canonical::of(stmt)
            .is_some_and(|it| it.ascends() && self.nest.program[it.var].ty.is_integer());
        let may_rerun = self.may_run_again(stmt, &sums);
        sums.retain_mut(|sum| {
            if !is_extreme(sum) || sum.ty.is_integer() {
                return true;
            }
            let kept = self.kept_zero(sum, stmt);
            let is_free = !has_order && kept.is_none_or(|it| it == KeptZero::First && ascends);
            sum.keeps_first_zero = is_free && kept.is_some();
            sum.recheck = (!is_free).then_some(kept.is_some());
            is_free || may_rerun
        });
        sums
    }

    /// Whether a loop changes nothing but scalars, and each of its sums only by whole statements.
    fn may_run_again(&self, stmt: &Stmt, sums: &[Sum]) -> bool {
        let (program, mut updates) = (self.nest.program, Vec::new());
        Node::Stmt(stmt).each_stmt(|it| {
            updates.extend(if let StmtKind::Expr(update) = &it.kind {
                Some(update.id)
            } else {
                None
            })
        });
        let is_lasting = |it: &Expr| {
            let set = it.written_place().and_then(Expr::as_var);
            set.is_some_and(|var| {
                sums.iter().any(|sum| sum.is_in(var)) && !updates.contains(&it.id)
            }) || it.as_var().is_some_and(|var| self.roles.is_folded(var))
                || it.as_call().is_some() && !only_reads(program, it)
        };
        sums.iter().all(|it| matches!(it.store, Store::Scalar(_)))
            && self.located_extremes(stmt).is_empty()
            && self.memory.trace.accesses_of(stmt).iter().all(|it| !it.writes)
            && Canonical::of(stmt)
                .is_some_and(|it| !names_any(Node::Expr(it.first), &self.set_in([stmt])))
            && !Node::Stmt(stmt).any_expr(is_lasting)
    }

    /// One in memory may be updated under several names, so any update but a scalar's may be its own.
    fn kept_zero(&self, sum: &Sum, stmt: &'p Stmt) -> Option<KeptZero> {
        let scalar = if let Store::Scalar(var) = sum.store { Some(var) } else { None };
        let holds = |code: &&Stmt| {
            let mut found = false;
            Node::Stmt(code).each_stmt(|it| found |= it.id == stmt.id);
            found
        };
        let own = self.nest.all_code().find(holds).map(|scope| (scope, stmt));
        let callees = self.nest.callee_bodies().filter(|_| scalar.is_none()).map(|it| (it, it));
        let kept = own.into_iter().chain(callees).filter_map(|(scope, code)| {
            let mut updates = idioms::accumulations(self.nest.program, code);
            updates.retain(|(_, it)| it.target.as_var() == scalar);
            kept_zero(self.nest.facts, scope, &updates)
        });
        kept.reduce(|a, b| if a == b { a } else { KeptZero::Either })
    }

    fn sums_of(&self, stmt: &'p Stmt) -> Vec<Sum<'p>> {
        let accesses = self.memory.trace.accesses_of(stmt);
        let written = accesses
            .iter()
            .filter(|access| access.writes)
            .map(|access| &access.address.root)
            .unique_by(|root| self.memory.buffer_of(root).ok_or(*root));
        let in_memory = written.flat_map(|root| self.sums_in(root, stmt)).flatten();
        let mut sums: Vec<Sum> = self.scalar_sums(stmt).chain(in_memory).collect();
        sums.retain(|sum| sum.ty != Type::Bool && self.nest.program.size_of(&sum.ty) >= Some(4));
        sums
    }

    /// An outer variable that only dead branches use has no role, and kernels do not declare it.
    pub(super) fn has_copy_of(&self, var: VarId) -> bool {
        let role = self.roles.role(var);
        role.map_or(self.memory.trace.locals.contains(&var), |it| matches!(it, Role::Private))
    }

    fn scalar_sums(&self, stmt: &'p Stmt) -> impl Iterator<Item = Sum<'p>> {
        let (program, declared) = (self.nest.program, declared_in(Node::Stmt(stmt)));
        let form = Canonical::of(stmt);
        let is_carried = move |var: &VarId| {
            !declared.contains(var)
                && self.has_copy_of(*var)
                && !self.nest.facts.pointers.is_address_taken(*var)
                && form.is_some_and(|form| {
                    form.var != *var && Liveness::of(*var).is_exposed_in(form.body)
                })
        };
        assigned_in(Node::Stmt(stmt)).into_iter().sorted().filter(is_carried).filter_map(
            move |var| {
                let op = idioms::reduction_of(program, stmt, var)?;
                let (store, ty) = (Store::Scalar(var), program[var].ty.clone());
                Some(Sum { store, op, ty, keeps_first_zero: false, recheck: None })
            },
        )
    }

    /// The sums that the loop keeps in what `root` leads to. Other accesses to a buffer are left to the proof.
    fn sums_in(&self, root: &Root, stmt: &'p Stmt) -> Option<Vec<Sum<'p>>> {
        let (program, buffer) = (self.nest.program, self.memory.buffer_of(root));
        let is_alike = |access: &&Access| {
            access.address.root == *root
                || (buffer.is_some() && self.memory.buffer_of(&access.address.root) == buffer)
        };
        let accesses: Vec<&Access> =
            self.memory.trace.accesses_of(stmt).iter().filter(is_alike).collect();
        let code = self.nest.callee_bodies().filter(|_| buffer.is_none()).chain([stmt]);
        let all: Vec<_> = code.flat_map(|code| idioms::accumulations(program, code)).collect();
        let update_of = |access: &&Access| {
            let holds = |node: &Node| node.any_expr(|part| part.id == access.expr.id);
            all.iter()
                .find(|(node, update)| holds(node) && idioms::same(update.target, access.expr))
                .map(|(_, update)| update)
        };
        let stays = |it: &&Access| {
            let id = self.memory.trace.loop_of(stmt);
            !it.address.mentions(&|atom| matches!(atom, Atom::Counter(own) if Some(*own) >= id))
        };
        let is_summed = |it: &&Access| stays(it) && update_of(it).is_some();
        let accesses =
            accesses.iter().copied().filter(|it| buffer.is_none() || is_summed(it)).collect_vec();
        let updates: Vec<&Update> = accesses.iter().map(update_of).collect::<Option<_>>()?;
        let (op, ty) = (
            idioms::common_reduction(updates.iter().copied())?,
            updates.first()?.target.ty.clone(),
        );
        let stores = match root {
            _ if buffer.is_some() => {
                let addresses = accesses.iter().map(|it| &it.address).unique();
                let alike = |address| {
                    accesses.iter().copied().filter(|it| it.address == address).collect_vec()
                };
                addresses
                    .map(|it| self.place(&alike(it.clone()), &op, stmt))
                    .collect::<Option<_>>()?
            }
            Root::Object(var)
                if !declared_in(Node::Stmt(stmt)).contains(var) && self.is_in_loop_itself(*var) =>
            {
                vec![self.small_aggregate(*var, &ty)?]
            }
            Root::Object(_)
            | Root::Pointer(_)
            | Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => return None,
        };
        let sum = |store| Sum {
            store,
            op: op.clone(),
            ty: ty.clone(),
            keeps_first_zero: false,
            recheck: None,
        };
        let is_exact = accesses.iter().all(|access| access.exact && access.expr.ty == ty);
        is_exact.then(|| stores.into_iter().map(sum).collect())
    }

    /// A variable that consists of a few numbers of one type.
    fn small_aggregate(&self, var: VarId, ty: &Type) -> Option<Store<'p>> {
        let program = self.nest.program;
        if let Type::Array(element, Length::Fixed { value, .. }) = &program[var].ty {
            return (**element == *ty && *value <= MOST_ELEMENTS)
                .then_some(Store::Array(var, *value));
        }
        let Type::Record(record) = program[var].ty else { return None };
        let (record, fields) = (&program[record], &program[record].fields);
        let is_plain = fields.iter().all(|it| it.ty == *ty && !it.is_bit_field);
        (is_plain && !record.is_union && fields.len() as u64 <= MOST_ELEMENTS)
            .then_some(Store::Members(var, fields.len()))
    }

    fn is_in_loop_itself(&self, var: VarId) -> bool {
        let is_own = matches!(self.roles.role(var), Some(Role::Private))
            || declared_in(Node::Stmt(self.nest.outer())).contains(&var);
        is_own && !self.nest.program.has_tunable_length(&self.nest.program[var].ty)
    }

    /// A place that can be named outside the loop as well. Only of a sum can it be told afterwards
    /// whether any iteration has updated it.
    fn place(&self, accesses: &[&Access<'p>], op: &ReductionOp, stmt: &Stmt) -> Option<Store<'p>> {
        let is_direct =
            |it: &Access| it.context.loops.last().copied() == self.memory.trace.loop_of(stmt);
        let (target, is_sure) =
            (accesses[0].expr, accesses.iter().any(|it| it.context.sure && is_direct(it)));
        let changing = &assigned_in(Node::Stmt(stmt)) | &declared_in(Node::Stmt(stmt));
        let is_object = |var: VarId| matches!(self.roles.role(var), Some(Role::Memory));
        let changes = |part: &Expr| {
            part.as_var().is_some_and(|var| !is_object(var) && changing.contains(&var))
        };
        let atomic = self.memory.all_atomic_places();
        let is_steady = |access: &&Access| {
            (is_sure || matches!(op, ReductionOp::Add))
                && access.address.root.is_definite()
                && idioms::same(access.expr, target)
                && !atomic.contains(&access.expr.id)
                && !access.address.mentions(&|atom| matches!(atom, Atom::Unknown(_)))
        };
        (accesses.iter().all(is_steady)
            && is_pure(self.nest.program, target)
            && !Node::Expr(target).any_expr(changes))
        .then(|| {
            Store::Place(Place {
                expr: target,
                is_sure,
                nodes: accesses.iter().map(|it| it.expr.id).collect(),
            })
        })
    }
}
