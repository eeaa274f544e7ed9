//! The small loops of a stencil or a filter, which are unrolled so that the points of a thread can
//! share their loads.

use itertools::Itertools;

use super::Mapper;
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId, Trace};
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, Type, VarId};
use crate::kernel::roles::Role;
use crate::passes::device::bind::bind;
use crate::passes::device::interior::{Extent, Setting, interior, specialise};
use crate::passes::device::split::Split;
use crate::passes::device::{Binding, Kernel};

/// More accesses for each point make the unrolled code too long.
pub(super) const MOST_ACCESSES: i128 = 256;
const LONGEST_SIDE: i128 = 64;
/// A window whose size only the launch knows is compiled for these lengths of its sides.
const USUAL_SIDES: [i128; 3] = [3, 5, 7];

pub(super) struct Window {
    /// Each loop, with the most iterations that it has.
    pub loops: Vec<(LoopId, i128)>,
    /// The parameters that decide those, and the values for which it is compiled, in ascending order.
    sizes: Vec<Atom>,
    values: Vec<i128>,
}

impl Window {
    pub fn is_constant(&self) -> bool {
        self.sizes.is_empty()
    }

    /// How often one point makes an access.
    pub fn repeats(&self, access: &Access) -> i128 {
        self.loops.iter().filter(|it| access.context.loops.contains(&it.0)).map(|it| it.1).product()
    }

    pub fn accesses(&self, values: &[&Access]) -> i128 {
        values.iter().map(|it| self.repeats(it)).sum()
    }

    pub fn needs(&self) -> Vec<Poly> {
        let sizes = self.sizes.iter().cloned().map(Poly::atom).collect_vec();
        let Some(((least, most), first)) =
            self.values.first().zip(self.values.last()).zip(sizes.first())
        else {
            return Vec::new();
        };
        let above = first + -least;
        let parity = Poly::op(Op::C(BinaryOp::Rem), above.clone(), Poly::constant(2));
        let is_every_second = self.values.get(1).is_some_and(|it| it - least == 2);
        let within = [above, &-first + *most].into_iter().chain(is_every_second.then(|| -&parity));
        within.chain(sizes.iter().tuple_windows().flat_map(|(a, b)| [a - b, b - a])).collect()
    }
}

