//! Splits `double x = value;` into a declaration and an assignment, so that braces can go round the latter.

use itertools::Itertools;

use crate::ir::{Declared, FloatType, Init, Program, Stmt, StmtKind, Type, VarId};
use crate::source::{SourceMap, Span};

#[derive(Clone)]
pub struct Split {
    pub vars: Vec<VarId>,
    pub declaration: String,
    /// Without these, the statement only assigns.
    pub specifiers: Span,
}

pub fn of(stmt: &Stmt, program: &Program, sources: &SourceMap) -> Option<Split> {
    let StmtKind::Decl(vars) = &stmt.kind else { return None };
    let ty = vars.iter().map(|it| &program[it.var].ty).all_equal_value().ok()?;
    let can_assign = |Declared { var, init }: &Declared| {
        let (own, Some(Init::Value(value))) = (&program[*var], init) else { return false };
        let gap = Span { start: own.span.end, end: value.span().start, ..own.span };
        let is_constant = own.is_const && program.constant_value(value).is_some();
        own.storage.is_automatic()
            && !(is_constant || own.is_register || own.is_volatile)
            && stmt.span().contains(own.span)
            && sources.text(own.span) == *own.name
            && gap.start < gap.end
            && sources.text(gap).trim_end_matches(|it: char| it == '(' || it.is_whitespace()).trim()
                == "="
    };
    vars.iter().all(can_assign).then_some(())?;
    let specifiers = Span { end: program[vars.first()?.var].span.start, ..stmt.span() };
    let written = sources.text(specifiers);
    let spelled = match ty {
        _ if written.contains(['(', '[', '#']) => return None,
        Type::Float(FloatType::Double) => "double",
        Type::Float(FloatType::Float) => "float",
        // Other integers may be enumerations.
        _ => ["int", "long"].into_iter().find(|it| *it == written.trim())?,
    };
    let names = vars.iter().map(|it| &program[it.var].name).join(", ");
    let vars = vars.iter().map(|it| it.var).collect();
    Some(Split { vars, declaration: format!("{spelled} {names};"), specifiers })
}
