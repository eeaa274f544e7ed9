//! The constraints of calls: direct, through pointers, of the system, and from unseen code.

use super::constraints::{Builder, Context};
use super::graph::{Slot, Watch};
use super::locations::Location;
use super::set::Object;
use crate::analysis::library::{self, Mode, Rest, Source, Summary};
use crate::sema::ir::*;

/// A call whose callees turn up while the constraints are solved.
#[derive(Clone)]
pub(super) enum Reported {
    Call(Site),
    /// Unseen code may call each function that escapes.
    Escaped,
}

#[derive(Clone)]
pub(super) struct Site {
    id: NodeId,
    context: Context,
    args: Vec<Slot>,
    result: Slot,
}

impl<'p> Builder<'p> {
    pub fn functions(&mut self) {
        self.report(Slot::ESCAPED, Reported::Escaped);
        let program = self.program;
        for (id, function) in program.all_functions() {
            let Some(definition) = &function.definition else { continue };
            self.result = self.result_of(id);
            self.statement(&definition.body);
            if program.is_main(id) {
                self.pass(id, &[self.graph.address(Location::LITERAL); 3]);
            } else if !function.is_static && self.survey.open_units.contains(&definition.unit) {
                let address = self.object(Object::Function(id));
                self.graph.flow(address, Slot::ESCAPED);
            }
        }
    }

    pub fn resolve_calls(&mut self) {
        let mut resolved = rustc_hash::FxHashSet::default();
        while let Some((number, target)) = self.graph.next_report(self.program) {
            let is_code = matches!(target, Object::Function(_) | Object::Unknown);
            if !is_code || !resolved.insert((number, target)) {
                continue;
            }
            match (self.reported[number].clone(), target) {
                (Reported::Call(site), Object::Function(id)) => self.bind(&site, id),
                (Reported::Call(site), _) => self.call_unseen(&site),
                (Reported::Escaped, Object::Function(id)) => self.expose(id),
                (Reported::Escaped, _) => {}
            }
        }
    }

    pub fn call(&mut self, call: &'p Expr, callee: &'p Expr, args: &'p [Expr]) -> Slot {
        let targets = self.value(callee);
        let args = args.iter().map(|arg| self.value(arg)).collect();
        let site = Site { id: call.id, context: self.context, args, result: self.graph.new_slot() };
        let result = site.result;
        match call.as_call() {
            Some((id, _))
                if self.survey.is_wrapper(id, self.context_count)
                    && !self.wrapping.contains(&id) =>
            {
                self.analyse_anew(&site, id);
            }
            Some((id, args)) => match library::summary_of(&self.program[id]) {
                Some(summary) => self.call_library(&site, &summary, Some(args)),
                None => self.bind(&site, id),
            },
            None => self.report(targets, Reported::Call(site)),
        }
        result
    }

    fn report(&mut self, slot: Slot, reported: Reported) {
        self.graph.watch(slot, Watch::Report(self.reported.len()));
        self.reported.push(reported);
    }

    fn analyse_anew(&mut self, site: &Site, id: FunctionId) {
        let Some(definition) = &self.program[id].definition else { return };
        self.context_count += 1;
        let context =
            Context { number: self.context_count, call: site.context.call.or(Some(site.id)) };
        let outer = (self.context, self.result);
        (self.context, self.result) = (context, site.result);
        self.wrapping.push(id);
        self.pass(id, &site.args);
        self.statement(&definition.body);
        self.wrapping.pop();
        (self.context, self.result) = outer;
    }

    fn bind(&mut self, site: &Site, id: FunctionId) {
        let function = &self.program[id];
        if function.definition.is_some() {
            let outer = std::mem::replace(&mut self.context, Context::SHARED);
            self.pass(id, &site.args);
            self.context = outer;
            let result = self.result_of(id);
            self.graph.flow(result, site.result);
        } else if let Some(summary) = library::summary_of(function) {
            self.call_library(site, &summary, None);
        } else {
            self.call_unseen(site);
        }
    }

