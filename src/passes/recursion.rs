//! Turns functions that call one another into one that jumps.
//!
//! A call that ends its caller only sets the parameters. For any other, each variable becomes an array
//! with an element for each depth. A kernel that runs out of them gives up, and the CPU runs the loop.

#[allow(
    clippy::wildcard_enum_match_arm,
    reason = "any other node is refused, or has its operands hoisted"
)]
mod hoist;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::callees::{any_node, body_of, reached, redirect};
use super::{Context, Pass, Rewritten, Unproven};
use crate::analysis::device::GIVE_UP;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::ir::*;

pub const AS_JUMPS: Pass = Pass { name: "recursion", run };

/// A thread's stack has this many frames, or fewer if they would take more than `STACK_BYTES`.
const DEPTHS: [u64; 2] = [32, 256];
const STACK_BYTES: u64 = 4096;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    let cycle_of = |function: FunctionId| {
        let calls = |from: FunctionId| reached(program, Node::Stmt(body_of(program, from)));
        calls(function).into_iter().filter(|it| calls(*it).contains(&function)).collect_vec()
    };
    let all = reached(program, Node::Stmt(&form.code));
    let candidates = all.into_iter().filter(|it| cx.facts.calls.is_recursive(*it));
    let cycles: FxHashMap<_, _> =
        candidates.map(|it| (it, cycle_of(it))).filter(|it| !it.1.is_empty()).collect();
    let enters = |node: Node| matches!(node, Node::Expr(it) if it.as_call().is_some_and(|it| cycles.contains_key(&it.0)));
    let mut machines = FxHashMap::default();
    cx.rewrite_reached(form, &enters, &mut |_, code| {
        let mut entered = Vec::new();
        Node::Stmt(code).each_expr(|it| entered.extend(it.as_call().map(|it| it.0)));
        for entry in entered.into_iter().filter(|it| cycles.contains_key(it)) {
            if let std::collections::hash_map::Entry::Vacant(slot) = machines.entry(entry) {
                slot.insert(program.add_variant(entry, Machine::make(cx, entry, &cycles[&entry])?));
            }
        }
        code.edit_exprs(|call| {
            let machine = call.as_call().and_then(|(callee, _)| machines.get(&callee));
            machine.into_iter().for_each(|it| redirect(call, *it));
        });
        Ok(())
    })
}

struct Machine<'a, 'p> {
    build: Builder<'p>,
    cycle: &'a [FunctionId],
    /// The variable or array that holds each variable.
    homes: FxHashMap<VarId, VarId>,
    /// Set if there is a stack.
    stack: Option<Stack>,
    results: FxHashMap<FunctionId, VarId>,
    /// Whether a frame may be used again while its variables' addresses are about.
    reuses_frames: bool,
    /// Declared at the top, where no jump passes them.
    declared: Vec<VarId>,
    resumptions: i128,
}

#[derive(Clone, Copy)]
struct Stack {
    depth: VarId,
    /// Where each frame's caller goes on.
    returns: VarId,
    frames: u64,
}

impl<'a, 'p> Machine<'a, 'p> {
    fn make(
        cx: &Context<'_, 'p>,
        entry: FunctionId,
        cycle: &'a [FunctionId],
    ) -> Result<Definition, Unproven> {
        let program = cx.program;
        let original =
            program[entry].definition.as_ref().ok_or(Unproven("it has no definition"))?;
        let build = Builder::new(program, entry, original.body.span()).at(program[entry].span);
        let members = [entry].into_iter().chain(cycle.iter().copied()).unique().collect_vec();
        let bodies = members
            .iter()
            .map(|it| hoist::calls(build, *it, cycle))
            .collect::<Result<Vec<_>, _>>()?;
        let params = members.iter().flat_map(|it| params_of(program, *it)).copied();
        let locals = bodies.iter().flat_map(|it| declared_in(Node::Stmt(it)).into_iter().sorted());
        let mut vars =
            params.chain(locals).filter(|it| program[*it].storage.is_automatic()).collect_vec();
        vars.retain(|var| !(cycle.len() == 1 && is_passed_on(cx, entry, &bodies[0], *var)));
        let sizes = vars.iter().map(|it| {
            program.size_of(&program[*it].ty).filter(|_| {
                !program.has_tunable_length(&program[*it].ty) && !program[*it].ends_unseen
            })
        });
        let frame_bytes =
            sizes.sum::<Option<u64>>().ok_or(Unproven("a frame has no fixed size"))?;

        let is_pointed_to = |var: &VarId| {
            let takes = |it: &Expr| matches!(&it.kind, ExprKind::AddressOf(place) if place.enclosing_var() == Some(*var));
            program[*var].ty.is_array()
                || cx.facts.pointers.is_address_taken(*var)
                || bodies.iter().any(|it| Node::Stmt(it).any_expr(takes))
        };
        let reuses_frames = !vars.iter().any(is_pointed_to);
        let mut machine = Machine {
            build,
            cycle,
            homes: Default::default(),
            stack: None,
            results: Default::default(),
            reuses_frames,
            declared: Vec::new(),
            resumptions: 0,
        };
        if bodies.iter().any(|body| machine.pushes(body)) {
            let frames = (STACK_BYTES / (frame_bytes + 4)).clamp(DEPTHS[0], DEPTHS[1]);
            let (depth, returns) = (
                machine.declare("depth", Type::INT),
                machine.declare("returns", array_of(Type::INT, frames)),
            );
            machine.stack = Some(Stack { depth, returns, frames });
        }
        machine.make_homes(&vars, &members);
        Ok(Definition { body: machine.body(&members, bodies), ..original.clone() })
    }

