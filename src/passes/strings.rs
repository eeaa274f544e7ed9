//! Prints a string that is not a literal character by character, since a kernel logs only numbers.

use super::callees::system_call;
use super::{Context, Pass, Rewritten, require};
use crate::analysis::device::needs_host;
use crate::analysis::effects::is_pure;
use crate::ir::*;

pub const BY_CHARACTER: Pass = Pass { name: "strings", run };

/// A call that prints, in the terms of `printf` or `fprintf`.
struct Print<'e> {
    stream: Option<&'e Expr>,
    format: Vec<u8>,
    values: &'e [Expr],
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, mut has_changed) = (cx.program, false);
    let applies = |node: Node| matches!(node, Node::Stmt(it) if Print::of(program, it).is_some());
    let form = cx.rewrite_reached(form, &applies, &mut |build, code| {
        code.edit_stmts(|stmt| {
            let build = build.at(stmt.span());
            if let Some(pieces) = Print::of(program, stmt).and_then(|it| it.in_pieces(build)) {
                (*stmt, has_changed) = (build.block(pieces), true);
            }
        });
        Ok(())
    })?;
    require(has_changed, "a format is not a plain one")?;
    Ok(form)
}

impl<'e> Print<'e> {
    fn of(program: &'e Program, stmt: &'e Stmt) -> Option<Print<'e>> {
        let StmtKind::Expr(call) = &stmt.kind else { return None };
        let call = Node::Expr(call.without_casts());
        let (name, args) = system_call(program, call)?;
        let (stream, format, values) = match (name, args) {
            ("printf", [format, values @ ..]) => (None, literal(format)?, values),
            ("fprintf", [stream, format, values @ ..]) => (Some(stream), literal(format)?, values),
            ("puts", [_]) => (None, &b"%s\n"[..], args),
            ("fputs", [_, stream]) => (Some(stream), &b"%s"[..], &args[..1]),
            _ => return None,
        };
        let is_terminal =
            |it: &Expr| it.without_casts().as_var().is_some_and(|var| program[var].is_system);
        let is_repeatable = |it: &Expr| {
            let asks =
                system_call(program, Node::Expr(it)).is_some_and(|it| it.0.starts_with("omp_get_"));
            asks || is_pure(program, it)
        };
        (needs_host(program, call)
            && stream.is_none_or(is_terminal)
            && values.iter().all(is_repeatable))
        .then(|| Print { stream, format: format.to_vec(), values })
    }

    fn in_pieces(&self, build: Builder) -> Option<Vec<Stmt>> {
        let (mut pieces, mut values) = (Vec::new(), self.values.iter());
        let (mut format, mut args, mut rest) = (Vec::new(), Vec::new(), &self.format[..]);
        while !rest.is_empty() {
            let field;
            (field, rest) = rest.split_at(field_length(rest)?);
            let value =
                if field[0] == b'%' && field != b"%%" { Some(values.next()?) } else { None };
            match value.filter(|it| it.ty.is_pointer() && literal(it).is_none()) {
                Some(text) if field == b"%s" => {
                    pieces.extend(self.call(
                        build,
                        &std::mem::take(&mut format),
                        std::mem::take(&mut args),
                    ));
                    pieces.push(self.each_character(build, text)?);
                }
                Some(_) => return None,
                None => {
                    format.extend(field);
                    args.extend(value.cloned());
                }
            }
        }
        pieces.extend(self.call(build, &format, args));
        Some(pieces)
    }

    fn each_character(&self, build: Builder, text: &Expr) -> Option<Stmt> {
        text.ty.element().filter(|it| build.program.size_of(it) == Some(1))?;
        let at = build.temporary("at", Type::LONG);
        let character = || build.convert(build.index(build.copy(text), build.var(at)), &Type::INT);
        let mut the_loop = build.count(
            at,
            [build.int(0), build.int(0)],
            self.call(build, b"%c", vec![character()])?,
        );
        if let StmtKind::For(header) = &mut the_loop.kind {
            header.test = Some(character());
        }
        Some(the_loop)
    }

    /// `None` if there is nothing to print.
    fn call(&self, build: Builder, format: &[u8], values: Vec<Expr>) -> Option<Stmt> {
        let character = Type::Int(IntType { bytes: 1, signed: true });
        let length = Length::Fixed { value: format.len() as u64 + 1, spelled: None };
        let bytes = ExprKind::String([format, &[0]].concat().into());
        let array = build.expr(bytes, Type::Array(character.clone().into(), length));
        let text = build.expr(ExprKind::Decay(array.into()), character.pointer_to());
        let args = self.stream.map(|it| build.copy(it)).into_iter().chain([text]).chain(values);
        let name = if self.stream.is_some() { "fprintf" } else { "printf" };
        (!format.is_empty())
            .then(|| build.evaluate(build.system_call(name, args.collect(), Type::INT)))
    }
}

/// The length of the conversion or the character that `format` starts with, unless it takes several
/// values or names its own.
pub(super) fn field_length(format: &[u8]) -> Option<usize> {
    let [b'%', rest @ ..] = format else { return Some(1) };
    let modifiers = rest.iter().take_while(|it| b"-+ #0123456789.hlzjt".contains(it)).count();
    rest.get(modifiers).filter(|it| b"diouxXeEfFgGaAcs%".contains(it)).map(|_| modifiers + 2)
}

/// The characters of a string literal, up to its first zero.
pub(super) fn literal(text: &Expr) -> Option<&[u8]> {
    let ExprKind::Decay(array) = &text.without_casts().kind else { return None };
    let ExprKind::String(bytes) = &array.kind else { return None };
    bytes.split(|byte| *byte == 0).next()
}
