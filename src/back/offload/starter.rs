//! The host function that runs a kernel under a `target` construct.

use itertools::Itertools;
use serde::Serialize;

use crate::back::dialect::Dialect;
use crate::back::text::BREAK;
use crate::kernel::ir::{Function, Param, Ty};

#[derive(Serialize)]
pub struct Starter {
    kernel: String,
    params: Vec<Local>,
    clauses: String,
}

#[derive(Serialize)]
struct Local {
    name: String,
    declaration: String,
}

pub fn starter(kernel: &Function, dialect: &Dialect) -> Starter {
    let local = |param: &Param| Local {
        name: param.name.clone(),
        declaration: dialect.param(&Param::new(&param.name, param.ty.clone())).replace(BREAK, " "),
    };
    let clause = |word: &str, test: fn(&Ty) -> bool| {
        let names = kernel.params.iter().filter(|it| test(&it.ty)).map(|it| &it.name).join(", ");
        if names.is_empty() { names } else { format!(" {word}{names})") }
    };
    let pointers = clause("is_device_ptr(", |ty| matches!(ty, Ty::Pointer(..)));
    let records = clause("map(to: ", |ty| matches!(ty, Ty::Record { .. }));
    Starter {
        kernel: kernel.name.clone(),
        params: kernel.params.iter().map(local).collect(),
        clauses: [pointers, records].concat().trim_start().into(),
    }
}
