//! The constraints of calls: direct, through pointers, of the system, and from unseen code.

use itertools::Itertools;

use super::constraints::{Builder, Context};
use super::graph::{Slot, Watch};
use super::locations::Location;
use super::set::Object;
use crate::analysis::library::{self, Mode, Rest, Role, Source, Summary, When};
use crate::ir::*;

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
    callee: NodeId,
    context: Context,
    args: Vec<Slot>,
    result: Slot,
}

const MOST_CALLBACK_PARAMS: usize = 8;
/// Wrappers that call one another through pointers may do so without end.
const MOST_INDIRECTIONS: u8 = 2;

impl Site {
    fn arg(&self, at: usize) -> Slot {
        self.args.get(at).copied().unwrap_or(Slot::EMPTY)
    }
}

impl<'p> Builder<'p> {
    pub fn functions(&mut self) {
        self.report(Slot::ESCAPED, Reported::Escaped);
        let program = self.program;
        // Only so many wrappers are analysed anew, and those that run come first.
        let never_runs = |id: &FunctionId| self.survey.dead.contains(id);
        let functions = program.all_functions().map(|(id, it)| (never_runs(&id), id, it));
        for (never_runs, id, function) in functions.sorted_by_key(|it| it.0) {
            let Some(definition) = &function.definition else { continue };
            self.context = Context { never_runs, ..Context::SHARED };
            self.result = self.result_of(id);
            self.statement(&definition.body);
            if program.is_main(id) {
                self.pass(id, &[self.graph.address(Location::LITERAL); 3]);
            } else if !function.is_static && self.survey.open_units.contains(&definition.unit) {
                let address = self.object(Object::Function(id));
                self.graph.flow(address, Slot::ESCAPED);
            }
        }
        self.context = Context::SHARED;
    }

    pub fn resolve_calls(&mut self) {
        while let Some((number, target)) = self.graph.next_report(self.program) {
            let is_code = !matches!(target, Object::Var(_) | Object::Heap(_));
            if !is_code || !self.resolved.insert((number, target)) {
                continue;
            }
            match (self.reported[number].clone(), target) {
                (Reported::Call(site), Object::Function(id)) => self.call_through_pointer(site, id),
                (Reported::Call(site), _) => self.call_unseen(&site),
                (Reported::Escaped, Object::Function(id)) => self.expose(id),
                (Reported::Escaped, _) => {}
            }
        }
    }

    pub fn call(&mut self, call: &'p Expr, callee: &'p Expr, args: &'p [Expr]) -> Slot {
        let targets = self.value(callee);
        let args = args.iter().map(|arg| self.value(arg)).collect();
        let result = self.graph.new_slot();
        let site = Site { id: call.id, callee: callee.id, context: self.context, args, result };
        match call.as_call() {
            Some((id, _))
                if self.survey.is_wrapper(id, self.context_count)
                    && !self.wrapping.contains(&id) =>
            {
                self.analyse_anew(&site, id);
            }
            Some((id, args)) => match library::summary_of(&self.program[id]) {
                Some(summary) => self.call_library(&site, id, summary, Some(args)),
                None => self.bind(&site, id),
            },
            None => self.report(targets, Reported::Call(site)),
        }
        result
    }

    fn call_through_pointer(&mut self, mut site: Site, id: FunctionId) {
        site.context.indirections += 1;
        if site.context.indirections <= MOST_INDIRECTIONS
            && self.survey.is_wrapper(id, self.context_count)
        {
            self.analyse_anew(&site, id);
        } else {
            self.bind(&site, id);
        }
    }

    fn report(&mut self, slot: Slot, reported: Reported) {
        self.graph.watch(slot, Watch::Report(self.reported.len()));
        self.reported.push(reported);
    }

