//! Tests of the front end, from text to the typed program.

mod cxx;
mod linking;
mod meaning;
mod oracle;
mod pragmas;
mod printer;
mod refusals;

use super::testing::{analysed, definition};
use crate::ir::*;

/// The last statement of the function `f`, printed with every conversion and parenthesis.
fn last_statement(path: &str, source: &str) -> String {
    let (program, _, diagnostics) = analysed(&[(path, source)]);
    assert_eq!(diagnostics, [], "{source}");
    let last = definition(&program, "f").body.as_list().last().unwrap();
    let printer = printer::Printer { program: &program };
    printer.stmt(last).unwrap_or_else(|| "opaque".to_owned())
}

fn opaque_nodes(body: &Stmt) -> Vec<&Opaque> {
    let mut found = Vec::new();
    Node::Stmt(body).walk(&mut |node| {
        match node {
            Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. })
            | Node::Stmt(Stmt { kind: StmtKind::Opaque(opaque), .. }) => found.push(&**opaque),
            _ => {}
        }
        true
    });
    found
}

fn var<'p>(program: &'p Program, name: &str) -> &'p Var {
    program.vars.iter().find(|var| *var.name == *name).unwrap()
}
