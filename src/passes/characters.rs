//! Loads the characters and the length of a `std::string` from the object itself.

use super::callees::system_call;
use super::{Context, Pass, Rewritten};
use crate::ir::*;

pub const OF_STRINGS: Pass = Pass { name: "characters of strings", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    cx.rewrite_reached(form, &|node| question(program, node).is_some(), &mut |build, code| {
        code.edit_exprs(|call| {
            let Some((wants_length, string)) = question(program, Node::Expr(call)) else { return };
            let build = build.at(call.span());
            let length = build.index(viewed(build, string, Type::SIZE), build.int(1));
            if wants_length {
                return call.kind = length.kind;
            }
            let first = build.deref(viewed(build, string, call.ty.clone()));
            let first = Expr { id: program.copy_of(call.id), ..first };
            // The runtime has not seen the library allocate, so the launcher needs the length.
            call.kind = ExprKind::Comma(build.cast(length, &Type::Void).into(), first.into());
        });
        Ok(())
    })
}

/// Whether a call asks for a string's length or its characters, and the string's address.
fn question<'e>(program: &'e Program, node: Node<'e>) -> Option<(bool, &'e Expr)> {
    match system_call(program, node)? {
        ("__omp2gpu_length", [string]) => Some((true, string)),
        ("__omp2gpu_characters", [string]) => Some((false, string)),
        _ => None,
    }
}

/// It leads to the same object as `string`, and so shares what is known of that.
fn viewed(build: Builder, string: &Expr, ty: Type) -> Expr {
    Expr {
        id: build.program.copy_of(string.id),
        ..build.cast(build.copy(string), &ty.pointer_to())
    }
}
