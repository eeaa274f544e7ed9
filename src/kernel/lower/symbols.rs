//! Names and types what a kernel takes from outside, or holds for all its functions.

use super::{Lowered, Lowerer};
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::Root;
use crate::ir::{self as sema, ConstantId, ExprKind, Hidden, NodeId, Type, VarId};
use crate::kernel::ir::{Expr, Space, Ty};
use crate::kernel::memory::Own;
use crate::kernel::names::{self, Namer};
use crate::kernel::plan::Reliance;
use crate::kernel::roles::Role;

/// Something that exists once in a kernel, and under the same name in its launcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Var(VarId),
    HoistedLoad(usize),
    Constant(ConstantId),
    Given(NodeId),
    /// The result of an OpenMP query, which the call site makes.
    Query(NodeId),
    Scratch(Own),
    /// An index into the kernel's caches.
    Cache(usize),
    /// A variable that a rewrite has given the kernel, as its callees get it.
    Captured(VarId),
    Wave,
    Log,
    LogCount,
    LogRoom,
    StreamKey,
    /// The size of the team that the loop would have had.
    TeamSize,
    Iteration,
    /// Points to a flag that is set when the thread has called `exit`.
    Stopped,
    /// Has a bit for each of the directive's loops, set in that loop's last iteration.
    IsLast,
    /// The number of the host thread whose share is being run.
    Thread,
    /// A member of that thread's `omp2gpu_share`.
    Share(&'static str),
    /// The size of the chunks that run in order.
    Chunk,
}

impl Lowerer<'_, '_> {
    /// The symbols that the code lowered since the last call has used.
    pub fn take_used(&mut self) -> Vec<Symbol> {
        std::mem::take(&mut self.frame.used).into_iter().map(|at| self.symbols[at].0).collect()
    }

    /// A symbol's name, for the launcher or for the kernel's prologue.
    pub fn name_of(&mut self, symbol: Symbol) -> String {
        let at = self.position(symbol);
        self.symbols[at].1.clone()
    }

    /// A symbol's name in device code.
    pub fn use_symbol(&mut self, symbol: Symbol) -> Expr {
        let at = self.position(symbol);
        self.frame.used.insert(at);
        Expr::name(&self.symbols[at].1)
    }

    /// A new name in the kernel and its launcher.
    pub fn fresh(&mut self, wish: &str) -> String {
        let name = self.builder.temporary(wish);
        self.names.fresh(&name)
    }

    /// A new name in the function being lowered. A callee's names do not depend on earlier code,
    /// so that its copies are equal.
    pub(super) fn fresh_local(&mut self, wish: &str) -> String {
        if self.frame.function.is_none() {
            return self.fresh(wish);
        }
        let own = self.frame.names.fresh(&format!("tmp_{wish}"));
        self.builder.temporary(&own)
    }

    pub fn symbol_of(&self, root: &Root) -> Option<Symbol> {
        match root {
            Root::Object(var) | Root::Pointer(var) => Some(Symbol::Var(*var)),
            Root::Loaded { from, .. } => self.memory.hoists.position(from).map(Symbol::HoistedLoad),
            _ => None,
        }
    }

    /// `None` for an atom that is an operation, or that has no value before the loop.
    pub fn symbol_for(&self, atom: &Atom) -> Option<Symbol> {
        match atom {
            Atom::Var(var) => Some(Symbol::Var(*var)),
            Atom::Constant(id, _) => Some(Symbol::Constant(*id)),
            Atom::Given(node) => Some(Symbol::Given(*node)),
            Atom::Base(root) => self.symbol_of(root),
            Atom::Load(address, _) => self.memory.hoists.position(address).map(Symbol::HoistedLoad),
            Atom::Thread => self.memory.sharing.by_thread.map(|_| Symbol::Thread),
            Atom::Op(..) | Atom::Counter(_) | Atom::Unknown(_) => None,
        }
    }

