//! Moves a test into the `critical` section that it guards, if the section changes what it compares.
//!
//! `if (x > best) critical best = x;` relies on no other thread coming between the two, which a device
//! makes almost sure to happen. The result is that of a run in which none does.

use super::{Context, Pass, Rewritten};
use crate::analysis::idioms::is_tested_outside_lock;
use crate::ir::*;

pub const UNDER_LOCK: Pass = Pass { name: "test under the lock", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let applies =
        |node: Node| matches!(node, Node::Stmt(it) if is_tested_outside_lock(cx.program, it));
    cx.rewrite_reached(form, &applies, &mut |build, code| {
        code.edit_stmts(|stmt| {
            let StmtKind::If { test, then, .. } = &stmt.kind else { return };
            let mut section = then.unwrapped().clone();
            if let (StmtKind::Omp(construct), true) = (&mut section.kind, applies(Node::Stmt(stmt)))
            {
                construct.body =
                    construct.body.take().map(|it| build.at(stmt.span()).when(test.clone(), it));
                *stmt = section;
            }
        });
        Ok(())
    })
}
