//! Chooses which loops are spread over which axes of the grid.
//!
//! The directive's own loops always are. Below them, the loops at one depth form a level, and a
//! level is spread too if its iterations are provably independent. The statements between levels
//! are then either repeated by every thread, if they only compute private values, or left to the
//! first thread along the new axis. Kernels stride over their loops, so an axis with one thread is
//! the serial loop again: that is the fallback when a condition fails at launch.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::Axis;
use super::memory::{Memory, Owner, Requirements};
use super::nest::Nest;
use super::plan::Threads;
use super::roles::{Role, Roles};
use crate::analysis::bounds::Bounds;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, is_pure};
use crate::analysis::footprint;
use crate::analysis::idioms;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::sema::ir::{LeafKind, Node, NodeId, Stmt, StmtKind, VarId};

/// A loop this short is better unrolled in one thread.
const TINY_TRIPS: i128 = 12;
/// Stands in for a trip count that the launcher cannot compute.
const GUESSED_TRIPS: [i128; 2] = [1 << 18, 32];

#[derive(Default)]
pub struct Mapping {
    pub axes: FxHashMap<NodeId, Axis>,
    /// Statements that only the first thread along these axes runs.
    pub singles: FxHashMap<NodeId, Vec<Axis>>,
    pub threads: Vec<Threads>,
    pub requirements: Requirements,
    pub description: String,
}

struct Level<'p> {
    loops: Vec<&'p Stmt>,
    singles: Vec<&'p Stmt>,
    is_conditional: bool,
}

struct Mapper<'a, 'p> {
    nest: &'a Nest<'a, 'p>,
    roles: &'a Roles<'p>,
    memory: &'a Memory<'a, 'p>,
}

/// `in_order` keeps each iteration of the outermost loop on one thread.
pub fn choose<'p>(
    nest: &Nest<'_, 'p>,
    roles: &Roles<'p>,
    memory: &Memory<'_, 'p>,
    in_order: bool,
) -> Mapping {
    let mapper = Mapper { nest, roles, memory };
    let declared = nest.loops.iter().take(if in_order { 1 } else { 3 });
    let mut levels: Vec<Level> = declared
        .map(|(stmt, _)| Level { loops: vec![stmt], singles: Vec::new(), is_conditional: false })
        .collect();
    let mut requirements = Requirements::default();
    let mut candidates = if !in_order && mapper.can_split_iterations() {
        mapper.loops_in(nest.body())
    } else {
        Vec::new()
    };
    while !candidates.is_empty() && levels.len() < 3 {
        if let Some((singles, proof)) = mapper.prove(&candidates, &levels) {
            levels.push(Level {
                loops: candidates.clone(),
                singles,
                is_conditional: !proof.is_empty(),
            });
            requirements.extend(proof);
        }
        let bodies = candidates.iter().filter_map(|stmt| Canonical::of(stmt));
        candidates = bodies.flat_map(|form| mapper.loops_in(form.body)).collect();
    }
    mapper.assign_axes(&levels, requirements)
}

