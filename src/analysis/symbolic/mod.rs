//! Runs code on symbols instead of numbers, to list every memory access that it can make.
//!
//! Integers are polynomials, and pointers are a root plus a polynomial offset in bytes. Callees are
//! entered. A loop's body is run once, with its counter as an atom and whatever else it assigns
//! made unknown; a pointer that it assigns becomes a [`Root::Carried`], which stands for every value
//! that the variable is ever given and is resolved at the end. So one pass is enough.
//!
//! Polynomials are exact: `wrapping` and `trips` deal with C's conversions, and `ranges` proves that
//! they change nothing.

mod call;
mod expr;
mod memory;
mod ordering;
mod ranges;
mod stmt;
mod trace;
mod trips;
mod wrapping;

use rustc_hash::{FxHashMap, FxHashSet};

pub use trace::*;
pub use trips::Counting;

use self::wrapping::Evidence;
use super::effects::Effects;
use super::facts::Facts;
use super::poly::{Atom, Poly};
use crate::ir::{Expr, FunctionId, Node, NodeId, Program, Type, VarId};

/// Past this many nodes, calls are no longer entered.
const STEP_LIMIT: usize = 400_000;
/// A polynomial with more atoms than this becomes unknown.
const WEIGHT_LIMIT: usize = 48;
const MOST_ATTEMPTS: usize = 4;

/// What the caller knows about the code.
#[derive(Default)]
pub struct Setting {
    /// Constants that are not tunable count as their values, and branches on them are pruned. The
    /// caller must then guard those values.
    pub folds_constants: bool,
    pub tests: Tests,
    /// [`Trace::unordered`] is wanted.
    pub finds_order: bool,
    /// Assumptions that the caller has found it cannot test.
    pub untestable: FxHashSet<Poly>,
    /// Loops under a directive, which promises that they count towards their bound.
    pub promised: Vec<NodeId>,
    /// Variables declared outside the code of which it has its own, uninitialised copy.
    pub private: FxHashSet<VarId>,
    /// Scalars whose uses count as memory accesses.
    pub in_memory: FxHashSet<VarId>,
    /// Expressions to take as [`Atom::Given`].
    pub given: FxHashSet<NodeId>,
    /// Variables that are known to hold the thread's number.
    pub thread_ids: FxHashSet<VarId>,
    /// Variables that advance by an expression, or by 1, in each iteration of the outermost loop.
    pub linear: Vec<(VarId, Option<Expr>)>,
    /// Expressions to evaluate first, for [`Trace::probes`].
    pub probes: Vec<Expr>,
    /// The accesses of callees are of no interest, so only small ones are followed.
    pub skims_calls: bool,
    /// One thread runs every loop, so a variable that each iteration steps has a known value.
    pub follows_inductions: bool,
    /// The accesses are those of the whole team, which runs every iteration of a worksharing loop.
    pub follows_team: bool,
}

/// Which [`Trace::assumptions`] the caller will test before the code runs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tests {
    #[default]
    None,
    /// None, but named constants are taken to stay as near to their values as those need.
    OfConstants,
    /// Those for the limits of loops, and for subscripts that vary.
    OfRanges,
    Any,
}

impl Setting {
    fn step_limit(&self) -> usize {
        if self.skims_calls { STEP_LIMIT / 20 } else { STEP_LIMIT }
    }
}

pub fn evaluate<'p>(facts: &Facts<'p>, code: Node<'p>, setting: &Setting) -> Trace<'p> {
    evaluate_in_turn(facts, &[code], setting)
}

/// Evaluates `code` again until it assumes nothing that the caller finds `untestable`.
pub fn evaluate_with_tests<'p>(
    facts: &Facts<'p>,
    code: &[Node<'p>],
    mut setting: Setting,
    untestable: &dyn Fn(&Trace<'p>) -> Vec<Poly>,
) -> Trace<'p> {
    for _ in 0..MOST_ATTEMPTS {
        let trace = evaluate_in_turn(facts, code, &setting);
        let refused = if trace.assumptions.is_empty() { Vec::new() } else { untestable(&trace) };
        if refused.is_empty() {
            return trace;
        }
        setting.untestable.extend(refused);
    }
    evaluate_in_turn(facts, code, &Setting { tests: Tests::None, ..setting })
}