impl<'p> Mapper<'_, 'p> {
    /// All loops inside a point's loop, if they are small.
    pub(super) fn window_in(&self, point: &Stmt) -> Option<Window> {
        let trace = self.memory.trace;
        let own = trace.loop_of(point)?;
        let ids = trace.loop_ids().filter(|id| self.loops_around(*id).contains(&own)).collect_vec();
        let trips = ids.iter().map(|id| trace[*id].trips.as_ref().map(|it| unclipped(trace, it)));
        let trips: Vec<Poly> = trips.collect::<Option<_>>()?;
        let sizes = trips.iter().flat_map(leaves).unique().collect_vec();
        let at = |value| trips.iter().map(move |it| evaluated(it, value));
        let values = match sizes[..] {
            [] => vec![0],
            [Atom::Constant(_, value)] => vec![value],
            _ => {
                let is_usual = |value: &i128| {
                    let mut varying =
                        trips.iter().zip(at(*value)).filter(|it| it.0.as_constant().is_none());
                    varying.all(|it| it.1.is_some_and(|it| USUAL_SIDES.contains(&it)))
                };
                (1..=USUAL_SIDES[2]).filter(is_usual).collect()
            }
        };
        let is_parameter = |it: &Atom| {
            !self.memory.varies_in_launch(it) && !matches!(it, Atom::Thread | Atom::Base(_))
        };
        let lengths = at(*values.last()?).map(|it| it.filter(|it| *it <= LONGEST_SIDE));
        let loops = ids.into_iter().zip(lengths.collect::<Option<Vec<_>>>()?).collect();
        // A loop as long as the arrays is no window.
        let is_window = sizes
            .iter()
            .all(|it| is_parameter(it) && self.role_in_bounds(it, point) != Some(Extent::Size));
        is_window.then_some(Window { loops, sizes, values })
    }

    /// Unrolls the window, and frees whole tiles of what only edges need.
    pub(super) fn unroll_window(
        &self,
        kernel: &mut Kernel<'p>,
        tile: &Split<'p>,
        window: &Window,
        loops: [&Stmt; 2],
    ) {
        let trace = self.memory.trace;
        bind(kernel, window.loops.iter().map(|it| (trace[it.0].stmt.id, Binding::Unrolled)));
        if !window.is_constant() {
            let is_size =
                |it: &Expr| self.fixed_atom(it).is_some_and(|it| window.sizes.contains(&it));
            specialise(kernel, tile, &is_size, &window.values);
        }
        self.split_interior(kernel, tile, loops);
    }

    /// The tile is one of the loop `tiled`, which is `point` or stands round it.
    pub(super) fn split_interior(
        &self,
        kernel: &mut Kernel<'p>,
        tile: &Split<'p>,
        [point, tiled]: [&Stmt; 2],
    ) {
        let trace = self.memory.trace;
        let spread = self.loops_through(point).filter(|id| trace[*id].stmt.id != tiled.id);
        let counters = spread.filter_map(|id| Canonical::of(trace[id].stmt)).map(|it| it.var);
        self.with_edges(point, counters, |it| {
            it.into_iter().for_each(|it| interior(kernel, tile, it))
        });
    }

    /// Tells `then` where the edges of these counters lie, unless signed arithmetic may wrap.
    pub(super) fn with_edges<T>(
        &self,
        point: &Stmt,
        counters: impl Iterator<Item = VarId>,
        then: impl FnOnce(Option<&Setting>) -> T,
    ) -> T {
        let (program, trace) = (self.nest.program, self.memory.trace);
        let is_register = |var: VarId| {
            let is_own = matches!(self.roles.role(var), None | Some(Role::Private));
            is_own
                && program[var].storage.is_automatic()
                && !program[var].is_volatile
                && !self.nest.facts.pointers.is_address_taken(var)
        };
        let lengths =
            self.loops_through(point).filter_map(|id| trace[id].trips.as_ref()?.as_constant());
        let setting = Setting {
            counters: &counters
                .filter(|it| program[*it].ty.is_integer() && is_register(*it))
                .collect_vec(),
            lengths: &lengths.collect_vec(),
            fixed: &|it| self.fixed_atom(it),
            extent_of: &|it| self.role_in_bounds(it, point),
            is_register: &is_register,
        };
        then(program.units.iter().all(|it| !it.semantics.overflow_wraps).then_some(&setting))
    }

    fn loops_through(&self, point: &Stmt) -> impl Iterator<Item = LoopId> {
        let own = self.memory.trace.loop_of(point).into_iter();
        own.flat_map(|id| self.loops_around(id).chain([id]))
    }

    /// What stands for an integer that is one of the kernel's parameters.
    fn fixed_atom(&self, expr: &Expr) -> Option<Atom> {
        let (program, hoists) = (self.nest.program, &self.memory.hoists);
        let Type::Int(int) = expr.ty else { return None };
        if let Some(at) = hoists.nodes.get(&expr.id) {
            return Some(Atom::Load(hoists.loads[*at].address.clone().into(), int));
        }
        if self.nest.is_given(expr.id) {
            return Some(Atom::Given(expr.id));
        }
        if let ExprKind::Named(id, _) = expr.kind {
            return program[id]
                .tunable
                .then(|| Some(Atom::Constant(id, program.constant_int(expr)?)))?;
        }
        let changing = self.changing.get_or_init(|| self.set_in(self.nest.all_code()));
        let is_value = |var: &VarId| {
            matches!(self.roles.role(*var), Some(Role::Value)) && !changing.contains(var)
        };
        expr.as_var().filter(is_value).map(Atom::Var)
    }

    /// What the spread loops' bounds and the arrays' pitches say of a parameter.
    fn role_in_bounds(&self, atom: &Atom, point: &Stmt) -> Option<Extent> {
        let trace = self.memory.trace;
        let trips = self.loops_through(point).filter_map(|id| trace[id].trips.as_ref());
        let factor = trips.flat_map(Poly::terms).find(|it| it.0.contains(atom)).map(|it| it.1);
        let spread = self.loops_through(point).map(Atom::Counter).collect_vec();
        let mut terms = trace.accesses.iter().flat_map(|it| it.address.offset.terms());
        let is_pitch = terms
            .any(|(atoms, _)| atoms.contains(atom) && atoms.iter().any(|it| spread.contains(it)));
        let by_bounds = factor.map(|it| if it > 0 { Extent::Size } else { Extent::Margin });
        by_bounds.or(is_pitch.then_some(Extent::Size))
    }
}

/// The iterations of a loop that is cut off at the array's edges, where it is not.
fn unclipped(trace: &Trace, trips: &Poly) -> Poly {
    trips.substitute(&|atom| {
        let choice = if let Atom::Unknown(id) = atom {
            trace.unknowns[*id as usize].as_ref()?.0.as_atom()?
        } else {
            atom
        };
        let Atom::Op(Op::Min | Op::Max, a, b) = choice else { return None };
        let moving = [a, b].into_iter().filter(|it| it.mentions(&Atom::varies));
        moving.exactly_one().ok().map(|it| unclipped(trace, it))
    })
}

fn leaves(poly: &Poly) -> Vec<Atom> {
    let of = |atom: &Atom| {
        let Atom::Op(_, a, b) = atom else { return vec![atom.clone()] };
        [leaves(a), leaves(b)].concat()
    };
    poly.atoms().flat_map(of).collect()
}

/// With all its parameters at one value.
fn evaluated(poly: &Poly, value: i128) -> Option<i128> {
    let of = |atom: &Atom| {
        let Atom::Op(op, a, b) = atom else { return Some(Poly::constant(value)) };
        Some(Poly::op(
            *op,
            Poly::constant(evaluated(a, value)?),
            Poly::constant(evaluated(b, value)?),
        ))
    };
    poly.substitute(&of).as_constant()
}
