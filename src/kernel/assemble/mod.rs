//! Puts a loop's kernels together, and with them the plan of their launcher.

mod caches;
mod copies;
mod launcher;
mod per_block;
mod pointees;
mod prefixes;
mod provide;
mod reduce;
mod running;
mod scan;
mod team;
mod variants;
mod work;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Refusal;
use super::checks::refuse;
use super::ir::{Expr, Function, Param, Passing, Space, Stmt, Ty};
use super::lower::{Lowerer, Symbol};
use super::numbers::Numbers;
use super::plan::{Arg, Derived, Input, Plan, Run, Scratch, ScratchSize, Shape, Threads, Work};
use super::roles::Role;
use super::schedule::Mapping;
use crate::analysis::poly::{Atom, Poly};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, VarId};

type Assembled<T> = Result<T, Refusal>;

struct Assembler<'a, 'p> {
    lowerer: Lowerer<'a, 'p>,
    plain: &'a Mapping<'p>,
    name: String,
    inputs: Vec<Input>,
    atoms: BTreeMap<Atom, (String, bool)>,
    /// The launcher's name for each buffer that it describes.
    handles: FxHashMap<usize, String>,
    derived: Vec<(String, Derived)>,
    scratch: Vec<Scratch>,
    runs: Vec<Run>,
    /// The pairs of buffers that `restrict` needs to be apart.
    unaliased: Vec<(usize, usize)>,
}

/// A kernel in the making.
#[derive(Clone, Default)]
struct Parts {
    params: Vec<(Param, Arg)>,
    /// Declarations, which nothing may jump over.
    declarations: Vec<Stmt>,
    /// What sets one `element` of a private copy, and how many there are.
    fills: Vec<(Stmt, Expr)>,
    prologue: Vec<Stmt>,
    body: Vec<Stmt>,
    epilogue: Vec<Stmt>,
    provided: Vec<Symbol>,
    pools: Vec<provide::Pool>,
    /// Each thread or group has a cost of its own.
    has_overhead: bool,
    batches_loads: bool,
}

pub fn plan(lowerer: Lowerer, name: &str) -> Assembled<Plan> {
    let mut assembler = Assembler::new(lowerer, name);
    if let Some(adding) = &assembler.lowerer.memory.running.adding {
        assembler.require_no_scalars()?;
        assembler.running_kernels(adding)?;
    } else if assembler.lowerer.roles.with_role(|role| matches!(role, Role::Scanned(_))).is_empty()
    {
        assembler.loop_kernels()?;
    } else {
        assembler.require_no_scalars()?;
        assembler.scan_kernels()?;
    }
    let work = assembler.work();
    assembler.launcher(work)
}

/// For a nest that has been distributed: a kernel for each mapping, and they run one after another.
pub fn plan_in_turn<'a, 'p>(
    lowerer: Lowerer<'a, 'p>,
    mappings: &'a [Mapping<'p>],
    name: &str,
) -> Assembled<Plan> {
    let (memory, is_serial) = (lowerer.memory, lowerer.nest.site.serial.is_some());
    // The launcher of a serial nest demands that all other buffers lie apart.
    let overlaps = if is_serial { memory.in_one_arena() } else { memory.possible_overlaps() };
    let mut assembler = Assembler::new(lowerer, name);
    assembler.require_no_scalars()?;
    for (at, mapping) in mappings.iter().enumerate() {
        let role = if mappings.len() == 1 { "kernel".into() } else { format!("part_{}", at + 1) };
        assembler.add_part(&role, mapping, &overlaps)?;
    }
    let of_thread = is_serial.then(|| assembler.work_of_thread(mappings));
    let work = Work { of_thread, ..assembler.work() };
    let descriptions: Vec<_> = mappings.iter().map(|it| &*it.description).collect();
    Ok(Plan { mapping: descriptions.join("; then "), ..assembler.launcher(work)? })
}

impl Parts {
    fn param(&mut self, name: &str, ty: Ty, arg: Arg) {
        if self.params.iter().all(|(param, _)| param.name != name) {
            self.params.push((Param::new(name, ty), arg));
        }
    }

    fn pass(&mut self, name: &str, passing: Passing) {
        let named = self.params.iter_mut().filter(|(param, _)| param.name == name);
        named.for_each(|(param, _)| param.passing = passing);
    }
}

impl<'a, 'p> Assembler<'a, 'p> {
    fn new(lowerer: Lowerer<'a, 'p>, name: &str) -> Self {
        let (inputs, atoms, handles, derived, scratch, runs, unaliased) = Default::default();
        Assembler {
            plain: lowerer.mapping,
            lowerer,
            name: name.trim_end_matches(super::names::LAUNCHER_SUFFIX).into(),
            inputs,
            atoms,
            handles,
            derived,
            scratch,
            runs,
            unaliased,
        }
    }

    fn loop_kernels(&mut self) -> Assembled<()> {
        if self.plain.waves.is_some() {
            self.require_no_scalars()?;
        }
        let tuned = self.tuned_mappings().iter();
        let tuned = tuned.map(|mapping| Ok((mapping, self.lowerer.mapped_loop(mapping)?)));
        let tuned = tuned.collect::<Assembled<_>>()?;
        let mut parts = Parts { body: self.lowerer.mapped_loop(self.plain)?, ..Parts::default() };
        self.keep_last_values(&mut parts)?;
        let finish = self.reduce(&mut parts)?;
        self.add_variants(parts, tuned)?;
        self.add_finish(finish);
        Ok(())
    }

