//! Describes, at the start of some code that launches nothing, the memory that the code will use.
//!
//! A description may name only variables that are in scope there, and may read memory only if the
//! code never changes it and surely reads it too. Where that depends on a loop having iterations,
//! the call is guarded by the loop's count.

use std::cell::RefCell;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blocks::Block;
use super::flow::{Flow, Usage};
use super::path::Finder;
use super::request::{Request, Shape, is_positive};
use super::scope::Scope;
use super::touch::{Kind, Touch};
use super::{Action, Path, Pointer, Step};
use crate::analysis::bounds::Bounds;
use crate::analysis::footprint::{Dim, usages};
use crate::analysis::library::{Mode, Size, Use};
use crate::analysis::pointers::Position;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{self, Access, Address, Root, Trace, Value};
use crate::ir::{Expr, ExprKind, NodeId, Program, RecordId, Type, VarId};
use crate::source::Span;

/// Nobody could maintain a longer formula, so the call names the whole allocation instead.
const MOST_ATOMS: usize = 24;
/// A call for each shorter row would be felt.
const SHORTEST_ROW: i128 = 16;

pub(super) struct Cover<'a, 'p> {
    flow: &'a Flow<'a, 'p>,
    finder: Finder<'a, 'p>,
    trace: &'a Trace<'p>,
    /// The code before which the calls will stand.
    at: Span,
    /// An access that has several possible addresses may have yet others.
    is_partial: bool,
    by_expr: FxHashMap<NodeId, Vec<(usize, &'a Access<'p>)>>,
    by_root: FxHashMap<&'a Root, Vec<&'a Access<'p>>>,
    loads: RefCell<BTreeMap<Address, Option<Load<'p>>>>,
}

/// A read of memory that may be made ahead of the code.
#[derive(Clone)]
struct Load<'p> {
    path: Path,
    guards: Vec<Poly>,
    expr: &'p Expr,
}

impl<'a, 'p> Cover<'a, 'p> {
    pub fn new(
        flow: &'a Flow<'a, 'p>,
        scope: &'a Scope<'p>,
        trace: &'a Trace<'p>,
        at: Span,
    ) -> Self {
        let (mut by_expr, mut by_root) = (FxHashMap::default(), FxHashMap::default());
        for (position, access) in trace.accesses.iter().enumerate() {
            by_expr.entry(access.expr.id).or_insert_with(Vec::new).push((position, access));
            by_root.entry(&access.address.root).or_insert_with(Vec::new).push(access);
        }
        let finder = Finder { facts: flow.input.facts, scope };
        let is_partial = hides_pointers(flow.program(), trace);
        Cover { flow, finder, trace, at, is_partial, by_expr, by_root, loads: RefCell::default() }
    }

    /// The accesses of `touch` that may meet the kernels of `before`, if all can be described.
    /// Each comes with its position in the order of execution.
    pub fn accesses(&self, touch: &Touch<'p>, before: &Usage) -> Option<Vec<(usize, Access<'p>)>> {
        let mut accesses: Vec<(usize, Access)> = match touch.kind {
            Kind::Place(place) => {
                let all = self.by_expr.get(&place.id)?.iter().map(|&(at, it)| (at + 1, it.clone()));
                all.filter(|(_, access)| touch.mode != Mode::Read || !access.writes).collect()
            }
            Kind::Argument { call, args, used } => {
                // A call's position is not known, so its reads count as first and its writes as last.
                let position = if used.mode == Mode::Read { 0 } else { usize::MAX };
                let calls = self.trace.calls.iter().filter(|each| each.expr.id == call.id);
                let all =
                    calls.map(|each| self.through(each, args, used)).collect::<Option<Vec<_>>>()?;
                all.into_iter().flatten().map(|access| (position, access)).collect()
            }
            Kind::Message
            | Kind::Clause(_)
            | Kind::Indirect
            | Kind::Held
            | Kind::Unseen
            | Kind::Notice
            | Kind::Exit
            | Kind::Stream(_)
            | Kind::Clock => return None,
        };
        let is_doubtful = self.is_partial && accesses.iter().any(|(_, access)| !access.exact);
        let was_found = !accesses.is_empty() && !is_doubtful;
        accesses.retain(|(_, access)| match access.address.root {
            Root::Literal | Root::Allocated(_) => false,
            Root::Object(var) => {
                let object = self.flow.input.facts.pointers.of_var(var);
                !self.trace.locals.contains(&var)
                    && self.flow.is_at_risk(object, touch.mode, before)
            }
            Root::Pointer(_) | Root::Loaded { .. } | Root::Carried(_) | Root::Unknown => true,
        });
        let are_named =
            accesses.iter().all(|(_, access)| self.start_of(&access.address.root).is_some());
        (was_found && are_named).then_some(accesses)
    }

