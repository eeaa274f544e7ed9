//! Prints what lets a kernel be launched before it is known to be wanted, and before all its arguments
//! are known. `runtime/devices/cuda/pipeline.h` defines it.

use super::dialect::Dialect;
use crate::kernel::ir::{Function, Param, Passing};

pub const PARAM: &str = "OMP2GPU_GATE";

/// What the host's answer has room for, and the parameters that the runtime's mask has bits for.
const MOST_LATE: usize = 4;
const MOST_PARAMS: usize = 63;

pub struct Gate<'a> {
    dialect: &'a Dialect,
    late: Vec<&'a Param>,
}

impl<'a> Gate<'a> {
    pub fn of(kernel: &'a Function, dialect: &'a Dialect) -> Self {
        let late = kernel.params.iter().take(MOST_PARAMS).filter(|it| it.passing == Passing::Late);
        Gate { dialect, late: late.take(MOST_LATE).collect() }
    }

    pub fn param(&self, param: &Param) -> String {
        let Some(number) = self.late.iter().position(|it| it.name == param.name) else {
            return self.dialect.param(param);
        };
        format!("OMP2GPU_LATE({}, {}, {number})", self.dialect.type_name(&param.ty), param.name)
    }

    /// The first lines of the body.
    pub fn opening(&self) -> impl Iterator<Item = String> {
        let arrival =
            |it: &&Param| format!("    {} = OMP2GPU_ARRIVED({});", self.dialect.param(it), it.name);
        ["    OMP2GPU_PASS_GATE();".into()].into_iter().chain(self.late.iter().map(arrival))
    }
}
