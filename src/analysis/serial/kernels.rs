//! The memory that kernels use during each piece of the host's code.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::ir::{FunctionId, Node, NodeId, Stmt};

/// A statement that runs on the device.
pub struct Launch {
    pub stmt: NodeId,
    pub function: FunctionId,
    pub used: ObjectSet,
}

pub struct Kernels {
    launched: FxHashSet<NodeId>,
    /// These two have no empty sets.
    by_node: FxHashMap<NodeId, ObjectSet>,
    by_function: FxHashMap<FunctionId, ObjectSet>,
}

impl Kernels {
    pub fn new(facts: &Facts, launches: &[Launch]) -> Kernels {
        let with_memory = || launches.iter().filter(|it| !it.used.is_empty());
        let holders: FxHashSet<_> = with_memory().map(|it| it.function).collect();
        let mut kernels = Kernels {
            launched: launches.iter().map(|it| it.stmt).collect(),
            by_node: with_memory().map(|it| (it.stmt, it.used.clone())).collect(),
            by_function: FxHashMap::default(),
        };
        for component in facts.calls.components() {
            // The second round carries what a cycle launches back to its own calls.
            let rounds = if facts.calls.is_recursive(component[0]) { 2 } else { 1 };
            for &id in component.iter().cycle().take(rounds * component.len()) {
                let calls_one = facts.calls.callees(id).iter().any(|&it| kernels.launches(it));
                let definition = facts.program[id].definition.as_ref();
                if let Some(definition) = definition.filter(|_| calls_one || holders.contains(&id))
                    && let Some(used) = kernels.sum_up(facts, Node::Stmt(&definition.body))
                {
                    kernels.by_function.insert(id, used);
                }
            }
        }
        kernels
    }

    pub fn launches(&self, function: FunctionId) -> bool {
        self.by_function.contains_key(&function)
    }

    pub fn is_launched(&self, stmt: &Stmt) -> bool {
        self.launched.contains(&stmt.id)
    }

    /// `None` if no kernel uses memory while `node` runs.
    pub fn used_in(&self, node: NodeId) -> Option<&ObjectSet> {
        self.by_node.get(&node)
    }

    /// Whether `stmt` is a loop that launches nothing, and so is the host's own work.
    pub fn is_host_loop(&self, stmt: &Stmt) -> bool {
        stmt.is_loop() && !self.is_launched(stmt) && self.used_in(stmt.id).is_none()
    }

    fn sum_up(&mut self, facts: &Facts, node: Node) -> Option<ObjectSet> {
        if self.launched.contains(&node.id()) {
            return self.used_in(node.id()).cloned();
        }
        let mut parts = Vec::new();
        node.each_child(&mut |child| parts.extend(self.sum_up(facts, child)));
        if let Node::Expr(expr) = node {
            let callees = facts.calls.targets(expr).iter();
            parts.extend(callees.filter_map(|callee| self.by_function.get(callee).cloned()));
        }
        let used = (!parts.is_empty()).then(|| ObjectSet::union(parts.iter()))?;
        self.by_node.insert(node.id(), used.clone());
        Some(used)
    }
}