    fn position(&mut self, symbol: Symbol) -> usize {
        if let Some(at) = self.symbols.iter().position(|(other, _)| *other == symbol) {
            return at;
        }
        let name = self.new_name(symbol);
        self.symbols.push((symbol, name));
        self.symbols.len() - 1
    }

    fn new_name(&mut self, symbol: Symbol) -> String {
        let wish = match symbol {
            // The plain kernel has it as a variable, and that for blocks as scratch.
            Symbol::Scratch(Own::Var(var)) if self.roles.role(var).is_some() => {
                return self.name_of(Symbol::Var(var));
            }
            Symbol::Var(var) | Symbol::Scratch(Own::Var(var))
                if self.program[var].hidden.is_none() =>
            {
                return self.outer_name(var);
            }
            Symbol::Var(var) | Symbol::Scratch(Own::Var(var)) => self.length_name(var),
            Symbol::HoistedLoad(at) => self.path_name(self.memory.hoists.loads[at].expr),
            Symbol::Constant(id) => format!("{}_value", self.program[id].name.to_ascii_lowercase()),
            Symbol::Given(node) => {
                let form = &self.nest.loops[0].1;
                let part = if node == form.first.id {
                    "first"
                } else if node == form.bound.id {
                    "bound"
                } else {
                    "step"
                };
                format!("{}_{part}", self.nest.name(form.var))
            }
            Symbol::Query(_) => "host_threads".into(),
            Symbol::Scratch(Own::Allocation(_)) => "allocation".into(),
            Symbol::Cache(_) => "cache".into(),
            Symbol::Captured(var) => return self.local_name(var),
            Symbol::Wave => "wave".into(),
            Symbol::Log => "records".into(),
            Symbol::LogCount => "record_count".into(),
            Symbol::LogRoom => "log_room".into(),
            Symbol::StreamKey => "stream_key".into(),
            Symbol::TeamSize => "thread_count".into(),
            Symbol::Iteration => "iteration".into(),
            Symbol::Stopped => "stopped".into(),
            Symbol::IsLast => "is_last".into(),
            Symbol::Thread => "thread_number".into(),
            Symbol::Share(member) => format!("share_{member}"),
            Symbol::Chunk => "chunk_size".into(),
        };
        self.fresh(&wish)
    }

    /// A variable keeps its name, unless a local one could hide it where it did not before.
    fn outer_name(&mut self, var: VarId) -> String {
        let name = self.builder.user_name(self.nest.name(var));
        let mut hiding = Namer::default();
        let is_everywhere =
            self.roles.vars.get(&var).is_none_or(|each| each.in_callees) || self.is_a_base(var);
        let locals = self.locals.iter().filter(|other| **other != var && is_everywhere);
        locals.for_each(|other| hiding.reserve(self.nest.name(*other).into()));
        if hiding.has(&name) || self.names.has(&name) {
            self.fresh(&format!("outer_{name}"))
        } else {
            self.names.fresh(&name)
        }
    }

    /// Whether accesses are measured from it, wherever they stand.
    fn is_a_base(&self, var: VarId) -> bool {
        let mut roots =
            self.caches.sums.iter().map(|cache| &self.memory.buffers[cache.buffer].roots[0]);
        roots.any(|root| root.origin() == Some(var))
    }

    fn length_name(&self, var: VarId) -> String {
        match self.program[var].hidden {
            Some(Hidden::Length { of, depth }) => format!("{}_dim{depth}", self.nest.name(of)),
            _ => self.program[var].name.to_string(),
        }
    }

