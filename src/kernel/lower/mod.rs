//! Turns the user's typed code into device code with the same meaning.
//!
//! What the loop takes from outside is a [`Symbol`] of the kernel. Symbols are made as they are
//! first used, and a callee receives those that it uses as extra parameters.

mod atomic;
mod bit_fields;
mod builtins;
mod caches;
mod call;
mod expr;
mod fusing;
mod grid;
mod helpers;
mod init;
mod interleaving;
mod layout;
mod log;
mod long_double;
mod opaque;
mod overflow;
mod schedule;
mod selection;
mod spaces;
mod stmt;
mod symbols;
mod types;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

pub use bit_fields::uses_bit_fields;
pub use caches::Set;
pub use expr::number;
pub use helpers::{combine, identity, initial, operator_name};
pub use long_double::uses_long_double;
pub use symbols::Symbol;

use super::Refusal;
use super::caches::Caches;
use super::deferred::LogSize;
use super::ir::Space;
use super::memory::{Interleaved, Memory};
use super::module::ModuleBuilder;
use super::names::Namer;
use super::nest::Nest;
use super::plan::{DeferredCall, Reliance};
use super::roles::Roles;
use super::schedule::Mapping;
use crate::ir::{self as sema, FunctionId, Node, NodeId, Program, RecordId, Type, VarId};
use crate::source::Span;

type Lowered<T> = Result<T, Refusal>;

pub struct Lowerer<'a, 'p> {
    pub nest: &'a Nest<'a, 'p>,
    pub program: &'p Program,
    pub roles: &'a Roles<'p>,
    pub memory: &'a Memory<'a, 'p>,
    pub mapping: &'a Mapping<'p>,
    pub caches: &'a Caches,
    pub log_size: &'a LogSize,
    pub builder: &'a mut ModuleBuilder,
    pub relies_on: Vec<Reliance>,
    pub deferred: Vec<DeferredCall>,
    pub queries: Vec<(NodeId, Span)>,
    /// In the order in which they were named.
    pub symbols: Vec<(Symbol, String)>,
    interleaved: &'a [Interleaved],
    /// The names of the kernel's outermost scope.
    names: Namer,
    /// What the loop and its callees declare.
    locals: Vec<VarId>,
    /// Those of them whose names a rewrite has brought into conflict.
    hiding: FxHashSet<VarId>,
    unique_names: FxHashMap<VarId, String>,
    frame: Frame,
    instances: FxHashMap<(FunctionId, Vec<Space>), call::Instance>,
    pending_records: Vec<RecordId>,
    /// Tunable constants are taken at their present value, because C wants a constant here.
    pins_constants: bool,
    /// What stands in for some expressions.
    substitutes: FxHashMap<NodeId, super::ir::Expr>,
}

/// The function being lowered.
#[derive(Default)]
struct Frame {
    /// `None` in the kernel itself.
    function: Option<FunctionId>,
    spaces: spaces::Spaces,
    /// Indices into `symbols`.
    used: BTreeSet<usize>,
    may_stop: bool,
    /// Declarations for the compound literals of the current statement.
    literals: Vec<super::ir::Stmt>,
    lengths: FxHashMap<VarId, String>,
    names: Namer,
    declared: FxHashSet<VarId>,
}

impl<'a, 'p> Lowerer<'a, 'p> {
    pub fn new(
        memory: &'a Memory<'a, 'p>,
        mapping: &'a Mapping<'p>,
        log_size: &'a LogSize,
        caches: &'a Caches,
        interleaved: &'a [Interleaved],
        builder: &'a mut ModuleBuilder,
    ) -> Lowered<Self> {
        let nest = memory.nest;
        let mut lowerer = Lowerer {
            nest,
            program: nest.program,
            roles: memory.roles,
            memory,
            mapping,
            log_size,
            caches,
            builder,
            relies_on: Vec::new(),
            deferred: Vec::new(),
            queries: Vec::new(),
            symbols: Vec::new(),
            interleaved,
            names: Namer::default(),
            locals: memory.trace.locals.iter().copied().collect(),
            hiding: FxHashSet::default(),
            unique_names: FxHashMap::default(),
            frame: Frame::default(),
            instances: FxHashMap::default(),
            pending_records: Vec::new(),
            pins_constants: false,
            substitutes: FxHashMap::default(),
        };
        lowerer.check_long_double()?;
        lowerer.switch_to(mapping)?;
        let code = nest
            .all_code()
            .chain(&nest.site.scalars().epilogue)
            .map(Node::Stmt)
            .chain(memory.probes.exprs.iter().map(Node::Expr));
        code.for_each(|code| code.each_expr(|expr| lowerer.rely_on(expr)));
        Ok(lowerer)
    }

    /// The loop under one of its mappings.
    pub fn mapped_loop(&mut self, mapping: &'a Mapping<'p>) -> Lowered<Vec<super::ir::Stmt>> {
        self.switch_to(mapping)?;
        let mut code = Vec::new();
        for &var in &mapping.kernel.shared {
            code.push(super::ir::Stmt::in_group(&self.local_name(var), self.declared_type(var)?));
        }
        let own = match mapping.kernel.declarations.is_empty() {
            true => self.stmt(&mapping.kernel.code)?,
            false => self.stmt(&mapping.kernel.whole())?,
        };
        Ok([code, own].concat())
    }

    /// Callees, and where pointers lead, differ from mapping to mapping.
    pub fn switch_to(&mut self, mapping: &'a Mapping<'p>) -> Lowered<()> {
        self.mapping = mapping;
        self.instances.clear();
        self.hiding = self.program.hiding_variables(&mapping.kernel.redirected());
        self.hiding.extend(&mapping.kernel.shared);
        self.frame.spaces = self.infer_spaces(&mapping.kernel.code, &[])?;
        Ok(())
    }

    /// Notes the named constant that `expr` is, and those that its size or stride depends on.
    fn rely_on(&mut self, expr: &sema::Expr) {
        match &expr.kind {
            sema::ExprKind::Named(id, _)
                if !self.program[*id].is_system || self.program[*id].tunable =>
            {
                let (ty, is_passed) =
                    (expr.ty.clone(), self.program[*id].tunable && !self.pins_constants);
                match self.program.constant_value(expr) {
                    Some(_) if is_passed => self.rely(Reliance::ConstantType(*id, ty)),
                    Some(value) => self.rely(Reliance::Constant(*id, value, ty)),
                    None => {}
                }
            }
            sema::ExprKind::SizeOf(ty) => self.rely_on_lengths(ty),
            _ => {}
        }
        self.rely_on_lengths(expr.ty.element().unwrap_or(&expr.ty));
    }

    fn rely_on_lengths(&mut self, ty: &Type) {
        if let Type::Array(element, length) = ty {
            if let sema::Length::Fixed { spelled: Some(length), .. }
            | sema::Length::Variable(length) = length
            {
                Node::Expr(length).each_expr(|part| self.rely_on(part));
            }
            self.rely_on_lengths(element);
        }
    }

    fn rely(&mut self, reliance: Reliance) {
        if !self.relies_on.contains(&reliance) {
            self.relies_on.push(reliance);
        }
    }

    fn pinned<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.pins_constants, true);
        let result = lower(self);
        self.pins_constants = before;
        result
    }
}