    /// What accesses through one root, in the order of execution, need.
    pub fn requests(&self, root: &Root, accesses: &[&Access]) -> Vec<Request> {
        let plain = |it: Request| {
            if self.is_whole_object(&it) { Request::whole(it.mode, it.root) } else { it }
        };
        self.ranges(root, accesses).into_iter().map(plain).collect()
    }

    /// Whether calls inside the loops are likely to move far less than one before them could.
    pub fn is_better_inside(&self, access: &Access) -> bool {
        let root = &access.address.root;
        let position =
            if let Root::Object(_) = root { Position::Start } else { self.position(root) };
        let is_worth_it = match position {
            // A single loop may well gather just a few elements.
            _ if access.context.loops.len() <= 1 => true,
            _ if self.gathers_rows(access) => true,
            Position::Start => false,
            // The allocation may be an arena that holds many arrays.
            Position::Inside | Position::JustBelow | Position::Below => {
                !access.address.offset.mentions(&is_data)
            }
            Position::Anywhere | Position::Lowered => true,
        };
        is_worth_it && self.ranges(root, &[access]).iter().any(|it| it.shape.is_none())
    }

    /// Whether a call for the whole allocation of `access` might bring all memory back.
    pub fn may_miss_allocation(&self, access: &Access) -> bool {
        let root = &access.address.root;
        !matches!(root, Root::Object(_))
            && self.position(root) > Position::Inside
            && self.ranges(root, &[access]).iter().any(|it| it.shape.is_none())
    }

    /// Whether it surely would.
    pub fn has_no_allocation(&self, access: &Access) -> bool {
        self.may_miss_allocation(access)
            && self.position(&access.address.root) >= Position::Anywhere
    }

    /// Whether data chooses where the innermost loop starts, and that loop then walks along a row.
    fn gathers_rows(&self, access: &Access) -> bool {
        let Some(&inner) = access.context.loops.last() else { return false };
        let (offset, each) = (&access.address.offset, &self.trace[inner]);
        let changes = |atom: &Atom| {
            *atom == Atom::Counter(inner)
                || matches!(atom, Atom::Unknown(id) if each.unknowns.contains(id))
        };
        let is_long = |trips: &Poly| trips.as_constant().is_none_or(|it| it >= SHORTEST_ROW);
        let is_row = |(step, start): (Poly, Poly)| {
            step == access.bytes && !start.mentions(&changes) && start.mentions(&is_data)
        };
        each.trips.as_ref().is_some_and(is_long)
            && offset.linear_in(&Atom::Counter(inner)).is_some_and(is_row)
    }

