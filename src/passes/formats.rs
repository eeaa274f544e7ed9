//! Gives each `sprintf` and `snprintf` of integers, characters and strings a body made for its format.

use super::callees::{redirect, system_call};
use super::strings::{field_length, literal};
use super::{Context, Pass, Rewritten, require};
use crate::ir::*;

pub const INTO_BUFFER: Pass = Pass { name: "formats", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, mut has_changed) = (cx.program, false);
    let applies = |node: Node| format_position(program, node).is_some();
    let form = cx.rewrite_reached(form, &applies, &mut |build, code| {
        code.edit_exprs(|call| {
            if let Some(function) = function_for(build.at(call.span()), call) {
                redirect(call, function);
                has_changed = true;
            }
        });
        Ok(())
    })?;
    require(has_changed, "a format is not a plain one")?;
    Ok(form)
}

fn format_position(program: &Program, call: Node) -> Option<usize> {
    let (name, _) = system_call(program, call)?;
    ["sprintf", "snprintf"].iter().position(|it| *it == name).map(|at| at + 1)
}

fn function_for(build: Builder, call: &Expr) -> Option<FunctionId> {
    let program = build.program;
    let (position, (callee, args)) = (format_position(program, Node::Expr(call))?, call.as_call()?);
    let mut rest = literal(args.get(position)?)?;
    let name = |at: usize| match at {
        0 => "to".to_owned(),
        _ if at < position => "room".to_owned(),
        _ if at == position => "format".to_owned(),
        _ => format!("value{}", at - position),
    };
    let params: Vec<_> =
        args.iter().enumerate().map(|(at, it)| build.temporary(&name(at), it.ty.clone())).collect();
    let length = build.temporary("length", Type::SIZE);
    let put = |what: &str, operands: Vec<Expr>| {
        let room = if position == 2 { build.var(params[1]) } else { build.int(i32::MAX.into()) };
        let args = [vec![build.var(params[0]), room, build.var(length)], operands].concat();
        let function = program.stand_in_named(&format!("__omp2gpu_put_{what}"))?;
        Some(build.assign(build.var(length), build.call(function, args)))
    };
    let (mut values, mut stmts) =
        (params[position + 1..].iter(), vec![build.declare(length, Some(build.int(0)))]);
    while !rest.is_empty() {
        let field;
        (field, rest) = rest.split_at(field_length(rest)?);
        let (what, operands) = match field {
            [byte] | [b'%', byte @ b'%'] => ("character", vec![build.int((*byte).into())]),
            _ => conversion(build, field, build.var(*values.next()?))?,
        };
        stmts.push(put(what, operands)?);
    }
    stmts.push(put("end", Vec::new())?);
    stmts.push(build.stmt(StmtKind::Return(Some(build.cast(build.var(length), &Type::INT)))));
    let (body, unit) = (build.block(stmts), program[build.owner()].definition.as_ref()?.unit);
    Some(program.add_variant(callee, Definition { extent: body.extent, unit, params, body }))
}

/// The stand-in for a field such as `%04lx`, with its arguments.
fn conversion(build: Builder, field: &[u8], value: Expr) -> Option<(&'static str, Vec<Expr>)> {
    match field {
        b"%c" if value.ty.is_integer() => return Some(("character", vec![value])),
        b"%s" if build.program.size_of(value.ty.element()?) == Some(1) => {
            return Some(("text", vec![value]));
        }
        _ => value.ty.is_integer().then_some(())?,
    }
    let [b'%', modifiers @ .., letter] = field else { return None };
    let (width, size) =
        modifiers.split_at(modifiers.iter().take_while(|it| it.is_ascii_digit()).count());
    let bytes = match size {
        b"" => 4,
        b"h" => 2,
        b"hh" => 1,
        b"l" | b"ll" | b"z" | b"j" | b"t" => 8,
        _ => return None,
    };
    let (signed, base, ten) = match letter {
        b'd' | b'i' => (true, 10, b'a'),
        b'u' => (false, 10, b'a'),
        b'o' => (false, 8, b'a'),
        b'x' => (false, 16, b'a'),
        b'X' => (false, 16, b'A'),
        _ => return None,
    };
    let filler = if width.starts_with(b"0") { b'0' } else { b' ' };
    let width = width
        .iter()
        .try_fold(0u16, |sum, it| sum.checked_mul(10)?.checked_add((it - b'0').into()))?;
    let value = build.cast(build.cast(value, &Type::Int(IntType { bytes, signed })), &Type::SIZE);
    let settings = [signed.into(), base, ten.into(), width.into(), filler.into()];
    Some(("integer", [value].into_iter().chain(settings.map(|it| build.int(it))).collect()))
}
