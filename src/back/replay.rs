//! Repeats after a loop the statements that its kernel has left for the host.

use itertools::Itertools;

use super::insert::Inserter;
use super::{Purpose, text};
use crate::analysis::device::REPLAY;
use crate::analysis::sites::{Arrival, Site};
use crate::ir::{FloatType, IntType, Program, Type, Var};
use crate::kernel::ir::Ty;
use crate::kernel::plan::{DeferredArg, DeferredCall, Plan};
use crate::source::{Language, SourceMap, Span};

/// The log is empty if the loop has run on the CPU. The thread that launched has all of it, unless the
/// records are dealt to their threads.
pub fn insert(site: &Site, plan: &Plan, program: &Program, inserter: &mut Inserter) {
    let calls = plan.log.iter().flat_map(|log| log.calls.iter().enumerate());
    let calls = calls.filter(|(_, call)| call.function == REPLAY).collect_vec();
    let Some(definition) = program[site.function].definition.as_ref().filter(|_| !calls.is_empty())
    else {
        return;
    };
    let printer = Printer { program, sources: inserter.sources(), unit: &program[definition.unit] };
    let case = |&(number, call): &(usize, &DeferredCall)| {
        let test = format!("if (omp2gpu_logged[1].integer == {number}) ");
        let mut body = printer.statement(call).into_iter().map(|line| format!("    {line}"));
        match calls.len() {
            1 => body.join("\n"),
            _ => format!(
                "    {test}{{\n{}\n    }}",
                body.map(|line| format!("    {line}")).join("\n")
            ),
        }
    };
    let head =
        "for (const omp2gpu_word *omp2gpu_logged; (omp2gpu_logged = omp2gpu_next_record());) {";
    let barrier = if site.arrival() == Arrival::Alone { "" } else { "\n#pragma omp barrier" };
    let is_dealt = calls.iter().any(|(_, call)| call.args.contains(&DeferredArg::Thread));
    let deal = if is_dealt { "omp2gpu_deal_records();\n" } else { "" };
    let code = format!("{deal}{head}\n{}\n}}{barrier}", calls.iter().map(case).join("\n"));
    inserter.after(site.stmt, site.function, code, Purpose::Launch(site.pragma()));
}

struct Printer<'a> {
    program: &'a Program,
    sources: &'a SourceMap,
    unit: &'a crate::ir::Unit,
}

impl Printer<'_> {
    /// The user's text, after declarations of the variables that it takes from its iteration.
    fn statement(&self, call: &DeferredCall) -> Vec<String> {
        let (mut lines, mut text, mut done) = (Vec::new(), String::new(), call.span.start);
        let between = |start, end| self.sources.text(Span { start, end, ..call.span });
        for (slot, arg) in (2..).zip(&call.args) {
            if let DeferredArg::Member(ty, var, offset) = arg {
                let Var { name, ty: whole, .. } = &self.program[*var];
                let blank = format!("OMP2GPU_BLANK({name}, {});", self.spelling(whole));
                lines.extend((!lines.contains(&blank)).then_some(blank));
                lines.push(format!("OMP2GPU_SET_AT({name}, {offset}, {});", self.logged(ty, slot)));
            }
            let DeferredArg::Captured(ty, var, span) = arg else { continue };
            let (value, ty) = (self.logged(ty, slot), self.spelling(ty));
            match var {
                Some(var) => lines.push(format!("{ty} {} = {value};", self.program[*var].name)),
                None if span.start < done => {}
                None => {
                    text += &format!("{}({value})", between(done, span.start));
                    done = span.end;
                }
            }
        }
        text += &between(done, call.span.end);
        lines.into_iter().chain(text.lines().map(|line| line.trim_start().to_owned())).collect()
    }

    fn logged(&self, ty: &Type, slot: usize) -> String {
        let member = if ty.is_integer() { "integer" } else { "real" };
        format!("({})omp2gpu_logged[{slot}].{member}", self.spelling(ty))
    }

    fn spelling(&self, ty: &Type) -> String {
        let plain = IntType { bytes: 1, signed: self.unit.semantics.char_is_signed };
        match ty {
            Type::Bool if self.unit.language == Language::C => "_Bool".into(),
            Type::Bool => "bool".into(),
            Type::Int(int) if *int == plain => "char".into(),
            Type::Int(int) => text::scalar_type(&Ty::Int(*int)).into(),
            Type::Float(FloatType::Float) => "float".into(),
            Type::Record(id) => self.program[*id].spelling.as_deref().map_or_else(
                || {
                    let members = self.program[*id].fields.iter().map(|it| self.spelling(&it.ty));
                    format!("std::pair<{}>", members.format(", "))
                },
                String::from,
            ),
            _ => "double".into(),
        }
    }
}