    fn pass(&mut self, id: FunctionId, args: &[Slot]) {
        let Some(definition) = &self.program[id].definition else { return };
        for (&param, &arg) in definition.params.iter().zip(args) {
            let address = self.var(param);
            self.assign(address, None, &self.program[param].ty, arg);
        }
        let extra = args.get(definition.params.len()..).unwrap_or_default();
        if self.program[id].signature.variadic {
            let is_opaque = has_opaque(&definition.body);
            for &arg in extra {
                self.graph.flow(arg, Slot::VARIADIC);
                self.graph.flow(arg, if is_opaque { Slot::ESCAPED } else { Slot::EMPTY });
            }
        }
    }

    fn expose(&mut self, id: FunctionId) {
        let Some(definition) = &self.program[id].definition else { return };
        self.pass(id, &vec![self.unknown(); definition.params.len() + 1]);
        let result = self.result_of(id);
        self.graph.flow(result, Slot::ESCAPED);
    }

    fn call_unseen(&mut self, site: &Site) {
        site.args.iter().for_each(|&arg| self.graph.flow(arg, Slot::ESCAPED));
        self.graph.flow(self.unknown(), site.result);
    }

    fn call_library(&mut self, site: &Site, summary: &Summary, args: Option<&[Expr]>) {
        let arg = |at: usize| site.args.get(at).copied().unwrap_or(Slot::EMPTY);
        let written: Vec<Slot> = match args {
            Some(args) => {
                let uses = summary.uses_through(args).into_iter();
                uses.filter(|used| used.mode != Mode::Read).map(|it| arg(it.argument)).collect()
            }
            None => site.args.clone(),
        };
        written.into_iter().for_each(|slot| self.graph.flow(slot, Slot::WRITTEN));
        if summary.rest == Rest::Listed(Mode::Write) {
            self.graph.flow(Slot::VARIADIC, Slot::WRITTEN);
        }
        let result = self.source(site, summary.result);
        self.graph.flow(result, site.result);
        if let Some((at, source)) = summary.stores {
            let value = self.source(site, source);
            self.store(arg(at), None, value);
        }
        if let Some((to, from)) = summary.copies {
            self.copy(arg(to), arg(from));
        }
        if let Some(callback) = summary.callback {
            let with = callback.with.iter().fold(Slot::EMPTY, |all, &at| self.either(all, arg(at)));
            // A thread's result reaches whoever joins it.
            let result = if callback.later { Slot::ESCAPED } else { Slot::EMPTY };
            let inner = Site { args: vec![with; 2], result, ..site.clone() };
            self.report(arg(callback.function), Reported::Call(inner));
        }
    }

    fn source(&mut self, site: &Site, source: Source) -> Slot {
        let arg = |at: usize| site.args.get(at).copied().unwrap_or(Slot::EMPTY);
        match source {
            Source::Library => self.graph.address(Location::LITERAL),
            Source::Argument(at) => arg(at),
            Source::Variadic => {
                // A struct passed by value is represented by its address, so its members count.
                let members = self.load(Slot::VARIADIC, None);
                let values = self.either(Slot::VARIADIC, members);
                let area = self.object(Object::Heap(site.id));
                self.store(area, None, values);
                area
            }
            Source::Fresh => self.allocation(site),
            Source::Resized(at) => {
                let fresh = self.allocation(site);
                self.either(fresh, arg(at))
            }
        }
    }

    fn allocation(&mut self, site: &Site) -> Slot {
        let part = match site.context.call {
            Some(call) => {
                self.context_count += 1;
                (Object::Heap(call), self.context_count)
            }
            None => (Object::Heap(site.id), 0),
        };
        let location = self.graph.new_location(part);
        self.graph.address(location)
    }

    fn result_of(&mut self, id: FunctionId) -> Slot {
        *self.results.entry(id).or_insert_with(|| self.graph.new_slot())
    }
}

fn has_opaque(body: &Stmt) -> bool {
    let mut found = Node::Stmt(body).any_expr(|expr| matches!(expr.kind, ExprKind::Opaque(..)));
    Node::Stmt(body).each_stmt(|stmt| found |= matches!(stmt.kind, StmtKind::Opaque(_)));
    found
}