    /// The thread that ran the last iteration stores what the host goes on with.
    fn keep_last_values(&mut self, parts: &mut Parts) -> Assembled<()> {
        let (nest, roles) = (self.lowerer.nest, self.lowerer.roles);
        let mut stores = Vec::new();
        for (&var, variable) in roles.vars.iter().filter(|(_, variable)| variable.is_last) {
            let is_linear = matches!(variable.role, Role::Linear(_));
            if self.known_trips().len() < nest.loops.len()
                || (is_linear && nest.loops.len() > 1)
                || nest.loops.len() > 3
            {
                let message = format!(
                    "the last value of `{}` needs loops whose lengths are known beforehand",
                    nest.name(var)
                );
                return Err(refuse(&codes::UNSUPPORTED, variable.span, message));
            }
            if let Some((_, form)) = nest.loops.iter().find(|(_, form)| form.var == var) {
                stores.push(self.lowerer.step_past(form)?);
            }
            stores.push(self.store_result(var, parts)?);
        }
        if !stores.is_empty() {
            let all = Expr::int((1 << nest.loops.len()) - 1);
            parts.epilogue.push(Stmt::when(
                self.lowerer.use_symbol(Symbol::IsLast).op(BinaryOp::Eq, all),
                stores,
            ));
        }
        Ok(())
    }

    /// Sends a variable's value to the host's variable.
    fn store_result(&mut self, var: VarId, parts: &mut Parts) -> Assembled<Stmt> {
        let (program, name) = (self.lowerer.program, self.lowerer.name_of(Symbol::Var(var)));
        let (ty, span) = (&program[var].ty, program[var].span);
        let bytes = program.size_of(ty).filter(|_| !program.has_tunable_length(ty));
        let bytes = bytes.ok_or_else(|| {
            refuse(&codes::UNSUPPORTED, span, format!("`{name}` has no fixed size"))
        })?;
        let handle = self.lowerer.fresh(&format!("{name}_result"));
        let numbers = Numbers::of_result(self.lowerer.memory, var);
        let (to, delivery) = (self.address_input(var), crate::ir::Delivery::Now);
        let size = ScratchSize::Result { to, bytes, numbers, delivery };
        self.scratch.push(Scratch { handle: handle.clone(), size });
        let element = self.lowerer.ty(ty.innermost(), Space::Global, span)?;
        parts.param(&handle, element.pointer_in(Space::Global), Arg::Array(handle.clone()));
        parts.pass(&handle, Passing::Watched);
        let (to, value) = (Expr::Name(handle), self.lowerer.variable(var)?);
        if !ty.is_array() {
            return Ok(to.deref().set(value));
        }
        let from = (value, self.lowerer.object_space(var));
        Ok(Stmt::Expr(self.lowerer.copy((to, Space::Global), from, Expr::int(bytes.into()), None)))
    }

    /// The trip counts of the directive's loops, as far as the launcher can compute them.
    fn known_trips(&self) -> Vec<Poly> {
        let memory = self.lowerer.memory;
        let trips =
            memory.parallel_loops().into_iter().filter_map(|id| memory.trace[id].trips.clone());
        trips.filter(|trips| !trips.mentions(&|atom| memory.varies_in_launch(atom))).collect()
    }

    fn code_of(&mut self, parts: &mut Parts) -> Vec<Stmt> {
        if parts.provided.contains(&Symbol::Stopped) {
            parts.provided.clear();
            parts.epilogue.insert(0, Stmt::Label(self.lowerer.stop_label()));
        }
        let fills = self.fills(parts, Expr::int(0), Expr::int(1));
        parts.prologue.splice(..0, fills);
        let sections =
            [&mut parts.declarations, &mut parts.prologue, &mut parts.body, &mut parts.epilogue]
                .map(std::mem::take);
        sections
            .into_iter()
            .filter(|section| !section.is_empty())
            .collect::<Vec<_>>()
            .join(&Stmt::Blank)
    }

    fn add_kernel(
        &mut self,
        role: &str,
        comment: String,
        mut parts: Parts,
        threads: Vec<Threads>,
        shape: Shape,
    ) {
        let body = self.code_of(&mut parts);
        let (params, args) = parts.params.into_iter().unzip();
        let kernel = Function::kernel(&format!("{}_{role}", self.name), comment, params, body);
        let kernel = self
            .lowerer
            .builder
            .function(Function { batches_loads: parts.batches_loads, ..kernel });
        let grid = self.lowerer.fresh(&if self.runs.is_empty() {
            "grid".into()
        } else {
            format!("{role}_grid")
        });
        let waves =
            self.plain.waves.clone().map(|count| (self.lowerer.name_of(Symbol::Wave), count));
        self.runs.push(Run {
            waves,
            kernel,
            tuned: Vec::new(),
            unless: None,
            blocks: None,
            grid,
            threads,
            shape,
            args,
        });
    }
}