    fn declare(&mut self, name: &str, ty: Type) -> VarId {
        self.declared.push(self.build.temporary(name, ty));
        self.declared[self.declared.len() - 1]
    }

    fn make_homes(&mut self, vars: &[VarId], members: &[FunctionId]) {
        let program = self.build.program;
        for &var in vars {
            let Var { name, ty, .. } = &program[var];
            let home = match self.stack {
                Some(stack) => {
                    self.declare(&format!("{name}_at"), array_of(ty.clone(), stack.frames))
                }
                None => self.declare(name, ty.clone()),
            };
            self.homes.insert(var, home);
        }
        for &member in members.iter().filter(|it| program[**it].signature.result != Type::Void) {
            let result = self.declare("result", program[member].signature.result.clone());
            self.results.insert(member, result);
        }
    }

    fn body(mut self, members: &[FunctionId], bodies: Vec<Stmt>) -> Stmt {
        let (build, entry) = (self.build, members[0]);
        let mut stmts = self
            .stack
            .iter()
            .map(|it| build.assign(build.var(it.depth), build.int(0)))
            .collect_vec();
        let params =
            params_of(build.program, entry).iter().filter(|it| self.homes.contains_key(it));
        stmts.extend(params.map(|it| build.assign(self.home(*it, 0), build.var(*it))));
        for (&member, mut body) in members.iter().zip(bodies) {
            body.edit_exprs(|expr| {
                if let Some(var) = expr.as_var().filter(|it| self.homes.contains_key(it)) {
                    expr.kind = self.home(var, 0).kind;
                }
            });
            body.edit_stmts(|stmt| self.statement(member, stmt));
            stmts.extend([self.labelled(self.start_of(member), body), self.jump("leave")]);
        }
        let end = build.stmt(StmtKind::Return(self.results.get(&entry).map(|it| build.var(*it))));
        let resume = self.stack.iter().flat_map(|stack| self.resume(*stack));
        stmts.push(self.labelled("leave".into(), build.block(resume.chain([end]).collect())));
        let declarations = self.declared.iter().map(|it| build.declare(*it, None));
        build.block(declarations.chain(stmts).collect())
    }

    fn resume(&self, Stack { depth, returns, .. }: Stack) -> Option<Stmt> {
        let build = self.build;
        let branch = |number: i128| {
            let is_it = build.binary(
                BinaryOp::Eq,
                build.element(returns, build.var(depth)),
                build.int(number),
            );
            build.when(is_it, self.jump(&format!("resume_{number}")))
        };
        let pop = build.update(BinaryOp::Sub, build.var(depth), build.int(1));
        let stmts = [pop].into_iter().chain((0..self.resumptions).map(branch)).collect();
        Some(
            build.when(
                build.binary(BinaryOp::Gt, build.var(depth), build.int(0)),
                build.block(stmts),
            ),
        )
    }

    fn statement(&mut self, within: FunctionId, stmt: &mut Stmt) {
        let build = self.build.at(stmt.span());
        let stmts = if let Some(call) = hoist::as_call(self.cycle, stmt) {
            self.call(within, call)
        } else if let StmtKind::Return(value) = &stmt.kind {
            let keep = |value: &Expr| match self.results.get(&within) {
                Some(result) => build.assign(build.var(*result), value.clone()),
                None => build.evaluate(value.clone()),
            };
            value.iter().map(keep).chain([self.jump("leave")]).collect()
        } else if let StmtKind::Decl(vars) = &stmt.kind {
            let vars = vars.iter().filter(|it| self.homes.contains_key(&it.var));
            vars.flat_map(|it| initialise(build, self.home(it.var, 0), it.init.as_ref())).collect()
        } else {
            return;
        };
        stmt.kind = StmtKind::Block(stmts);
    }