    /// `grid->shape.n` as `grid_shape_n`.
    pub fn path_name(&self, place: &sema::Expr) -> String {
        match &place.without_casts().kind {
            ExprKind::Var(var) => self.nest.name(*var).into(),
            ExprKind::Member { base, record, field } => {
                let (whole, name) =
                    (self.path_name(base), &self.program[*record].fields[*field].name);
                // The fields of a container are named by the calls that give them.
                match name.as_deref().unwrap_or("member").split_once('(') {
                    Some((call, _)) => format!("{}_{call}", whole.trim_start_matches("this_")),
                    None => format!("{whole}_{}", name.as_deref().unwrap_or("member")),
                }
            }
            ExprKind::Index(base, index) => match self.program.constant_int(index) {
                Some(index) => format!("{}_{}", self.path_name(base), index.unsigned_abs()),
                None => format!("{}_item", self.path_name(base)),
            },
            ExprKind::Deref(inner) | ExprKind::Decay(inner) => self.path_name(inner),
            _ => "value".into(),
        }
    }

    /// The name of a variable that the function being lowered declares.
    pub fn local_name(&mut self, var: VarId) -> String {
        if self.hiding.contains(&var) {
            let name = self.unique_names.get(&var).cloned();
            let name = name.unwrap_or_else(|| self.unique_name(var));
            return self.unique_names.entry(var).or_insert(name).clone();
        }
        if self.mapping.kernel.temporaries.contains(&var) {
            return self.builder.temporary(self.nest.name(var));
        }
        if self.program[var].hidden.is_none() {
            return self.builder.user_name(self.nest.name(var));
        }
        if !self.frame.lengths.contains_key(&var) {
            let name = self.fresh_local(&self.length_name(var));
            self.frame.lengths.insert(var, name);
        }
        self.frame.lengths[&var].clone()
    }

    fn unique_name(&mut self, var: VarId) -> String {
        let (name, kernel) = (self.length_name(var), &self.mapping.kernel);
        // A name that a dialect claims is spelled as a temporary's is, also by the variable that it hides.
        let is_plain = !kernel.temporaries.contains(&var) && names::legal(&name) == name;
        let is_alone = kernel.shared.contains(&var) || is_plain;
        self.fresh(&if is_alone { name } else { format!("inner_{}", name.trim_start_matches('_')) })
    }

    /// The type under which device code knows a symbol.
    pub fn type_of(&mut self, symbol: Symbol) -> Lowered<Ty> {
        Ok(match symbol {
            Symbol::Var(var) if matches!(self.roles.role(var), Some(Role::Memory)) => {
                self.pointer_to_object(var)?
            }
            Symbol::Scratch(Own::Var(var)) => self.pointer_to_object(var)?,
            Symbol::Var(var) => self.declared_type(var)?,
            Symbol::HoistedLoad(at) => {
                let load = self.memory.hoists.loads[at].expr;
                self.ty(&load.ty, self.load_space(at), load.span())?
            }
            Symbol::Constant(id) => {
                self.ty(&self.constant_type(id), Space::Private, self.nest.site.pragma())?
            }
            Symbol::Scratch(Own::Allocation(_)) => Ty::CHAR.pointer_in(Space::Global),
            Symbol::Given(_)
            | Symbol::Iteration
            | Symbol::Share(_)
            | Symbol::Chunk
            | Symbol::Wave => Ty::LONG,
            Symbol::Query(_) | Symbol::IsLast | Symbol::Thread => Ty::INT,
            Symbol::Log | Symbol::LogCount => Ty::ULONG.pointer_in(Space::Global),
            Symbol::Cache(at) => self
                .ty(&self.caches.sums[at].element, Space::Global, self.nest.site.pragma())?
                .pointer_in(Space::Group),
            Symbol::Captured(var) => self.type_of_captured(var)?,
            Symbol::LogRoom | Symbol::StreamKey => Ty::ULONG,
            Symbol::TeamSize => Ty::INT,
            Symbol::Stopped => Ty::INT.pointer_in(Space::Private),
        })
    }

    fn constant_type(&self, id: ConstantId) -> Type {
        let typed = |reliance: &Reliance| match reliance {
            Reliance::ConstantType(other, ty) | Reliance::Constant(other, _, ty)
                if *other == id =>
            {
                Some(ty.clone())
            }
            _ => None,
        };
        self.relies_on.iter().find_map(typed).unwrap_or(Type::LONG)
    }
}