    fn analyse_anew(&mut self, site: &Site, id: FunctionId) {
        let Some(definition) = &self.program[id].definition else { return };
        self.context_count += 1;
        let call = site.context.call.or(Some(site.id));
        let context = Context { number: self.context_count, call, ..site.context };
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
            if site.context.never_runs && !self.survey.dead.contains(&id) {
                return;
            }
            let outer = std::mem::replace(&mut self.context, Context::SHARED);
            self.pass(id, &site.args);
            self.context = outer;
            let result = self.result_of(id);
            self.graph.flow(result, site.result);
        } else if let Some(summary) = library::summary_of(function) {
            self.call_library(site, id, summary, None);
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
        if self.program[id].signature.variadic && !self.survey.dead.contains(&id) {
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
        if site.context.never_runs {
            return;
        }
        site.args.iter().for_each(|&arg| self.graph.flow(arg, Slot::ESCAPED));
        self.graph.flow(self.unknown(), site.result);
    }

    /// Without `args`, it is called through a pointer.
    fn call_library(
        &mut self,
        site: &Site,
        id: FunctionId,
        summary: &Summary,
        args: Option<&[Expr]>,
    ) {
        if summary.role == Role::Pure {
            // It may swap the bytes of an address, or yield it as it is.
            return site.args.iter().for_each(|&arg| self.graph.flow(arg, site.result));
        }
        let site = &self.with_remembered(site, id, summary, args);
        let written: Vec<Slot> = match args {
            Some(args) => {
                let uses = summary.uses_through(args).into_iter();
                uses.filter(|used| used.mode != Mode::Read)
                    .map(|it| site.arg(it.argument))
                    .collect()
            }
            None => site.args.clone(),
        };
        written.into_iter().for_each(|slot| self.graph.flow(slot, Slot::WRITTEN));
        if summary.rest == Rest::Listed(Mode::Write) {
            self.graph.flow(Slot::VARIADIC, Slot::WRITTEN);
        }
        let is_number = self.program[id].signature.result.is_arithmetic();
        let result = if is_number { self.forged() } else { self.source(site, summary.result) };
        self.graph.flow(result, site.result);
        summary.holds.iter().for_each(|&at| self.store(result, None, site.arg(at)));
        if let Some(stores) = summary.stores {
            let value = self.source(site, stores.pointer);
            self.store(site.arg(stores.at), None, value);
        }
        if let Some(copies) = summary.copies {
            let written = args.and_then(|it| Some([it.get(copies.to)?, it.get(copies.from)?]));
            self.copy_bytes([site.arg(copies.to), site.arg(copies.from)], written);
        }
        self.pass_data(summary, &site.args, args);
        self.retain(site, summary);
        self.call_back(site, summary);
    }

    /// Lets one argument stand for what all calls of the function pass there.
    fn with_remembered(
        &mut self,
        site: &Site,
        id: FunctionId,
        summary: &Summary,
        args: Option<&[Expr]>,
    ) -> Site {
        let mut site = site.clone();
        if let Some(at) = summary.remembers.filter(|&at| at < site.args.len()) {
            let all = *self.remembered.entry(id).or_insert_with(|| self.graph.new_slot());
            self.graph.flow(std::mem::replace(&mut site.args[at], all), all);
            args.inspect(|args| self.values.entry(args[at].id).or_default().push(all));
        }
        site
    }

    fn retain(&mut self, site: &Site, summary: &Summary) {
        for &at in &summary.follows {
            let followed = self.load(site.arg(at), None);
            self.graph.flow(followed, Slot::WRITTEN);
            self.graph.flow(followed, Slot::LIBRARY);
        }
        summary.keeps.iter().for_each(|&at| self.graph.flow(site.arg(at), Slot::LIBRARY));
        for &at in summary.keeps.iter().chain(&summary.shares).chain(&summary.exposes) {
            self.graph.flow(site.arg(at), Slot::ESCAPED);
            self.graph.flow(site.arg(at), Slot::RETAINED);
        }
        summary.receives.iter().for_each(|&at| self.graph.flow(site.arg(at), Slot::RETAINED));
        if summary.role == Role::Starts {
            site.args.iter().for_each(|&arg| self.graph.flow(arg, Slot::RETAINED));
        }
    }

    fn call_back(&mut self, site: &Site, summary: &Summary) {
        let Some(callback) = &summary.callback else { return };
        let given = if callback.with.is_empty() { Slot::LIBRARY } else { Slot::EMPTY };
        let with = callback.with.iter().fold(given, |all, &at| self.either(all, site.arg(at)));
        // A thread's result reaches whoever joins it.
        let result = if callback.when == When::Thread { Slot::ESCAPED } else { Slot::EMPTY };
        let held = self.load(site.arg(callback.function), None);
        let functions = self.either(site.arg(callback.function), held);
        let inner = Site { args: vec![with; MOST_CALLBACK_PARAMS], result, ..site.clone() };
        self.report(functions, Reported::Call(inner));
    }

    fn source(&mut self, site: &Site, source: Source) -> Slot {
        match source {
            Source::Library | Source::Count => Slot::LIBRARY,
            Source::Escaped => self.unknown(),
            Source::Text => self.text(site),
            Source::Owned => {
                let first = *self.first_owner.get_or_insert(site.id);
                let (nodes, text) = (self.object(Object::Heap(first)), self.text(site));
                self.either(nodes, text)
            }
            Source::Argument(at) => site.arg(at),
            Source::Variadic => {
                // A struct passed by value is represented by its address, so its members count.
                let members = self.load(Slot::VARIADIC, None);
                let values = self.either(Slot::VARIADIC, members);
                let area = self.object(Object::Heap(site.id));
                self.store(area, None, values);
                area
            }
            Source::Fresh | Source::Uninitialised => self.allocation(site),
            Source::Resized(at) => {
                let fresh = self.allocation(site);
                self.either(fresh, site.arg(at))
            }
        }
    }

    fn text(&mut self, site: &Site) -> Slot {
        let first = *self.first_text.get_or_insert(site.callee);
        self.object(Object::Heap(first))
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