impl<'p> Mapper<'_, 'p> {
    fn can_split_iterations(&self) -> bool {
        let (nest, program) = (self.nest, self.nest.program);
        let is_plain = |(var, variable): (&VarId, &super::roles::Variable)| match &variable.role {
            Role::Reduced(_) => idioms::reduction_of(program, nest.outer(), *var).is_some(),
            Role::Linear(_) | Role::Scanned(_) | Role::Selected => false,
            _ => !variable.is_last,
        };
        let is_groups = |region: &super::memory::Region| {
            region.copy.as_ref().is_none_or(|copy| copy.owner == Owner::Group)
        };
        self.roles.vars.iter().all(is_plain)
            && self.memory.regions.iter().all(is_groups)
            && !nest.body().holds_named_label()
    }

    /// The outermost loops in `code` that are worth spreading.
    fn loops_in(&self, code: &'p Stmt) -> Vec<&'p Stmt> {
        if let Some(form) = Canonical::of(code) {
            let Some(run) = self
                .memory
                .trace
                .loop_of(code)
                .map(|id| &self.memory.trace[id])
                .filter(|run| run.completes)
            else {
                return Vec::new();
            };
            let is_tiny = run
                .trips
                .as_ref()
                .and_then(Poly::as_constant)
                .is_some_and(|trips| trips <= TINY_TRIPS);
            return if is_tiny { self.loops_in(form.body) } else { vec![code] };
        }
        parts(code).into_iter().flatten().flat_map(|part| self.loops_in(part)).collect()
    }

    fn ids(&self, loops: &[&Stmt]) -> Vec<LoopId> {
        loops.iter().filter_map(|stmt| self.memory.trace.loop_of(stmt)).collect()
    }

    fn prove(
        &self,
        loops: &[&'p Stmt],
        outer: &[Level<'p>],
    ) -> Option<(Vec<&'p Stmt>, Requirements)> {
        let mut singles = Vec::new();
        self.sort(self.nest.body(), loops, &mut singles)?;
        let pieces: Vec<&Stmt> = loops.iter().chain(&singles).copied().collect();
        (pieces.iter().all(|piece| self.keeps_scalars_inside(piece))
            && self.keep_arrays_inside(&pieces))
        .then_some(())?;
        let mut fixed = self.memory.parallel_loops();
        fixed.extend(outer.iter().flat_map(|level| self.ids(&level.loops)));
        let ids = self.ids(loops);
        let by_first: Vec<_> =
            singles.iter().map(|single| self.memory.trace.accesses_of(single)).collect();
        let is_repeated = |access: &Access| {
            !access.context.loops.iter().any(|id| ids.contains(id))
                && !by_first
                    .iter()
                    .any(|own| own.as_ptr_range().contains(&std::ptr::from_ref(access)))
        };
        let is_inside = |access: &Access| !access.context.loops.is_empty();
        Some((singles, self.memory.prove(&ids, &fixed, &|_| true, &is_inside, &is_repeated)?))
    }

    /// Collects the statements around `loops` that only one thread may run.
    fn sort(&self, code: &'p Stmt, loops: &[&'p Stmt], singles: &mut Vec<&'p Stmt>) -> Option<()> {
        if loops.iter().any(|each| each.id == code.id) {
            return Canonical::of(code)?
                .header_exprs()
                .all(|expr| self.is_repeatable(Node::Expr(expr)))
                .then_some(());
        }
        if !loops.iter().any(|each| holds(code, each)) {
            if !self.is_repeatable(Node::Stmt(code)) {
                (!matches!(code.kind, StmtKind::Decl(_)) && !jumps_out(code)).then_some(())?;
                singles.push(code);
            }
            return Some(());
        }
        let inner = Canonical::of(code).map(|form| vec![form.body]).or_else(|| parts(code))?;
        let mut header = Vec::new();
        Node::Stmt(code).each_child(&mut |child| header.push(child));
        header.retain(|child| !matches!(child, Node::Stmt(stmt) if inner.iter().any(|part| part.id == stmt.id)));
        header.into_iter().all(|part| self.is_repeatable(part)).then_some(())?;
        inner.into_iter().try_for_each(|part| self.sort(part, loops, singles))
    }

    /// Whether it changes nothing but the thread's own variables.
    fn is_repeatable(&self, code: Node<'p>) -> bool {
        let is_shared = |access: &Access| {
            access.writes && self.memory.region_of(&access.address.root).is_some()
        };
        let folds =
            code.any_expr(|expr| expr.as_var().is_some_and(|var| self.roles.is_folded(var)));
        let writes = match code {
            Node::Stmt(stmt) => self.memory.trace.accesses_of(stmt).iter().any(is_shared),
            Node::Expr(expr) => {
                !is_pure(self.nest.program, expr)
                    && code.any_expr(|part| {
                        part.as_call().is_some()
                            || part.written_place().is_some_and(|place| {
                                place.as_var().is_none_or(|var| {
                                    matches!(self.roles.role(var), Some(Role::Memory))
                                })
                            })
                    })
            }
        };
        !folds && !writes
    }

    /// Whether the private scalars that `piece` sets are of no concern to other iterations or later code.
    fn keeps_scalars_inside(&self, piece: &'p Stmt) -> bool {
        let form = Canonical::of(piece).filter(|_| self.memory.trace.loop_of(piece).is_some());
        let declared = declared_in(Node::Stmt(piece));
        let is_own = |var: &VarId| {
            !declared.contains(var)
                && !self.roles.is_folded(*var)
                && !matches!(self.roles.role(*var), Some(Role::Memory))
        };
        assigned_in(Node::Stmt(piece))
            .into_iter()
            .filter(is_own)
            .filter(|var| self.nest.program[*var].ty.is_scalar())
            .all(|var| {
                let is_carried = form.is_some_and(|form| {
                    form.var != var && Liveness::of(var).is_exposed_in(form.body)
                });
                !is_carried && !Liveness::of(var).is_live_after(piece, self.nest.body())
            })
    }

    /// The same for private memory: it is declared inside a piece, or refilled by each iteration.
    fn keep_arrays_inside(&self, pieces: &[&'p Stmt]) -> bool {
        let trace = self.memory.trace;
        let mut outer = declared_in(Node::Stmt(self.nest.outer()));
        outer.extend(self.roles.with_role(|role| !matches!(role, Role::Memory)));
        pieces.iter().for_each(|piece| {
            declared_in(Node::Stmt(piece)).iter().for_each(|var| _ = outer.remove(var))
        });
        let is_outer = |root: &Root| {
            matches!(root, Root::Allocated(_))
                || matches!(root, Root::Object(var) if outer.contains(var))
        };
        let written = pieces
            .iter()
            .flat_map(|piece| trace.accesses_of(piece))
            .filter(|access| access.writes && is_outer(&access.address.root));
        written.map(|access| &access.address.root).unique().all(|root| {
            let of_root = |accesses: &'_ [Access<'p>]| {
                accesses.iter().filter(|access| access.address.root == *root).count()
            };
            let inside: usize = pieces.iter().map(|piece| of_root(trace.accesses_of(piece))).sum();
            inside == of_root(&trace.accesses)
                && pieces.iter().all(|piece| self.refills(piece, root))
        })
    }

    /// Whether each iteration of `piece` reads only bytes of `root` that it has written itself.
    fn refills(&self, piece: &Stmt, root: &Root) -> bool {
        let trace = self.memory.trace;
        let own = trace.loop_of(piece);
        let is_inner =
            |id: &LoopId| trace[*id].stmt.id != piece.id && (own.is_none() || Some(*id) > own);
        let is_free = |atom: &Atom| {
            matches!(atom, Atom::Unknown(_)) || matches!(atom, Atom::Counter(id) if is_inner(id))
        };
        let bytes = |access: &Access| {
            let range = footprint::range_of(
                &access.address.offset,
                &access.bytes,
                &access.context,
                &Bounds { trace, is_free: &is_free },
            )?;
            let (start, length) = (range.offset.as_constant()?, range.bytes.as_constant()?);
            (range.dims.is_empty() && range.requires.is_empty())
                .then_some((start..start + length, range.sure))
        };
        let accesses: Vec<_> =
            trace.accesses_of(piece).iter().filter(|access| access.address.root == *root).collect();
        accesses.iter().enumerate().filter(|(_, access)| !access.writes).all(|(at, read)| {
            let earlier = accesses[..at].iter().filter(|write| write.writes && write.context.sure);
            let shares_loop = |write: &Access| {
                write.context.loops.iter().any(|id| is_inner(id) && read.context.loops.contains(id))
            };
            let filled: FxHashSet<i128> = earlier
                .clone()
                .filter(|write| !shares_loop(write))
                .filter_map(|write| bytes(write))
                .filter(|(_, sure)| *sure)
                .flat_map(|(range, _)| range.take(4096))
                .collect();
            earlier.into_iter().any(|write| {
                write.address == read.address
                    && write.bytes == read.bytes
                    && read.context.loops.starts_with(&write.context.loops)
            }) || bytes(read).is_some_and(|(mut range, _)| range.all(|byte| filled.contains(&byte)))
        })
    }

    /// Adjacent threads get the level that moves through memory in the smallest steps.
    fn assign_axes(&self, levels: &[Level<'p>], requirements: Requirements) -> Mapping {
        let order = (0..levels.len())
            .rev()
            .sorted_by_key(|at| std::cmp::Reverse(self.nearness(&levels[*at])));
        let mut mapping = Mapping { requirements, ..Mapping::default() };
        let mut phrases = Vec::new();
        for (at, axis) in order.zip([Axis::X, Axis::Y, Axis::Z]) {
            let level = &levels[at];
            mapping.axes.extend(level.loops.iter().map(|stmt| (stmt.id, axis)));
            level
                .singles
                .iter()
                .for_each(|stmt| mapping.singles.entry(stmt.id).or_default().push(axis));
            mapping.threads.push(Threads {
                axis,
                count: self.width(level, at),
                is_conditional: level.is_conditional,
            });
            let counters = level
                .loops
                .iter()
                .filter_map(|stmt| Canonical::of(stmt))
                .map(|form| self.nest.name(form.var));
            phrases.push(format!(
                "{} on {}",
                counters.unique().join(" and "),
                ["x", "y", "z"][axis as usize]
            ));
        }
        Mapping { description: phrases.join(", "), ..mapping }
    }

    /// How many accesses would be coalesced, weighted by how often they run.
    fn nearness(&self, level: &Level) -> i64 {
        let ids = self.ids(&level.loops);
        let score = |access: &Access| {
            let id = access.context.loops.iter().find(|id| ids.contains(id))?;
            let step = access.address.offset.linear_in(&Atom::Counter(*id))?.0;
            let near = step.as_constant().filter(|step| {
                *step != 0 && !access.address.root.mentions(&|atom| *atom == Atom::Counter(*id))
            })?;
            Some(
                (1 << 20) / near.abs().max(8) as i64
                    * (1 << (2 * access.context.loops.len().min(8))),
            )
        };
        self.memory
            .regions
            .iter()
            .flat_map(|region| &region.accesses)
            .filter_map(|access| score(access))
            .sum()
    }

    fn width(&self, level: &Level, depth: usize) -> Poly {
        let trace = self.memory.trace;
        let most = |id: &LoopId| {
            self.memory.with_bounds(|bounds| bounds.highest(trace[*id].trips.as_ref()?))
        };
        let widths = self
            .ids(&level.loops)
            .iter()
            .filter_map(most)
            .unique()
            .reduce(|a, b| Poly::op(Op::Max, a, b));
        widths.unwrap_or_else(|| Poly::constant(GUESSED_TRIPS[depth.min(1)]))
    }
}

/// The statements of a block, a branch or a `simd` construct.
fn parts(code: &Stmt) -> Option<Vec<&Stmt>> {
    match &code.kind {
        StmtKind::Block(stmts) => Some(stmts.iter().collect()),
        StmtKind::If { then, otherwise, .. } => {
            Some([then].into_iter().chain(otherwise).map(|arm| &**arm).collect())
        }
        StmtKind::Omp(construct)
            if !construct.has(LeafKind::Critical) && !construct.has(LeafKind::Atomic) =>
        {
            Some(construct.body.iter().collect())
        }
        _ => None,
    }
}

fn holds(code: &Stmt, inner: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(code).each_stmt(|stmt| found |= stmt.id == inner.id);
    found
}

fn jumps_out(code: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(code).walk(&mut |node| match node {
        Node::Stmt(stmt) => {
            found |= matches!(stmt.kind, StmtKind::Continue | StmtKind::Break);
            !stmt.is_loop()
        }
        Node::Expr(_) => false,
    });
    found
}