pub fn evaluate_in_turn<'p>(facts: &Facts<'p>, code: &[Node<'p>], setting: &Setting) -> Trace<'p> {
    let assigned = code.iter().copied().flat_map(super::effects::assigned_in).collect();
    let mut evaluator = Evaluator {
        facts,
        program: facts.program,
        setting,
        effects: Effects::of(facts, code),
        trace: Trace::default(),
        env: Env::default(),
        frame: Frame { assigned, ..Frame::default() },
        stack: Vec::new(),
        frames_made: 0,
        loops: Vec::new(),
        guards: 0,
        branches: Vec::new(),
        may_have_stopped: false,
        in_exclusion: false,
        steps: 0,
        registers: FxHashMap::default(),
        owners: FxHashMap::default(),
        writes: 0,
        known: Vec::new(),
        intervals: FxHashMap::default(),
        signed_overflow_wraps: facts.program.units.iter().any(|it| it.semantics.overflow_wraps),
    };
    code.iter().for_each(|part| evaluator.note_locals(*part));
    for probe in &setting.probes {
        let value = evaluator.probe(probe);
        evaluator.trace.probes.push(value);
    }
    for part in code {
        match *part {
            Node::Stmt(stmt) => evaluator.stmt(stmt),
            Node::Expr(expr) => drop(evaluator.value(expr)),
        }
    }
    evaluator.trace.resolve_carried();
    evaluator.trace
}

type Env = FxHashMap<VarId, Value>;

struct Evaluator<'a, 'p> {
    facts: &'a Facts<'p>,
    program: &'p Program,
    setting: &'a Setting,
    effects: Effects,
    trace: Trace<'p>,
    /// Variables that are absent still have the value that they began with.
    env: Env,
    frame: Frame,
    stack: Vec<FunctionId>,
    frames_made: u32,
    loops: Vec<LoopId>,
    /// How many conditions surround the current point.
    guards: u32,
    /// Those of them that are branches.
    branches: Vec<u32>,
    may_have_stopped: bool,
    in_exclusion: bool,
    steps: usize,
    registers: FxHashMap<VarId, bool>,
    /// The function, among those entered, to which each variable belongs.
    owners: FxHashMap<VarId, FunctionId>,
    /// How many variables and places have been written.
    writes: usize,
    /// Values that are not negative at the current point.
    known: Vec<Poly>,
    intervals: FxHashMap<Atom, ranges::Interval>,
    signed_overflow_wraps: bool,
}

/// One call of a function.
#[derive(Default)]
struct Frame {
    id: u32,
    assigned: FxHashSet<VarId>,
    returned: Vec<Value>,
    jumps: Jumps,
}

/// The ways in which control may already have left the current point behind.
#[derive(Clone, Copy, Default)]
struct Jumps {
    continued: bool,
    broke: bool,
    /// By `return` or `goto`.
    left: bool,
}

impl<'p> Evaluator<'_, 'p> {
    /// Evaluates an expression that is not part of the code, and so leaves no accesses.
    fn probe(&mut self, expr: &Expr) -> Poly {
        match self.poly_of(expr) {
            Some(value) => self.as_long(&value, Evidence::Proof),
            None => self.trace.unknown(None),
        }
    }

    /// A loop forgets its variables before it reaches their declarations.
    fn note_locals(&mut self, code: Node) {
        let declared = super::effects::declared_in(code).into_iter();
        self.trace.locals.extend(declared.filter(|var| self.program[*var].storage.is_automatic()));
    }

    fn context(&self) -> Context {
        let Jumps { continued, broke, left } = self.frame.jumps;
        let sure_in_branch = self.guards as usize == self.branches.len()
            && !(continued || broke || left || self.may_have_stopped);
        let sure = sure_in_branch && self.branches.is_empty() && !self.trace.may_end;
        Context { loops: self.loops.clone(), sure, sure_in_branch, branches: self.branches.clone() }
    }

    /// Whether `var` changes only by assignments in plain sight, so that `env` can follow it.
    fn is_register(&mut self, var: VarId) -> bool {
        let (facts, effects, declared) = (self.facts, &self.effects, &self.program[var]);
        *self.registers.entry(var).or_insert_with(|| {
            declared.ty.is_scalar()
                && !declared.is_volatile
                && !self.setting.in_memory.contains(&var)
                && !effects.may_write_through_pointer(facts, var)
                && (declared.storage.is_automatic() || !effects.assigned_in_callees.contains(&var))
        })
    }

    fn read_register(&mut self, var: VarId) -> Value {
        if let Some(value) = self.env.get(&var) {
            return value.clone();
        }
        let ty = &self.program[var].ty;
        match (ty.is_pointer(), self.is_own(var)) {
            (true, true) => Value::Pointer(Vec::new()),
            (true, false) => Value::pointer_to(Root::Pointer(var)),
            (false, false) if ty.is_integer() => {
                let is_thread = self.setting.thread_ids.contains(&var);
                Value::Int(self.stored(if is_thread { Atom::Thread } else { Atom::Var(var) }, ty))
            }
            (false, _) => self.any(ty),
        }
    }

    fn write_register(&mut self, var: VarId, value: Value) {
        let ty = &self.program[var].ty;
        // A reference or a lambda reads the variable as memory.
        if ty.is_pointer() && self.is_own(var) && self.facts.pointers.is_address_taken(var) {
            self.hold(var, &value, ty);
        }
        if let Value::Pointer(addresses) = &value {
            self.trace.carry(self.carrier(var), addresses);
        }
        self.env.insert(var, value);
    }

    /// Whether the variable begins its life in the evaluated code.
    fn is_own(&self, var: VarId) -> bool {
        self.setting.private.contains(&var) || self.trace.locals.contains(&var)
    }

    fn carrier(&self, var: VarId) -> Carrier {
        let is_local = self.program[var].storage.is_automatic();
        Carrier { var, frame: if is_local { self.frame.id } else { 0 } }
    }

    /// Forgets the values of variables that may have been assigned on some other path.
    fn forget(&mut self, vars: &FxHashSet<VarId>) {
        let mut vars: Vec<VarId> = vars.iter().copied().collect();
        vars.sort();
        for var in vars {
            let ty = &self.program[var].ty;
            if !self.is_register(var) {
                self.env.remove(&var);
            } else if let Value::Pointer(addresses) = self.read_register(var) {
                self.trace.carry(self.carrier(var), &addresses);
                self.env.insert(var, Value::pointer_to(Root::Carried(self.carrier(var))));
            } else {
                let unknown = self.any(ty);
                self.env.insert(var, unknown);
            }
        }
    }

    fn any(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Pointer(_) => Value::pointer_to(Root::Unknown),
            Type::Bool => self.between(0, 1),
            Type::Int(int) if int.bytes <= 2 && !int.signed => self.between(0, int.wrap(-1)),
            Type::Int(_) => {
                let atom = self.trace.unknown_atom(None);
                Value::Int(self.stored(atom, ty))
            }
            Type::Void
            | Type::Float(_)
            | Type::Array(..)
            | Type::Record(_)
            | Type::Function(_)
            | Type::Unknown(_) => Value::Other,
        }
    }

    fn between(&mut self, low: i128, high: i128) -> Value {
        Value::Int(self.trace.unknown(Some((Poly::constant(low), Poly::constant(high)))))
    }

    /// A value that is one of two.
    fn either(&mut self, a: Value, b: Value, ty: &Type) -> Value {
        match (a, b) {
            (a, b) if a == b => a,
            (Value::Pointer(mut a), Value::Pointer(b)) => {
                a.extend(b);
                a.sort();
                a.dedup();
                Value::Pointer(if a.len() > 16 { self.trace.one_per_root(a) } else { a })
            }
            (Value::Copy(a), Value::Copy(b)) => Value::Copy([a, b].concat()),
            (Value::Int(a), Value::Int(b)) => {
                let [a, b] = [a, b].map(|side| self.as_long(&side, Evidence::Proof));
                let chosen = self.trace.one_of(a, b);
                Value::Int(self.stored(chosen, ty))
            }
            _ => self.any(ty),
        }
    }

    /// Runs two alternatives from the current state and joins their outcomes.
    fn branch<A, B>(
        &mut self,
        first: impl FnOnce(&mut Self) -> A,
        second: impl FnOnce(&mut Self) -> B,
    ) -> (A, B) {
        let before = self.env.clone();
        let a = self.guarded(first);
        let after_first = std::mem::replace(&mut self.env, before);
        let b = self.guarded(second);
        self.join(after_first);
        (a, b)
    }

    fn join(&mut self, other: Env) {
        let mut vars: Vec<VarId> = (other.keys().chain(self.env.keys()).copied())
            .filter(|var| other.get(var) != self.env.get(var))
            .collect();
        vars.sort();
        vars.dedup();
        for var in vars {
            let mine = self.env.remove(&var);
            if self.is_register(var) {
                let a = other.get(&var).cloned().unwrap_or_else(|| self.read_register(var));
                let b = mine.unwrap_or_else(|| self.read_register(var));
                let joined = self.either(a, b, &self.program[var].ty);
                self.env.insert(var, joined);
            }
        }
    }
}
