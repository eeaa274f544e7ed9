//! Where a value rests, for analyses that follow values through the whole program by name.

use crate::ir::{FunctionId, RecordId, VarId};

/// A field stands for that of every object of its record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Var(VarId),
    Field(RecordId, usize),
    Result(FunctionId),
}
