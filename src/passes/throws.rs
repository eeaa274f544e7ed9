//! An exception that leaves an iteration ends the program, whatever catches it further out.

use super::{Context, Pass, Rewritten};
use crate::ir::{Form, Node, Stmt, StmtKind, THROW, Type};

pub const AS_ABORT: Pass = Pass { name: "throws", run };

/// A loop that catches anything itself stays on the CPU, since a handler is opaque too.
fn run(cx: &Context, form: &Form) -> Rewritten {
    let throws = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Opaque(it) if it.what == THROW);
    cx.rewrite_reached(
        form,
        &|it| matches!(it, Node::Stmt(it) if throws(it)),
        &mut |build, code| {
            code.edit_stmts(|stmt| {
                if throws(stmt) {
                    let build = build.at(stmt.span());
                    *stmt = build.evaluate(build.system_call("abort", Vec::new(), Type::Void));
                }
            });
            Ok(())
        },
    )
}