    fn ranges(&self, root: &Root, accesses: &[&Access]) -> Vec<Request> {
        let bounds = Bounds { trace: self.trace, is_free: &|atom| self.is_free(atom) };
        let is_plain = |access: &Access| {
            let usage = usages(&[access], &bounds).pop();
            usage.is_some_and(|usage| !Request::new(root.clone(), usage).has_extremes())
        };
        let (mut blocks, mut others) = (Vec::<Block>::new(), Vec::new());
        for &access in accesses {
            match (!is_plain(access)).then(|| Block::around(access, &bounds)).flatten() {
                Some(block) if blocks.iter_mut().any(|earlier| earlier.absorb(&block)) => {}
                Some(block) => blocks.push(block),
                None => others.push(access),
            }
        }
        let requests =
            usages(&others, &bounds).into_iter().map(|it| Request::new(root.clone(), it));
        let readable = |request: Request| {
            let is_named =
                request.polys().all(|it| bounds.is_fixed(it) && it.weight() <= MOST_ATOMS);
            if is_named { request } else { Request::whole(request.mode, request.root) }
        };
        blocks.into_iter().map(|block| block.request(root)).chain(requests).map(readable).collect()
    }

    /// `request` with the guards that its loads need, after requests for those that may be stale.
    pub fn with_loads(
        &self,
        mut request: Request,
        is_stale: &dyn Fn(&Expr) -> bool,
    ) -> Vec<Request> {
        let (mut requests, mut guards) = (Vec::new(), Vec::new());
        for address in loads_in(&request) {
            let Some(load) = self.load(&address) else { continue };
            let bytes = self.finder.size_of(&load.path.ty).unwrap_or(Poly::constant(8));
            let shape = Some(Shape { offset: address.offset, bytes, dims: Vec::new() });
            let read = Request { mode: Mode::Read, root: address.root, shape, guards: load.guards };
            let mut chain = self.with_loads(read, is_stale);
            guards.extend(chain.last().into_iter().flat_map(|read| read.guards.clone()));
            chain.truncate(chain.len() - usize::from(!is_stale(load.expr)));
            requests.extend(chain);
        }
        let all = guards.into_iter().chain(request.guards).unique();
        request.guards = all.filter(|guard| !is_positive(guard)).collect();
        requests.push(request);
        requests
    }

    pub fn assumptions(&self) -> impl Iterator<Item = &Poly> {
        self.trace.assumptions.iter().map(|assumption| &assumption.need)
    }

    pub fn untestable(&self) -> Vec<Poly> {
        self.assumptions().filter(|need| !self.is_fixed(need)).cloned().collect()
    }

    pub fn action(&self, request: &Request) -> Option<Action> {
        let (mode, start) = (request.mode, self.start_of(&request.root)?);
        let Some(Shape { offset, bytes, dims }) = &request.shape else {
            if let Root::Object(var) = request.root {
                return Some(Action::Object(mode, var));
            }
            let may_be_shifted = match self.position(&request.root) {
                Position::Start | Position::Inside => false,
                Position::JustBelow | Position::Below => true,
                Position::Anywhere | Position::Lowered => return None,
            };
            return Some(Action::Allocation { mode, pointer: Pointer::To(start), may_be_shifted });
        };
        let counted = |size: &Poly| {
            let pitched = |dim: &Dim| Some((dim.count.clone(), dim.pitch.divided_by(size)?));
            Some((bytes.divided_by(size)?, dims.iter().map(pitched).collect::<Option<_>>()?))
        };
        let in_elements = |ty: &Type| counted(&self.finder.size_of(ty)?);
        let element = self.finder.find(&start, offset, &|ty| in_elements(ty).is_some());
        let ((count, dims), first) = match element {
            Some(path) => (in_elements(&path.ty)?, Pointer::To(path)),
            None => (counted(&Poly::constant(1))?, Pointer::Bytes(start, offset.clone())),
        };
        Some(Action::Range { mode, first, count, dims })
    }

    pub fn named_loads(&self) -> BTreeMap<Address, Path> {
        let loads = self.loads.borrow();
        loads
            .iter()
            .filter_map(|(at, load)| Some((at.clone(), load.as_ref()?.path.clone())))
            .collect()
    }

