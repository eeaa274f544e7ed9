//! Infers which memory each pointer points into, since some dialects have no generic pointers.
//! A pointer variable has one space throughout its function, and pointers in memory are global.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lowered, Lowerer};
use crate::analysis::effects::declared_in;
use crate::analysis::symbolic::Root;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{Expr, ExprKind, Init, Node, Stmt, StmtKind, Type, Var, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::ir::Space;
use crate::kernel::memory::{Own, Owner};
use crate::kernel::roles::Role;

#[derive(Clone, Default)]
pub struct Spaces {
    vars: FxHashMap<VarId, Space>,
    /// Arrays of pointers that are only ever subscripted. All of an array's lead into one space.
    arrays: FxHashSet<VarId>,
    pub result: Option<Space>,
}

impl Spaces {
    fn array_of(&self, element: &Expr) -> Option<VarId> {
        array_of(element).filter(|it| self.arrays.contains(it))
    }
}

fn array_of(element: &Expr) -> Option<VarId> {
    let ExprKind::Index(base, _) = &element.kind else { return None };
    if let ExprKind::Decay(array) = &base.kind { array.as_var() } else { None }
}

enum Sink {
    Var(VarId),
    Result,
    Memory,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn infer_spaces(
        &self,
        body: &'a Stmt,
        params: &[(VarId, Space)],
    ) -> Lowered<Spaces> {
        let (vars, arrays) = (params.iter().copied().collect(), self.pointer_arrays(body));
        let mut spaces = Spaces { vars, arrays, result: None };
        let flows = self.pointer_flows(body, &spaces);
        loop {
            let known = (spaces.vars.len(), spaces.result);
            for (sink, value) in &flows {
                let Some(space) = self.space_in(&spaces, value) else { continue };
                let held = match sink {
                    Sink::Var(var) => *spaces.vars.entry(*var).or_insert(space),
                    Sink::Result => *spaces.result.get_or_insert(space),
                    Sink::Memory => Space::Global,
                };
                if held != space {
                    return Err(refuse(
                        &codes::POINTERS,
                        value.span(),
                        "this pointer to a thread's own memory is kept where others to shared memory are",
                    ));
                }
            }
            if known == (spaces.vars.len(), spaces.result) {
                return Ok(spaces);
            }
        }
    }

    fn pointer_arrays(&self, body: &Stmt) -> FxHashSet<VarId> {
        let mut arrays = declared_in(Node::Stmt(body));
        arrays.retain(|var| {
            let Var { ty, storage, .. } = &self.program[*var];
            matches!(ty, Type::Array(element, _) if element.is_pointer())
                && storage.is_automatic()
                && self.object_space(*var) == Space::Private
        });
        arrays.retain(|&var| {
            let (mut uses, mut subscripts) = (0, 0);
            Node::Stmt(body).each_expr(|it| {
                let is_addressed =
                    matches!(&it.kind, ExprKind::AddressOf(place) if array_of(place) == Some(var));
                uses += usize::from(it.as_var() == Some(var) || is_addressed);
                subscripts += usize::from(array_of(it) == Some(var));
            });
            uses == subscripts
        });
        arrays
    }

    fn pointer_flows(&self, body: &'a Stmt, spaces: &Spaces) -> Vec<(Sink, &'a Expr)> {
        let sink = |var: Option<VarId>| {
            let is_plain = |var: &VarId| {
                !matches!(self.roles.role(*var), Some(Role::Memory))
                    && !self.nest.facts.pointers.is_address_taken(*var)
            };
            var.filter(|it| spaces.arrays.contains(it) || is_plain(it))
                .map_or(Sink::Memory, Sink::Var)
        };
        let mut flows = Vec::new();
        self.nest.walk_live(Node::Stmt(body), &mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) => {
                for (var, init) in
                    vars.iter().filter_map(|each| Some((each.var, each.init.as_ref()?)))
                {
                    init.each_value(&mut |value| {
                        let is_whole =
                            matches!(init, Init::Value(_)) || spaces.arrays.contains(&var);
                        flows.push((sink(is_whole.then_some(var)), value))
                    });
                }
            }
            Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => {
                flows.push((Sink::Result, value))
            }
            Node::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) => {
                flows.push((sink(target.as_var().or(spaces.array_of(target))), value))
            }
            Node::Expr(Expr { kind: ExprKind::Compound(init), .. }) => {
                init.each_value(&mut |value| flows.push((Sink::Memory, value)))
            }
            Node::Stmt(_) | Node::Expr(_) => {}
        });
        flows.retain(|(_, value)| value.ty.is_pointer());
        flows
    }

    /// Where a pointer points; global if it is null.
    pub(super) fn space_of(&self, pointer: &Expr) -> Space {
        self.known_space(pointer).unwrap_or(Space::Global)
    }

    pub(super) fn known_space(&self, pointer: &Expr) -> Option<Space> {
        self.space_in(&self.frame.spaces, pointer)
    }

    pub(super) fn place_space(&self, place: &Expr) -> Space {
        self.place_in(&self.frame.spaces, place).unwrap_or(Space::Global)
    }

    pub(super) fn var_space(&self, var: VarId) -> Option<Space> {
        self.var_in(&self.frame.spaces, var)
    }

    fn var_in(&self, spaces: &Spaces, var: VarId) -> Option<Space> {
        match self.roles.role(var) {
            Some(Role::Value | Role::Linear(_)) => Some(self.buffer_space(&Root::Pointer(var))),
            Some(Role::Memory) => Some(Space::Global),
            _ if spaces.arrays.contains(&var) => spaces.vars.get(&var).copied(),
            _ => spaces.vars.get(&var).copied().or(self
                .nest
                .facts
                .pointers
                .is_address_taken(var)
                .then_some(Space::Global)),
        }
    }

    /// Where the variable itself lies.
    pub fn object_space(&self, var: VarId) -> Space {
        match self.roles.role(var) {
            _ if self.is_in_group(&Root::Object(var))
                || self.mapping.kernel.shared.contains(&var) =>
            {
                Space::Group
            }
            Some(Role::Table) => Space::Constant,
            Some(Role::Memory) => self.buffer_space(&Root::Object(var)),
            _ if self.is_scratch(var) => self.pool_space(&Root::Object(var)),
            _ => Space::Private,
        }
    }

    fn is_in_group(&self, root: &Root) -> bool {
        self.mapping
            .per_block
            .iter()
            .flat_map(|per_block| &per_block.in_group)
            .any(|(other, _)| other == root)
    }

    pub fn is_scratch(&self, var: VarId) -> bool {
        let root = Root::Object(var);
        self.memory.scratch.iter().any(|(own, _)| *own == Own::Var(var))
            || (self.is_in_group(&root) && self.memory.buffer_of(&root).is_none())
    }

    pub(super) fn load_space(&self, at: usize) -> Space {
        self.buffer_space(&self.memory.hoists.loads[at].root())
    }

    fn buffer_space(&self, root: &Root) -> Space {
        if let Some(table) = self.memory.buffer_of(root).and_then(|at| self.caches.table_of(at)) {
            return if table.is_argument { Space::Private } else { Space::Group };
        }
        match self
            .memory
            .buffer_of(root)
            .and_then(|buffer| self.memory.buffers[buffer].copy.as_ref())
            .map(|copy| copy.owner)
        {
            Some(Owner::Thread) => Space::Private,
            Some(Owner::Pool) | None => self.pool_space(root),
        }
    }

    fn space_in(&self, spaces: &Spaces, pointer: &Expr) -> Option<Space> {
        let of = |inner: &Expr| self.space_in(spaces, inner);
        match &pointer.kind {
            _ if !pointer.ty.is_pointer() => None,
            _ if self.memory.hoists.nodes.contains_key(&pointer.id) => {
                Some(self.load_space(self.memory.hoists.nodes[&pointer.id]))
            }
            ExprKind::Int(_) => None,
            ExprKind::Var(var) => self.var_in(spaces, *var),
            _ if spaces.array_of(pointer).is_some() => self.var_in(spaces, array_of(pointer)?),
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => self.place_in(spaces, place),
            ExprKind::Named(_, inner)
            | ExprKind::Cast { value: inner, .. }
            | ExprKind::Binary(_, inner, _)
            | ExprKind::Assign(_, inner)
            | ExprKind::Comma(_, inner)
            | ExprKind::Update { target: inner, .. }
            | ExprKind::Step { target: inner, .. } => of(inner),
            ExprKind::Conditional(_, then, otherwise) => of(then).or_else(|| of(otherwise)),
            ExprKind::Call(_, args) => self.result_space(spaces, pointer, args),
            ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::SizeOf(_)
            | ExprKind::Function(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_)
            | ExprKind::Unary(..)
            | ExprKind::Block(_)
            | ExprKind::Opaque(..) => Some(Space::Global),
        }
    }

    fn result_space(&self, spaces: &Spaces, call: &Expr, args: &[Expr]) -> Option<Space> {
        let function = &self.program[call.as_call()?.0];
        let Some(definition) = &function.definition else {
            return if function.name.starts_with("mem") {
                self.space_in(spaces, args.first()?)
            } else {
                Some(self.pool_space(&Root::Allocated(call.id)))
            };
        };
        let params = definition
            .params
            .iter()
            .zip(args)
            .filter_map(|(param, arg)| Some((*param, self.space_in(spaces, arg)?)));
        self.infer_spaces(&definition.body, &params.collect::<Vec<_>>()).ok()?.result
    }

    fn place_in(&self, spaces: &Spaces, place: &Expr) -> Option<Space> {
        match &place.kind {
            ExprKind::Var(var) => Some(self.object_space(*var)),
            ExprKind::String(_) => Some(Space::Constant),
            ExprKind::Deref(pointer) | ExprKind::Index(pointer, _) => {
                self.space_in(spaces, pointer)
            }
            // The members of an element lie side by side.
            ExprKind::Member { base, .. } => self
                .place_in(spaces, base)
                .map(|space| if space == Space::Interleaved { Space::Global } else { space }),
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::Function(_)
            | ExprKind::Compound(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Cast { .. }
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Step { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Call(..)
            | ExprKind::Block(_)
            | ExprKind::Opaque(..) => Some(Space::Private),
        }
    }
}
