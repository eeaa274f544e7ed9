//! Loops with a `scan` directive. One kernel stores each iteration's contribution, one turns chunks
//! of those into prefixes, one does the same for the chunks' totals, and the last uses the result.

use super::{Assembled, Assembler, Parts};
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::neutral::is_surely_neutral;
use crate::analysis::poly::{Op, Poly};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, Clause, LeafKind, Node, ReductionOp, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Axis, Expr, Space, Stmt, Ty, prelude};
use crate::kernel::lower::Symbol;
use crate::kernel::plan::{Arg, Derived, Scratch, ScratchSize, Shape, Threads};
use crate::kernel::roles::Role;

const CHUNKS: i128 = 2048;

struct Scan<'a> {
    var: VarId,
    op: &'a ReductionOp,
    /// A value for each iteration, and one for each chunk.
    buffers: [String; 2],
}

struct Sizes {
    trips: String,
    chunk: String,
}

impl<'a, 'p> Assembler<'a, 'p> {
    pub(super) fn scan_kernels(&mut self) -> Assembled<()> {
        let (input, output, is_inclusive) = self.phases()?;
        let trips = self.known_trips().remove(0);
        let chunk = &Poly::op(Op::C(BinaryOp::Div), trips.clone(), Poly::constant(CHUNKS)) + 1;
        let sizes = Sizes {
            trips: self.derive("trips", Derived::Value(trips.clone())),
            chunk: self.derive("chunk_length", Derived::Value(chunk)),
        };
        let scans = self.scans(&trips);
        self.contribute(&scans, input)?;
        self.scan_chunks(&scans, &sizes)?;
        self.scan_totals(&scans)?;
        self.use_prefixes(&scans, &sizes, output, is_inclusive)
    }

    /// The statements that feed the scan, those that use it, and whether it is inclusive.
    fn phases(&self) -> Assembled<(&'p [sema::Stmt], &'p [sema::Stmt], bool)> {
        let (nest, roles, memory) = (self.lowerer.nest, self.lowerer.roles, self.lowerer.memory);
        let refusal = |what: &str| {
            refuse(&codes::UNSUPPORTED, nest.site.pragma(), format!("a loop with `scan` {what}"))
        };
        let stmts = nest.body().as_list();
        let at = stmts
            .iter()
            .position(|stmt| stmt.as_construct().is_some_and(|each| each.has(LeafKind::Scan)));
        let (before, rest) =
            stmts.split_at(at.ok_or_else(|| refusal("must have that directive in its body"))?);
        let is_simple = nest.loops.len() == 1
            && self.known_trips().len() == 1
            && !self.lowerer.has_last()
            && self.reductions().is_empty()
            && memory.scratch.is_empty()
            && memory.buffers.iter().all(|buffer| buffer.copy.is_none())
            && self.lowerer.log_size.width == 0;
        let is_local = |var: &VarId| matches!(roles.role(*var), None | Some(Role::Private));
        let mut set_before = before
            .iter()
            .map(Node::Stmt)
            .flat_map(|code| assigned_in(code).into_iter().chain(declared_in(code)))
            .filter(is_local);
        let is_exposed = |var| {
            rest.iter().any(|stmt| crate::analysis::liveness::Liveness::of(var).is_exposed_in(stmt))
        };
        if !is_simple || set_before.any(is_exposed) {
            return Err(refusal("is translated only if its two phases share nothing but the scan"));
        }
        let is_doubtful = |it: &crate::kernel::roles::Variable| matches!(&it.role, Role::Scanned(ReductionOp::Declared(op)) if !is_surely_neutral(nest.facts, op));
        if roles.vars.values().any(is_doubtful) {
            return Err(refusal("needs an initialiser that is known to be neutral"));
        }
        let is_inclusive = rest[0].as_construct().is_some_and(|scan| {
            scan.clauses().any(|clause| matches!(clause, Clause::Inclusive(_)))
        });
        Ok(if is_inclusive { (before, &rest[1..], true) } else { (&rest[1..], before, false) })
    }

