//! Finds loads that give the same value throughout the loop, such as `grid->n` and `grid->u`.
//! The launcher reads those on the host, so that the structs they lie in need not move.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, Address, LoopId, Root, Trace};
use crate::ir::{Expr, ExprKind, FloatType, NodeId, Type, VarId};
use crate::kernel::checks::can_repeat;
use crate::kernel::nest::Nest;
use crate::kernel::roles::{Role, Roles};

/// Kernels take only so many bytes of arguments.
const MOST_PASSED: usize = 40;

pub struct Hoists<'p> {
    /// Each comes after those that its address needs.
    pub loads: Vec<HoistedLoad<'p>>,
    /// The hoisted load that each moved load becomes.
    pub nodes: FxHashMap<NodeId, usize>,
    /// Objects whose address the launcher has.
    addressed: BTreeSet<VarId>,
}

pub struct HoistedLoad<'p> {
    pub address: Address,
    pub expr: &'p Expr,
    /// The address is valid whenever the loop has iterations.
    pub sure: bool,
}

impl HoistedLoad<'_> {
    /// The root of what a pointer read here points to.
    pub fn root(&self) -> Root {
        Root::Loaded { from: std::sync::Arc::new(self.address.clone()), stable: true }
    }
}

impl<'p> Hoists<'p> {
    pub fn find(
        nest: &Nest<'_, 'p>,
        roles: &Roles,
        trace: &Trace<'p>,
        parallel: &[LoopId],
    ) -> Hoists<'p> {
        let addressed = roles.with_role(|role| matches!(role, Role::Memory)).into_iter().collect();
        let mut hoists = Hoists { loads: Vec::new(), nodes: FxHashMap::default(), addressed };
        for access in &trace.accesses {
            let is_certain =
                access.context.sure && access.context.loops.iter().all(|id| parallel.contains(id));
            hoists.consider(nest, access, is_certain);
        }
        hoists.share_certainty();
        hoists.choose_nodes(nest, trace);
        hoists
    }

    pub fn moves(&self, access: &Access) -> bool {
        self.nodes.contains_key(&access.expr.id)
    }

    /// Whether kernels receive the value at `address` instead of loading it.
    pub fn passes(&self, address: &Address) -> bool {
        self.position(address).is_some_and(|at| self.nodes.values().any(|load| *load == at))
    }

    pub fn position(&self, address: &Address) -> Option<usize> {
        self.loads.iter().position(|load| load.address == *address)
    }

    pub fn varies_in_launch(&self, atom: &Atom) -> bool {
        match atom {
            Atom::Load(address, int) => {
                self.position(address).is_none_or(|at| self.loads[at].expr.ty != Type::Int(*int))
            }
            Atom::Base(root) => !self.has(root),
            Atom::Var(_)
            | Atom::Constant(..)
            | Atom::Given(_)
            | Atom::Op(..)
            | Atom::Thread
            | Atom::Counter(_)
            | Atom::Unknown(_) => atom.varies(),
        }
    }

    fn has(&self, root: &Root) -> bool {
        match root {
            Root::Object(var) => self.addressed.contains(var),
            Root::Pointer(_) => true,
            Root::Loaded { from, stable } => *stable && self.position(from).is_some(),
            Root::Literal | Root::Allocated(_) | Root::Carried(_) | Root::Unknown => false,
        }
    }

    fn consider(&mut self, nest: &Nest, access: &Access<'p>, is_certain: bool) {
        let (expr, address) = (access.expr, &access.address);
        let is_member = matches!(expr.kind, ExprKind::Member { record, field, .. } if !nest.program[record].fields[field].is_bit_field);
        let is_place = is_member || matches!(expr.kind, ExprKind::Index(..) | ExprKind::Deref(_));
        // A number in an array is likely to be the device's own result, which would have to come back.
        let pays = match expr.ty {
            Type::Int(_) | Type::Pointer(_) | Type::Bool => true,
            Type::Float(FloatType::Float | FloatType::Double) => {
                is_member && !(nest.site.serial.is_some() && expr.is_element())
            }
            Type::Void
            | Type::Float(_)
            | Type::Array(..)
            | Type::Record(_)
            | Type::Function(_)
            | Type::Unknown(_) => false,
        };
        let is_fixed = address.offset.as_constant().is_some();
        let is_loaded_whole =
            nest.program.size_of(&expr.ty).map(i128::from) == access.bytes.as_constant();
        let is_ready = access.stable
            && access.exact
            && !access.exclusive
            && self.has(&address.root)
            && !address.offset.mentions(&|atom| self.varies_in_launch(atom));
        if is_place && pays && is_loaded_whole && is_ready && (access.context.sure || is_fixed) {
            let sure = is_certain || (is_fixed && matches!(address.root, Root::Object(_)));
            match self.position(address) {
                Some(at) => self.loads[at].sure |= sure,
                None => self.loads.push(HoistedLoad { address: address.clone(), expr, sure }),
            }
        }
    }

    /// If one member of a struct is surely there, so are the others.
    fn share_certainty(&mut self) {
        let holder = |load: &HoistedLoad| {
            let ExprKind::Member { record, .. } = load.expr.kind else { return None };
            load.address.offset.as_constant().map(|_| (load.address.root.clone(), record))
        };
        let is_first = |load: &&HoistedLoad| matches!(&load.expr.kind, ExprKind::Member { base, .. } if matches!(base.kind, ExprKind::Deref(_)));
        let certain: Vec<_> = self
            .loads
            .iter()
            .filter(|load| load.sure)
            .filter(is_first)
            .filter_map(holder)
            .collect();
        for at in 0..self.loads.len() {
            let load = &self.loads[at];
            let shares =
                is_first(&load) && holder(load).is_some_and(|holder| certain.contains(&holder));
            self.loads[at].sure |= shares;
        }
    }

    /// A load in a callee moves only if every call makes it the same load.
    fn choose_nodes(&mut self, nest: &Nest, trace: &Trace<'p>) {
        let mut by_node: FxHashMap<NodeId, Option<usize>> = FxHashMap::default();
        let load_of = |access: &Access| {
            let at = self
                .position(&access.address)
                .filter(|_| access.stable && access.exact && !access.exclusive)?;
            let is_alike = self.loads[at].expr.ty == access.expr.ty
                && !matches!(access.expr.kind, ExprKind::Var(_));
            let is_loaded_whole =
                nest.program.size_of(&access.expr.ty).map(i128::from) == access.bytes.as_constant();
            (is_alike && is_loaded_whole && can_repeat(nest.program, access.expr)).then_some(at)
        };
        for access in &trace.accesses {
            let at = load_of(access);
            by_node
                .entry(access.expr.id)
                .and_modify(|known| *known = known.filter(|_| *known == at))
                .or_insert(at);
        }
        let stays = trace
            .accesses
            .iter()
            .filter(|access| by_node[&access.expr.id].is_none() && access.expr.ty.is_pointer());
        let kept: BTreeSet<usize> =
            stays.filter_map(|access| self.position(&access.address)).collect();
        let is_passed = |at: &usize| !kept.contains(at) && *at < MOST_PASSED;
        self.nodes = by_node
            .into_iter()
            .filter_map(|(node, at)| Some((node, at.filter(is_passed)?)))
            .collect();
    }
}
