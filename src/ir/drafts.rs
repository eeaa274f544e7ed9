//! What rewrites add to a program that is otherwise fixed.
//!
//! The user's code stays as it is, since it is the CPU's path. A rewritten loop is a [`Form`] beside
//! it. Its nodes are copies, which share what is known of their originals.

use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

/// A loop nest as the device is to run it.
#[derive(Clone, Debug)]
pub struct Form {
    /// The outermost loop.
    pub code: Stmt,
    /// This many perfectly nested loops are to run in parallel.
    pub depth: usize,
    pub order: Order,
    /// Integers that must not be negative at the launch.
    pub guards: Vec<Expr>,
    /// Variables whose declarations have moved into loops. No read may come before its write there.
    pub privatised: Vec<VarId>,
    /// No two of its pointers may lead to the same memory, if one of them is written.
    pub needs_no_alias: bool,
    /// Statements that run later than they did. The nest may write nothing that they read.
    pub delayed: Vec<NodeId>,
    /// Code by which an iteration may see what its thread has done before, though the form hides that.
    pub may_carry: Option<crate::source::Span>,
    /// Set if its iterations draw from streams of their own.
    pub seed: Option<Seed>,
    pub scalars: Scalars,
    /// The passes that made it.
    pub history: Vec<&'static str>,
}

impl Form {
    /// One parallel loop that no rewrite has touched.
    pub fn of(code: Stmt) -> Form {
        let (guards, privatised, needs_no_alias, delayed, seed, history) = Default::default();
        Form {
            code,
            depth: 1,
            order: Order::Promised,
            guards,
            privatised,
            needs_no_alias,
            delayed,
            may_carry: None,
            seed,
            scalars: Scalars::default(),
            history,
        }
    }
}

/// What fused statements do beside their loops.
#[derive(Clone, Debug, Default)]
pub struct Scalars {
    /// The loop reduces these. They have no value before it, and no name in the source.
    pub totals: Vec<VarId>,
    /// Running sums of the same kind, which nothing reads after the loop.
    pub running: Vec<VarId>,
    /// A block that one thread runs once the totals are known. It uses no memory.
    pub epilogue: Option<Stmt>,
    pub results: Vec<ScalarResult>,
    /// Inputs whose values an earlier launch may have left on the device.
    pub pending: Vec<VarId>,
    /// Another launch follows before the host uses any result.
    pub goes_on: bool,
    /// The local of the epilogue that says whether the time loop ends here.
    pub stops: Option<VarId>,
    /// The variables of that test, which the statements themselves may not name.
    pub tested: Vec<VarId>,
    /// It may be launched for a step after the last, and must then do nothing.
    pub may_be_cancelled: bool,
    /// The host changes one of its inputs from step to step.
    pub has_changing_input: bool,
}

/// A variable of the host, and the local of the epilogue that ends with its new value.
#[derive(Clone, Copy, Debug)]
pub struct ScalarResult {
    pub var: VarId,
    pub value: VarId,
    pub delivery: Delivery,
    /// A later launch reads it, although the host gets it too.
    pub is_kept: bool,
}

/// When the host gets a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Now,
    /// Once the launches that go on from it have been made.
    Later,
    /// Only if one of those is not made.
    OnDemand,
}

/// Why the iterations of a form's parallel loops may run in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// They are those of the directive, which promises it.
    Promised,
    /// A rewrite has moved them, and is right only if the dependence test proves it.
    ToProve,
    /// They depend on one another, and those whose numbers have the same sum must be proven not to.
    /// Each statement of the body was a nest of its own inside the outermost loop.
    Wavefront,
}

/// What the program's own random numbers would have started from.
#[derive(Clone, Copy, Debug)]
pub enum Seed {
    /// The state that the library keeps.
    Hidden,
    /// So many bytes, at the address that this text gives before the loop.
    Held(crate::source::Span, u64),
    Unknown,
}

/// All of it only grows, so that threads can add to it while they read the program.
#[derive(Debug, Default)]
pub struct Drafts {
    pub(super) vars: boxcar::Vec<Var>,
    functions: boxcar::Vec<Function>,
    forms: boxcar::Vec<Form>,
    constructs: boxcar::Vec<Construct>,
    copies: AtomicU32,
}

impl NodeId {
    /// The node of the user's code of which this one is a copy.
    pub fn original(self) -> NodeId {
        NodeId(self.0 & u64::from(u32::MAX))
    }
}

impl Program {
    pub fn copy_of(&self, node: NodeId) -> NodeId {
        let copy = self.drafts.copies.fetch_add(1, Ordering::Relaxed) + 1;
        NodeId(u64::from(copy) << 32 | node.original().0)
    }

    /// Nothing is known of its original, so every analysis assumes the worst of it.
    pub fn new_node(&self) -> NodeId {
        self.copy_of(NodeId(u32::MAX.into()))
    }

    /// Whole-program analyses do not see it, so code must not take its address.
    pub fn add_var(&self, var: Var) -> VarId {
        VarId((self.vars.len() + self.drafts.vars.push(var)) as u32)
    }

    /// Only kernels call it.
    pub fn add_function(&self, function: Function) -> FunctionId {
        FunctionId((self.functions.len() + self.drafts.functions.push(function)) as u32)
    }

    /// Another definition of a function, under its name.
    pub fn add_variant(&self, of: FunctionId, definition: Definition) -> FunctionId {
        let Function { name, qualified, signature, is_system, span, .. } = &self[of];
        let params = Some(definition.params.iter().map(|it| self[*it].ty.clone()).collect());
        let is_variadic = signature.variadic && !is_system;
        let signature =
            Signature { result: signature.result.clone(), params, variadic: is_variadic };
        self.add_function(Function {
            qualified: qualified.clone(),
            leading_argument: self[of].leading_argument,
            definition: Some(definition),
            ..Function::declared(name.clone(), signature.into(), *is_system, *span)
        })
    }

    pub fn is_drafted(&self, function: FunctionId) -> bool {
        function.0 as usize >= self.functions.len()
    }

    pub fn keep_form(&self, form: Form) -> &Form {
        &self.drafts.forms[self.drafts.forms.push(form)]
    }

    pub fn keep_construct(&self, construct: Construct) -> &Construct {
        &self.drafts.constructs[self.drafts.constructs.push(construct)]
    }
}

impl std::ops::Index<VarId> for Program {
    type Output = Var;

    fn index(&self, id: VarId) -> &Var {
        let at = id.0 as usize;
        self.vars.get(at).unwrap_or_else(|| &self.drafts.vars[at - self.vars.len()])
    }
}

impl std::ops::Index<FunctionId> for Program {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        let at = id.0 as usize;
        self.functions.get(at).unwrap_or_else(|| &self.drafts.functions[at - self.functions.len()])
    }
}