    fn call(&mut self, within: FunctionId, call: hoist::Call) -> Vec<Stmt> {
        let (build, program) = (self.build, self.build.program);
        let stack = self.stack.filter(|_| !(call.is_last && self.can_jump(within, call.callee)));
        let given = params_of(program, call.callee).iter().zip(call.args).collect_vec();
        let given = build.in_argument_order(call.callee, call.args, given);
        let mut given = given.expect("`hoist` has asked for it");
        given.retain(|(param, _)| self.homes.contains_key(param));
        let mut stmts = Vec::new();
        let Some(Stack { depth, returns, frames }) = stack else {
            let nexts = given
                .iter()
                .map(|(it, _)| {
                    self.declare(&format!("next_{}", program[**it].name), program[**it].ty.clone())
                })
                .collect_vec();
            stmts.extend(
                given
                    .iter()
                    .zip(&nexts)
                    .map(|((_, arg), next)| build.assign(build.var(*next), (*arg).clone())),
            );
            for ((param, arg), next) in given.iter().zip(nexts) {
                let value = Expr { id: program.copy_of(arg.id), ..build.var(next) };
                stmts.push(build.assign(self.home(**param, 0), value));
            }
            stmts.push(self.jump(&self.start_of(call.callee)));
            return stmts;
        };
        let is_full =
            build.binary(BinaryOp::Eq, build.var(depth), build.int(i128::from(frames) - 1));
        stmts.push(
            build.when(is_full, build.evaluate(build.system_call(GIVE_UP, Vec::new(), Type::Void))),
        );
        stmts.extend(
            given.iter().map(|(param, arg)| build.assign(self.home(**param, 1), (*arg).clone())),
        );
        stmts.extend([
            build.assign(build.element(returns, build.var(depth)), build.int(self.resumptions)),
            build.update(BinaryOp::Add, build.var(depth), build.int(1)),
            self.jump(&self.start_of(call.callee)),
            self.labelled(format!("resume_{}", self.resumptions), build.stmt(StmtKind::Empty)),
        ]);
        self.resumptions += 1;
        let into = if call.is_last {
            self.results.get(&within).map(|it| build.var(*it))
        } else {
            call.into.cloned()
        };
        let result = self.results.get(&call.callee).map(|it| build.var(*it));
        stmts.extend(into.zip(result).map(|(into, result)| build.assign(into, result)));
        stmts.extend(call.is_last.then(|| self.jump("leave")));
        stmts
    }

    /// Each function has a result of its own, so only one without any may end in another.
    fn can_jump(&self, from: FunctionId, to: FunctionId) -> bool {
        let gives_nothing = |it: FunctionId| self.build.program[it].signature.result == Type::Void;
        self.reuses_frames && (from == to || gives_nothing(from))
    }

    fn pushes(&self, body: &Stmt) -> bool {
        let has_values = self
            .cycle
            .iter()
            .any(|it| !self.can_jump(*it, self.cycle[0]) || !self.can_jump(self.cycle[0], *it));
        let call = |node: Node| matches!(node, Node::Stmt(it) if hoist::as_call(self.cycle, it).is_some_and(|it| !it.is_last));
        has_values || any_node(Node::Stmt(body), &call)
    }

    /// Where a variable lies, so many frames further in.
    fn home(&self, var: VarId, further: i128) -> Expr {
        let (build, home) = (self.build, self.homes[&var]);
        let Some(Stack { depth, .. }) = self.stack else { return build.var(home) };
        let next = || build.binary(BinaryOp::Add, build.var(depth), build.int(further));
        build.element(home, if further == 0 { build.var(depth) } else { next() })
    }

    fn start_of(&self, function: FunctionId) -> String {
        format!("enter_{}", self.cycle.iter().position(|it| *it == function).unwrap_or(0))
    }

    fn jump(&self, label: &str) -> Stmt {
        self.build.stmt(StmtKind::Goto(label.into()))
    }

    fn labelled(&self, label: String, stmt: Stmt) -> Stmt {
        self.build.stmt(StmtKind::Labelled(Label::Named(label.into()), Box::new(stmt)))
    }
}

fn params_of(program: &Program, function: FunctionId) -> &[VarId] {
    program[function].definition.as_ref().map_or(&[], |it| &it.params)
}

fn array_of(element: Type, length: u64) -> Type {
    Type::Array(element.into(), Length::Fixed { value: length, spelled: None })
}

/// Whether `var` is a parameter that has one value at every depth.
fn is_passed_on(cx: &Context, function: FunctionId, body: &Stmt, var: VarId) -> bool {
    let Some(at) = params_of(cx.program, function).iter().position(|it| *it == var) else {
        return false;
    };
    let changes = |it: &Expr| {
        it.as_call().is_some_and(|(callee, args)| {
            callee == function && args[at].without_implicit_casts().as_var() != Some(var)
        })
    };
    !cx.facts.pointers.is_address_taken(var)
        && !assigned_in(Node::Stmt(body)).contains(&var)
        && !Node::Stmt(body).any_expr(changes)
}

/// The assignments that give `place` its first value.
fn initialise(build: Builder, place: Expr, init: Option<&Init>) -> Option<Stmt> {
    let value = match init? {
        Init::Value(value) => value.clone(),
        list @ Init::List(_) => {
            build.expr(ExprKind::Compound(Box::new(list.clone())), place.ty.clone())
        }
    };
    Some(build.assign(place, value))
}
