//! Collects the parts of the program that its kernels were made from.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::loops::Loops;
use crate::analysis::calls::reduction_code;
use crate::analysis::facts::Facts;
use crate::ir::{ExprKind, FunctionId, Node, Program, RecordId, Type, UnitId, VarId};
use crate::kernel::plan::Source;
use crate::source::{FileId, Span};

#[derive(Debug, Default)]
pub struct Origins {
    /// By the unit in which their names mean what they meant to the kernels.
    pub parts: BTreeMap<UnitId, BTreeSet<Part>>,
    /// The variables that launchers get at run time, so that their values are in no kernel.
    pub passed: BTreeSet<VarId>,
    /// For each file with a `main`, the files whose functions it calls. Others in their place would
    /// not fetch their data.
    pub needed: BTreeMap<FileId, BTreeSet<FileId>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Loop {
        launcher: String,
        span: Span,
        function: FunctionId,
    },
    Callee(FunctionId),
    /// A directive around a loop, a default argument, or a call that instantiates a template.
    Code(Span, FunctionId),
    Variable(VarId),
    Record(RecordId),
}

pub fn collect(facts: &Facts, loops: &Loops) -> Origins {
    let mut collector = Collector { facts, origins: Origins::default() };
    for (decision, plan) in loops.launched() {
        let (site, unit) = (&decision.site, decision.unit);
        let (launcher, span, function) =
            (decision.call_name.clone(), site.stmt.span(), site.function);
        collector.add(unit, Part::Loop { launcher, span, function });
        collector.scan(Node::Stmt(site.stmt), span, unit, function);
        for tested in &site.scalars().tested {
            collector.add_variable(*tested, unit, function);
        }
        let included = site.construct.filter(|it| it.pragma.file != span.file);
        for construct in site.enclosing_constructs().chain(included) {
            collector.add(unit, Part::Code(construct.pragma, function));
        }
        for code in site.enclosing_constructs().chain(site.construct).flat_map(reduction_code) {
            collector.add(unit, Part::Code(code.span(), function));
            collector.scan(Node::Expr(code), code.span(), unit, function);
        }
        collector.add_instantiations(function);
        collector.origins.passed.extend(plan.inputs.iter().filter_map(|it| variable(&it.source)));
    }
    // Code that is added there might read a variable whose value is on the device.
    for (span, function) in loops.chains.iter().filter_map(|it| it.stale_stretch()) {
        let units = facts.program[function].definition.iter().map(|it| it.unit);
        units.for_each(|unit| _ = collector.add(unit, Part::Code(span, function)));
    }
    let program = facts.program;
    for executable in program.executables.iter().filter(|_| loops.launched().next().is_some()) {
        let files = needed_files(program, executable.main);
        collector.origins.needed.insert(program[executable.units[0]].file, files);
    }
    collector.origins
}

/// Only a function that is named can be missed by the linker, and each unit has a header's own.
fn needed_files(program: &Program, main: FunctionId) -> BTreeSet<FileId> {
    let (mut seen, mut pending) = (BTreeSet::from([main]), vec![main]);
    let mut files = BTreeSet::new();
    while let Some(function) = pending.pop() {
        let Some(definition) = &program[function].definition else { continue };
        let file = program[definition.unit].file;
        files.extend((definition.extent.span.file == file).then_some(file));
        Node::Stmt(&definition.body).each_expr(|expr| {
            if let ExprKind::Function(named) = expr.kind {
                pending.extend(seen.insert(named).then_some(named));
            }
        });
    }
    files
}

fn variable(source: &Source) -> Option<VarId> {
    use Source::{Address, ExportedAddress, ExportedValue, Value};
    let (Value(var) | Address(var) | ExportedValue(var) | ExportedAddress(var)) = source else {
        return None;
    };
    Some(*var)
}

struct Collector<'a, 'p> {
    facts: &'a Facts<'p>,
    origins: Origins,
}

impl Collector<'_, '_> {
    fn add(&mut self, unit: UnitId, part: Part) -> bool {
        self.origins.parts.entry(unit).or_default().insert(part)
    }

    /// Adds what `code`, which is written in `text`, uses from outside that.
    fn scan(&mut self, code: Node, text: Span, unit: UnitId, function: FunctionId) {
        let facts = self.facts;
        code.each_expr(|expr| {
            self.add_records(&expr.ty, unit);
            if let ExprKind::SizeOf(ty) = &expr.kind {
                self.add_records(ty, unit);
            }
            if let Some(var) = expr.as_var().filter(|&var| !text.contains(facts.program[var].span))
            {
                self.add_variable(var, unit, function);
            }
            if let ExprKind::Call(_, arguments) = &expr.kind {
                for default in arguments.iter().filter(|it| !text.contains(it.span())) {
                    self.add(unit, Part::Code(default.span(), function));
                }
                facts.calls.targets(expr).iter().for_each(|&callee| self.add_callee(callee));
            }
        });
    }

    fn add_variable(&mut self, var: VarId, user: UnitId, function: FunctionId) {
        let declared = &self.facts.program[var];
        let unit = declared.unit.unwrap_or(user);
        if declared.hidden.is_none() && self.add(unit, Part::Variable(var)) {
            for init in declared.init.iter().filter(|_| declared.is_const) {
                init.each_value(&mut |it| self.scan(Node::Expr(it), it.span(), unit, function));
            }
        }
    }

    fn add_callee(&mut self, callee: FunctionId) {
        let Some(definition) = &self.facts.program[callee].definition else { return };
        if self.add(definition.unit, Part::Callee(callee)) {
            self.scan(
                Node::Stmt(&definition.body),
                definition.extent.span,
                definition.unit,
                callee,
            );
        }
    }

    fn add_records(&mut self, mut ty: &Type, unit: UnitId) {
        while let Some(element) = ty.element() {
            ty = element;
        }
        if let Type::Record(record) = *ty
            && self.add(unit, Part::Record(record))
        {
            let fields = &self.facts.program[record].fields;
            fields.iter().for_each(|field| self.add_records(&field.ty, unit));
        }
    }

    /// The types of a loop in a template are decided where the template is used.
    fn add_instantiations(&mut self, template: FunctionId) {
        let Facts { program, calls, .. } = self.facts;
        if !program[template].is_templated {
            return;
        }
        for &caller in calls.callers(template) {
            let Some(definition) = &program[caller].definition else { continue };
            let mut uses = Vec::new();
            Node::Stmt(&definition.body).each_expr(|expr| {
                uses.extend(calls.targets(expr).contains(&template).then_some(expr));
            });
            for call in uses.into_iter().unique_by(|call| call.span()) {
                if self.add(definition.unit, Part::Code(call.span(), caller)) {
                    Node::Expr(call).each_expr(|expr| {
                        expr.as_var()
                            .inspect(|&var| self.add_variable(var, definition.unit, caller));
                    });
                    self.add_instantiations(caller);
                }
            }
        }
    }
}