    /// The place at offset 0 of `root`, if it can be named.
    pub fn start_of(&self, root: &Root) -> Option<Path> {
        let whole = |var: VarId| {
            let ty = self.flow.program()[var].ty.clone();
            self.names(var).then_some(Path { var, steps: Vec::new(), ty })
        };
        let pointer = match root {
            Root::Object(var) => return whole(*var),
            Root::Pointer(var) => whole(*var)?,
            Root::Loaded { from, stable: true } => self.load(from)?.path,
            Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => return None,
        };
        Some(pointer.then(Some(Step::Index(Poly::default())), pointer.ty.element()?))
    }

    /// Each thread has its own thread-local variables, and the code may start threads.
    fn names(&self, var: VarId) -> bool {
        !self.flow.program()[var].is_thread_local && self.finder.scope.names_var(var)
    }

    fn is_free(&self, atom: &Atom) -> bool {
        match atom {
            Atom::Var(var) => !self.names(*var),
            Atom::Constant(id, _) => !self.finder.scope.names_constant(*id, self.at),
            Atom::Load(from, int) => self.load(from).is_none_or(|it| it.path.ty != Type::Int(*int)),
            Atom::Op(..) => false,
            Atom::Given(_) | Atom::Base(_) | Atom::Thread | Atom::Counter(_) | Atom::Unknown(_) => {
                true
            }
        }
    }

    fn is_fixed(&self, poly: &Poly) -> bool {
        !poly.mentions(&|atom| self.is_free(atom))
    }

    fn load(&self, address: &Address) -> Option<Load<'p>> {
        if let Some(known) = self.loads.borrow().get(address) {
            return known.clone();
        }
        // A guard that needs this very load finds this entry.
        self.loads.borrow_mut().insert(address.clone(), None);
        let load = self.find_load(address);
        self.loads.borrow_mut().insert(address.clone(), load.clone());
        load
    }

    fn find_load(&self, address: &Address) -> Option<Load<'p>> {
        let neighbours = self.by_root.get(&address.root)?;
        let is_it = |it: &&&Access| it.stable && it.address == *address && it.expr.ty.is_scalar();
        let read = neighbours.iter().find(is_it).filter(|_| self.is_fixed(&address.offset))?;
        let start = self.start_of(&address.root)?;
        let path = self.finder.find(&start, &address.offset, &|ty| *ty == read.expr.ty)?;
        if matches!(address.root, Root::Object(_)) && address.offset.as_constant().is_some() {
            return Some(Load { path, guards: Vec::new(), expr: read.expr });
        }
        let holder = self.struct_of(read);
        let witnesses = neighbours.iter().filter(|other| {
            other.context.sure
                && (other.address == *address
                    || (holder.is_some() && self.struct_of(other) == holder))
        });
        let counts = |witness: &&Access| -> Option<Vec<Poly>> {
            let trips = witness.context.loops.iter().map(|&id| self.trace[id].trips.clone());
            trips.map(|trips| trips.filter(|trips| self.is_fixed(trips))).collect()
        };
        let guards = witnesses.sorted_by_key(|it| it.context.loops.len()).find_map(counts)?;
        Some(Load { path, guards, expr: read.expr })
    }

    /// The struct of which `access` uses a member, and its offset from the root.
    fn struct_of(&self, access: &Access) -> Option<(RecordId, Poly)> {
        let (mut place, mut found) = (access.expr, None);
        let mut offset = access.address.offset.clone();
        while let ExprKind::Member { base, record, field } = &place.kind {
            offset = &offset + -i128::from(self.flow.program()[*record].fields[*field].offset);
            (place, found) = (base, Some(*record));
        }
        Some((found?, offset))
    }

    fn position(&self, root: &Root) -> Position {
        let pointers = &self.flow.input.facts.pointers;
        if let Root::Pointer(var) = root {
            return pointers.var_position(*var);
        }
        let Root::Loaded { from, .. } = root else { return Position::Anywhere };
        self.load(from).map_or(Position::Anywhere, |it| pointers.position(it.expr))
    }

    fn is_whole_object(&self, request: &Request) -> bool {
        let (Root::Object(var), Some(shape)) = (&request.root, &request.shape) else {
            return false;
        };
        request.mode != Mode::Overwrite
            && (shape.offset.is_zero() && shape.dims.is_empty())
            && self.finder.size_of(&self.flow.program()[*var].ty).as_ref() == Some(&shape.bytes)
    }

    /// The accesses that one call of a system function makes through one argument.
    fn through(
        &self,
        call: &symbolic::Call<'p>,
        args: &'p [Expr],
        used: Use,
    ) -> Option<Vec<Access<'p>>> {
        let Value::Pointer(addresses) = call.args.get(used.argument)? else { return None };
        let int = |at: usize| match call.args.get(at) {
            Some(Value::Int(value)) => Some(value.clone()),
            _ => None,
        };
        let bytes = match used.size {
            Size::Unknown | Size::Message => None,
            Size::Bytes(at) => int(at),
            Size::Product(size, count) => int(size).zip(int(count)).map(|(a, b)| &a * &b),
        };
        // The thread's number has no bounds, so it stands for any offset.
        let anywhere = if bytes.is_none() { Poly::atom(Atom::Thread) } else { Poly::default() };
        let exact = addresses.len() == 1 && addresses[0].root.is_definite();
        let mut context = call.context.clone();
        context.sure &= exact && used.mode == Mode::Overwrite;
        let accesses =
            addresses.iter().flat_map(|it| self.trace.resolve(it)).map(|address| Access {
                address: address.plus(&anywhere),
                bytes: bytes.clone().unwrap_or(Poly::constant(1)),
                writes: used.mode != Mode::Read,
                expr: &args[used.argument],
                context: context.clone(),
                exact,
                stable: false,
                exclusive: false,
            });
        Some(accesses.collect())
    }
}

