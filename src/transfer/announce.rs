//! Turns the needs of a piece of code into calls at a given place, leaving out those already made.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cover::Cover;
use super::place::{Need, Placer};
use super::request::{Announced, Request, Shape};
use super::touch::Kind;
use super::{Action, Anchor, Call, Path, Site};
use crate::analysis::library::Mode;
use crate::analysis::pointers::ObjectSet;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{
    Access, Address, Root, Setting, Tests, Trace, evaluate_with_tests,
};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Code {
    Any,
    /// One thread runs it, and its accesses can get calls of their own.
    Serial,
    /// A place that is only evaluated here, and used as the need says.
    Place,
}

impl<'a, 'p> Placer<'a, '_, 'p> {
    /// Settles at `anchor` the needs of `code`, which launches nothing, that can be described there.
    pub fn settle(&mut self, code: Node<'p>, anchor: Anchor<'p>) {
        self.settle_in_turn(&[code], anchor);
    }

    pub fn settle_in_turn(&mut self, code: &[Node<'p>], anchor: Anchor<'p>) {
        let needs: Vec<Need> = code.iter().flat_map(|&part| self.open_in(part)).collect();
        self.describe(code, &needs, anchor, Code::Any).iter().for_each(|need| self.close(need));
    }

    /// The same for code that one thread runs, which may announce some accesses as it goes.
    pub fn settle_most(&mut self, code: Node<'p>, anchor: Anchor<'p>) {
        let (needs, mut kind) = (self.open_in(code), Code::Serial);
        code.each_stmt(|it| kind = if it.as_construct().is_some() { Code::Any } else { kind });
        self.describe(&[code], &needs, anchor, kind).iter().for_each(|need| self.close(need));
    }

    /// Adds the calls for those of `needs` that can be described, and returns them.
    pub fn describe(
        &mut self,
        code: &[Node<'p>],
        needs: &[Need<'a, 'p>],
        anchor: Anchor<'p>,
        kind: Code,
    ) -> Vec<Need<'a, 'p>> {
        let is_precise =
            |need: &Need| matches!(need.touch.kind, Kind::Place(_) | Kind::Argument { .. });
        if !needs.iter().any(is_precise) || code.iter().any(|&part| self.reenters(part)) {
            return Vec::new();
        }
        let skims_calls = needs.iter().all(|need| need.via.is_none());
        let follows_inductions = kind == Code::Serial;
        let setting = Setting {
            tests: Tests::OfRanges,
            skims_calls,
            follows_inductions,
            ..Setting::default()
        };
        let untestable = |trace: &Trace<'p>| {
            Cover::new(self.flow, &self.scope, trace, anchor.span()).untestable()
        };
        let trace = evaluate_with_tests(self.flow.input.facts, code, setting, &untestable);
        let cover = Cover::new(self.flow, &self.scope, &trace, anchor.span());
        let (mut described, mut others) = (Vec::new(), self.announced_elsewhere(code));
        let mut uses = Vec::new();
        for need in needs {
            let is_traced = need.via.is_none() || trace.gaps.is_empty();
            let is_left = |accesses: &Vec<(usize, Access)>| {
                let is_better_inside = |(_, access): &(usize, Access)| {
                    cover.may_miss_allocation(access)
                        || (matches!(need.touch.kind, Kind::Place(_))
                            && cover.is_better_inside(access))
                };
                // A statement inside the loop may still name the element.
                let is_lost = |(_, access): &(usize, Access)| {
                    !access.context.loops.is_empty() && cover.has_no_allocation(access)
                };
                kind == Code::Serial
                    && (self.in_passing(need).is_some() && accesses.iter().any(is_better_inside)
                        || accesses.iter().any(is_lost))
            };
            match cover.accesses(need.touch, &need.before).filter(|it| is_traced && !is_left(it)) {
                Some(accesses) => {
                    described.push(need.clone());
                    uses.extend(accesses.into_iter().map(|(at, access)| (at, access, need)));
                }
                None if matches!(need.touch.kind, Kind::Notice | Kind::Exit) => {
                    others.extend(self.flow.hidden())
                }
                None => others.extend(&need.touch.objects),
            }
        }
        for (_, access, need) in uses.iter_mut().filter(|_| kind == Code::Place) {
            (access.writes, access.context.sure) = (need.touch.mode != Mode::Read, false);
        }
        let mut announced = self.announced.clone();
        let calls = self.calls_for(&cover, self.requests(&cover, uses, &others), &mut announced);
        let loads = cover.named_loads();
        self.announced = announced;
        self.add(anchor, calls, loads);
        described
    }

    /// Nothing counts as overwritten that `others`, announced only later, may read first.
    fn requests<'n>(
        &self,
        cover: &Cover<'_, 'p>,
        mut uses: Vec<(usize, Access<'p>, &'n Need<'a, 'p>)>,
        others: &ObjectSet,
    ) -> Vec<(Request, &'n Need<'a, 'p>)> {
        uses.sort_by(|a, b| (&a.1.address.root, a.0).cmp(&(&b.1.address.root, b.0)));
        let mut requests = Vec::new();
        for uses in uses.chunk_by(|a, b| a.1.address.root == b.1.address.root) {
            let root = &uses[0].1.address.root;
            let accesses: Vec<&Access> = uses.iter().map(|(_, access, _)| access).collect();
            let is_shared = uses.iter().any(|(.., need)| need.touch.objects.may_overlap(others));
            for mut request in cover.requests(root, &accesses) {
                if is_shared || is_privatised(self.body, root) {
                    request.keep_contents();
                }
                let cause = uses.iter().find(|it| it.1.writes == (request.mode != Mode::Read));
                requests.push((request, cause.unwrap_or(&uses[0]).2));
            }
        }
        requests
    }

    /// Overwriting comes last, since another pointer may read the same memory first.
    fn calls_for(
        &self,
        cover: &Cover<'_, 'p>,
        mut requests: Vec<(Request, &Need)>,
        announced: &mut Announced,
    ) -> Vec<Call> {
        let order = |(request, need): &(Request, &Need)| {
            (
                request.mode == Mode::Overwrite,
                request.shape.is_some(),
                request.mode == Mode::Read,
                need.touch.span.start,
            )
        };
        requests.sort_by_key(order);
        let has_range = |(request, _): &&(Request, &Need)| request.shape.is_some();
        let ranged = requests.iter().find(has_range);
        let mut calls =
            ranged.map_or(Vec::new(), |(_, need)| self.tests_for(cover, need, announced));
        for (at, (request, need)) in requests.iter().enumerate() {
            let is_wider = |other: &Request| {
                other.mode != Mode::Overwrite && other.covers(request) && !request.covers(other)
            };
            if requests[at + 1..]
                .iter()
                .any(|(other, _)| is_wider(other) && !other.polys().any(has_load))
            {
                continue;
            }
            for request in cover.with_loads(request.clone(), &|place| self.is_stale(place, need)) {
                calls.extend(self.unless_announced(cover, request, need, announced));
            }
        }
        calls
    }

    /// The calls that test what the ranges assume of their integers.
    fn tests_for(
        &self,
        cover: &Cover<'_, 'p>,
        need: &Need,
        announced: &mut Announced,
    ) -> Vec<Call> {
        let mut calls = Vec::new();
        for assumed in cover.assumptions() {
            let shape =
                Some(Shape { offset: assumed.clone(), bytes: Poly::default(), dims: Vec::new() });
            let test = Request { shape, ..Request::whole(Mode::Read, Root::Unknown) };
            let mut loads = cover.with_loads(test, &|place| self.is_stale(place, need));
            let guards = loads.pop().map_or(Vec::new(), |test| test.guards);
            for load in loads {
                calls.extend(self.unless_announced(cover, load, need, announced));
            }
            calls.push(Call { guards, ..self.call(Action::Assumes(assumed.clone()), need) });
        }
        calls
    }

    fn is_stale(&self, place: &Expr, need: &Need) -> bool {
        let objects = self.flow.input.facts.pointers.objects_of(place);
        !self.settled.contains(&place.id) && self.flow.is_at_risk(objects, Mode::Read, &need.before)
    }

    fn unless_announced(
        &self,
        cover: &Cover<'_, 'p>,
        request: Request,
        need: &Need,
        announced: &mut Announced,
    ) -> Option<Call> {
        (!announced.covers(&request)).then_some(())?;
        let action =
            cover.action(&request).unwrap_or(Action::Anything(request.mode.min(Mode::Write)));
        let call = Call { guards: request.guards.clone(), ..self.call(action, need) };
        announced.requests.push(request);
        Some(call)
    }

    /// Announces the allocation of `root` for `need`, if the root can be named.
    pub fn announce_whole(&mut self, need: &Need, root: Root, anchor: Anchor<'p>) -> bool {
        let trace = Default::default();
        let request = Request::whole(need.touch.mode, root);
        let cover = Cover::new(self.flow, &self.scope, &trace, anchor.span());
        let Some(action) = cover.action(&request) else { return false };
        if !self.announced.covers(&request) {
            self.announced.requests.push(request);
            self.add(anchor, vec![self.call(action, need)], BTreeMap::new());
        }
        true
    }

    pub fn settle_coarsely(&mut self, code: Node<'p>, anchor: Anchor<'p>) {
        let needs = self.open_in(code);
        self.announce_coarsely(&needs, anchor);
        needs.iter().for_each(|need| self.close(need));
    }

    pub fn announce_coarsely(&mut self, needs: &[Need<'a, 'p>], anchor: Anchor<'p>) {
        let rank = |need: &&Need| {
            let is_seen = !matches!(need.touch.kind, Kind::Unseen | Kind::Exit);
            (is_seen, need.touch.mode == Mode::Read, need.via.is_some())
        };
        let needs = needs.iter().filter(|need| !matches!(need.touch.kind, Kind::Message));
        for need in needs.sorted_by_key(rank) {
            let action = match need.touch.kind {
                Kind::Clock => Action::Wait,
                Kind::Unseen | Kind::Exit => Action::Unseen,
                Kind::Held => Action::Held,
                Kind::Place(_)
                | Kind::Argument { .. }
                | Kind::Message
                | Kind::Clause(_)
                | Kind::Indirect
                | Kind::Notice
                | Kind::Stream(_) => Action::Anything(need.touch.mode.min(Mode::Write)),
            };
            if !self.announced.covers_action(&action) {
                self.result.undescribed.extend(need.via);
                self.announced.actions.push(action.clone());
                self.add(anchor, vec![self.call(action, need)], BTreeMap::new());
            }
        }
    }

    pub fn call(&self, action: Action, need: &Need) -> Call {
        self.flow.call_for(action, need.touch)
    }

    pub fn add(&mut self, anchor: Anchor<'p>, calls: Vec<Call>, loads: BTreeMap<Address, Path>) {
        let is_same = |site: &&mut Site| site.anchor.coincides_with(anchor);
        if let Some(site) = self.result.sites.last_mut().filter(is_same) {
            site.calls.extend(calls);
            site.loads.extend(loads);
        } else if !calls.is_empty() {
            self.result.sites.push(Site { function: self.result.function, anchor, calls, loads });
        }
    }

    /// Whether `code` may call this function again, whose variables then have two values.
    fn reenters(&self, code: Node<'p>) -> bool {
        let calls = &self.flow.input.facts.calls;
        let is_cyclic =
            |expr: &Expr| self.flow.entered(expr).any(|callee| calls.is_recursive(callee));
        calls.is_recursive(self.result.function) && code.any_expr(is_cyclic)
    }

    /// What the callees of `code` use and announce for themselves.
    fn announced_elsewhere(&self, code: &[Node<'p>]) -> ObjectSet {
        let calls = &self.flow.input.facts.calls;
        let (mut objects, mut callees) = (Vec::new(), Vec::new());
        code.iter().for_each(|part| part.each_expr(|expr| callees.extend(self.flow.entered(expr))));
        let mut seen = FxHashSet::default();
        while let Some(callee) = callees.pop() {
            if !self.delegated.contains(callee) {
                objects.push(self.flow.touched_by(callee));
            } else if seen.insert(callee) {
                callees.extend(calls.callees(callee));
            }
        }
        ObjectSet::union(objects.into_iter())
    }
}

fn has_load(poly: &Poly) -> bool {
    poly.mentions(&|atom| matches!(atom, Atom::Load(..)))
}

/// Whether a clause may make `root`'s name stand for a private copy, leaving the original as it is.
fn is_privatised(body: &Stmt, root: &Root) -> bool {
    let Root::Object(var) = root else { return false };
    let mut found = false;
    Node::Stmt(body).each_stmt(|stmt| {
        let StmtKind::Omp(construct) = &stmt.kind else { return };
        found |= construct.clauses().any(|clause| {
            matches!(clause, Clause::Default(DefaultSharing::Private | DefaultSharing::Firstprivate))
                || matches!(clause, Clause::Private(vars) | Clause::Firstprivate(vars) | Clause::Lastprivate { vars, .. } if vars.contains(var))
        });
    });
    found
}