    fn scans(&mut self, trips: &Poly) -> Vec<Scan<'a>> {
        let mut scans = Vec::new();
        for (&var, variable) in &self.lowerer.roles.vars {
            let Role::Scanned(op) = &variable.role else { continue };
            let (name, program) = (self.lowerer.name_of(Symbol::Var(var)), self.lowerer.program);
            let bytes = i128::from(program.size_of(&program[var].ty).unwrap_or(0));
            let buffers = [("steps", trips.clone()), ("chunks", Poly::constant(CHUNKS))].map(
                |(suffix, count)| {
                    let handle = self.lowerer.fresh(&format!("{name}_{suffix}"));
                    self.scratch.push(Scratch {
                        handle: handle.clone(),
                        size: ScratchSize::Bytes(&count * bytes),
                    });
                    handle
                },
            );
            scans.push(Scan { var, op, buffers });
        }
        scans
    }

    fn buffer(&mut self, scan: &Scan, which: usize, parts: &mut Parts) -> Assembled<Expr> {
        let handle = &scan.buffers[which];
        parts.param(
            handle,
            self.lowerer.type_of(Symbol::Var(scan.var))?.pointer_in(Space::Global),
            Arg::Array(handle.clone()),
        );
        Ok(Expr::name(handle))
    }

    fn contribute(&mut self, scans: &[Scan], input: &[sema::Stmt]) -> Assembled<()> {
        let (mut parts, mut starts, mut stores) = (Parts::default(), Vec::new(), Vec::new());
        for scan in scans {
            starts.push(self.start(scan.var, scan.op, &mut parts)?);
            let slot =
                self.buffer(scan, 0, &mut parts)?.at(self.lowerer.use_symbol(Symbol::Iteration));
            stores.push(slot.set(self.lowerer.variable(scan.var)?));
        }
        let phase = self.phase(input)?;
        self.add_phase(
            "contribute",
            "Stores what each iteration adds to the scan.",
            [starts, phase, stores].concat(),
            parts,
        )
    }

    fn phase(&mut self, stmts: &[sema::Stmt]) -> Assembled<Vec<Stmt>> {
        let Some(span) = stmts.iter().map(sema::Stmt::span).reduce(|first, last| first.to(last))
        else {
            return Ok(Vec::new());
        };
        self.lowerer.list(stmts, span)
    }

    fn add_phase(
        &mut self,
        role: &str,
        comment: &str,
        body: Vec<Stmt>,
        mut parts: Parts,
    ) -> Assembled<()> {
        parts.body = self.lowerer.spread_loop(
            self.lowerer.nest.outer(),
            [prelude::thread(Axis::X), prelude::threads(Axis::X)],
            Some(body),
        )?;
        self.provide_used(&mut parts)?;
        self.add_kernel(
            role,
            comment.into(),
            parts,
            self.lowerer.mapping.threads.clone(),
            Shape::default(),
        );
        Ok(())
    }

    fn scan_chunks(&mut self, scans: &[Scan], sizes: &Sizes) -> Assembled<()> {
        let mut parts = Parts::default();
        let [chunk, at, end] =
            ["chunk", "at", "chunk_end"].map(|wish| self.lowerer.builder.temporary(wish));
        let [trips, length] = [&sizes.trips, &sizes.chunk].map(|name| size_param(name, &mut parts));
        let first = Expr::name(&chunk).times(length.clone());
        let next = first.clone().plus(length);
        let mut body = vec![Stmt::declare(
            &end,
            Ty::LONG,
            Some(next.clone().op(BinaryOp::Lt, trips.clone()).choose(next, trips)),
        )];
        for scan in scans {
            let (value, slot) = (
                self.lowerer.variable(scan.var)?,
                self.buffer(scan, 0, &mut parts)?.at(Expr::name(&at)),
            );
            let each = vec![
                self.combine(scan.var, scan.op, value.clone(), slot.clone())?,
                slot.set(value.clone()),
            ];
            body.push(self.start(scan.var, scan.op, &mut parts)?);
            body.push(Stmt::count(&at, first.clone(), Expr::name(&end), Expr::int(1), each));
            body.push(self.buffer(scan, 1, &mut parts)?.at(Expr::name(&chunk)).set(value));
        }
        parts.body = vec![Stmt::count(
            &chunk,
            prelude::thread(Axis::X),
            Expr::int(CHUNKS),
            prelude::threads(Axis::X),
            body,
        )];
        self.add_helper_kernel(
            "chunks",
            "Turns each chunk of contributions into prefixes.",
            parts,
            CHUNKS,
        )
    }

    fn scan_totals(&mut self, scans: &[Scan]) -> Assembled<()> {
        let (mut parts, mut body) = (Parts::default(), Vec::new());
        let [chunk, total] =
            ["chunk", "chunk_total"].map(|wish| self.lowerer.builder.temporary(wish));
        for scan in scans {
            let (value, slot) = (
                self.lowerer.variable(scan.var)?,
                self.buffer(scan, 1, &mut parts)?.at(Expr::name(&chunk)),
            );
            let each = vec![
                Stmt::declare(
                    &total,
                    self.lowerer.type_of(Symbol::Var(scan.var))?,
                    Some(slot.clone()),
                ),
                slot.set(value.clone()),
                self.combine(scan.var, scan.op, value.clone(), Expr::name(&total))?,
            ];
            body.push(value.set(self.value_before(scan.var, &mut parts)?));
            body.push(Stmt::count(&chunk, Expr::int(0), Expr::int(CHUNKS), Expr::int(1), each));
            body.push(self.store_result(scan.var, &mut parts)?);
        }
        parts.body = vec![Stmt::when(Expr::name(prelude::THREAD_ID).equals_zero(), body)];
        self.add_helper_kernel(
            "totals",
            "Replaces each chunk's total by that of all before it.",
            parts,
            1,
        )
    }

    fn add_helper_kernel(
        &mut self,
        role: &str,
        comment: &str,
        mut parts: Parts,
        threads: i128,
    ) -> Assembled<()> {
        self.provide_used(&mut parts)?;
        let threads =
            vec![Threads { axis: Axis::X, count: Poly::constant(threads), is_conditional: false }];
        self.add_kernel(role, comment.into(), parts, threads, Shape::default());
        Ok(())
    }

    fn use_prefixes(
        &mut self,
        scans: &[Scan],
        sizes: &Sizes,
        output: &[sema::Stmt],
        is_inclusive: bool,
    ) -> Assembled<()> {
        let (mut parts, mut body) = (Parts::default(), Vec::new());
        let (length, iteration) =
            (size_param(&sizes.chunk, &mut parts), self.lowerer.use_symbol(Symbol::Iteration));
        for scan in scans {
            let value = self.lowerer.variable(scan.var)?;
            body.push(
                value.clone().set(
                    self.buffer(scan, 1, &mut parts)?
                        .at(iteration.clone().op(BinaryOp::Div, length.clone())),
                ),
            );
            let at = if is_inclusive {
                iteration.clone()
            } else {
                iteration.clone().op(BinaryOp::Sub, Expr::int(1))
            };
            let prefix = self.buffer(scan, 0, &mut parts)?.at(at);
            let add = self.combine(scan.var, scan.op, value, prefix)?;
            body.push(if is_inclusive {
                add
            } else {
                Stmt::when(iteration.clone().op(BinaryOp::Rem, length.clone()), vec![add])
            });
        }
        body.extend(self.phase(output)?);
        self.add_phase("kernel", "Runs the part of each iteration that uses the scan.", body, parts)
    }
}

fn size_param(name: &str, parts: &mut Parts) -> Expr {
    parts.param(name, Ty::LONG, Arg::Value(name.into()));
    Expr::name(name)
}