fn is_data(atom: &Atom) -> bool {
    matches!(atom, Atom::Load(..) | Atom::Unknown(_)) && atom.mentions(&Atom::varies)
}

/// The addresses that must be read to evaluate `request`, other than those read to find them.
fn loads_in(request: &Request) -> Vec<Address> {
    fn visit(poly: &Poly, found: &mut Vec<Address>) {
        for atom in poly.atoms() {
            match atom {
                Atom::Load(from, _) => found.push((**from).clone()),
                Atom::Op(_, left, right) => [left, right].iter().for_each(|it| visit(it, found)),
                Atom::Var(_)
                | Atom::Constant(..)
                | Atom::Given(_)
                | Atom::Base(_)
                | Atom::Thread
                | Atom::Counter(_)
                | Atom::Unknown(_) => {}
            }
        }
    }
    let mut found = Vec::new();
    if let Root::Loaded { from, .. } = &request.root {
        found.push((**from).clone());
    }
    request.polys().for_each(|poly| visit(poly, &mut found));
    found.into_iter().unique().collect()
}

/// Whether a pointer may get into the code's own variables where the trace does not follow it.
fn hides_pointers(program: &Program, trace: &Trace) -> bool {
    let is_holder = |address: &Address| {
        matches!(address.root, Root::Object(var)
            if trace.locals.contains(&var) && program.holds_pointer(&program[var].ty))
    };
    let mut passed = trace.calls.iter().flat_map(|call| &call.args).flat_map(|arg| match arg {
        Value::Pointer(addresses) => &addresses[..],
        Value::Int(_) | Value::Copy(_) | Value::Other => &[],
    });
    // Bytes, or a store through a pointer that a loop moves.
    let is_unfollowed = |access: &Access| {
        let is_member = matches!(access.expr.kind, ExprKind::Member { .. });
        !access.exact || (access.expr.ty.is_integer() && !is_member)
    };
    !trace.gaps.is_empty()
        || passed.any(|address| trace.resolve(address).iter().any(is_holder))
        || trace.accesses.iter().any(|it| it.writes && is_holder(&it.address) && is_unfollowed(it))
}
