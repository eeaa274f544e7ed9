//! Puts calls inside expressions: where no statement can stand, and between launches.
//!
//! C leaves the order of operands open. So an access that shares an expression with a call that
//! launches is announced before the expression and again as soon as that call has returned.

use super::announce::Code;
use super::place::{Around, Need, Placer};
use super::request::Announced;
use super::touch::Kind;
use super::{Action, Anchor};
use crate::analysis::effects::{assigned_in, is_pure};
use crate::analysis::library::{self, Mode};
use crate::analysis::serial::is_bulk_call;
use crate::analysis::symbolic::{Root, Setting, evaluate};
use crate::ir::*;

impl<'a, 'p> Placer<'a, '_, 'p> {
    /// Settles the needs of a whole expression. `anchor` is a place just before it, if there is one.
    pub(super) fn expression(
        &mut self,
        expr: &'p Expr,
        anchor: Option<Anchor<'p>>,
        around: Around,
    ) {
        let anchor = anchor.or(self.has_room(expr).then_some(Anchor::Ahead(expr)));
        if !self.flow.launches_in(expr.id) {
            if let Some(anchor) = anchor.filter(|_| !around.in_team) {
                self.settle_most(Node::Expr(expr), anchor);
            }
            self.inside(expr, around);
            if let Some(anchor) = anchor.filter(|_| !around.defers()) {
                self.settle_coarsely(Node::Expr(expr), anchor);
            }
            return self.outlive(Node::Expr(expr));
        }
        match sequence(expr).or_else(|| self.assigned_value(expr)) {
            Some((first, later)) => {
                self.expression(first, anchor, around);
                later
                    .into_iter()
                    .for_each(|it| self.aside(|this| this.expression(it, None, around)));
            }
            None => {
                if let ExprKind::Block(body) = &expr.without_casts().kind {
                    self.aside(|this| this.block(body.as_list(), around));
                } else {
                    self.among_launches(expr, anchor);
                }
            }
        }
        self.announced = Announced::default();
    }

    /// The value of an assignment, if its target is a variable that needs no call.
    fn assigned_value(&self, expr: &'p Expr) -> Option<(&'p Expr, Vec<&'p Expr>)> {
        let (ExprKind::Assign(target, value) | ExprKind::Update { target, value, .. }) = &expr.kind
        else {
            return None;
        };
        (target.as_var().is_some() && self.open_at(expr.id).is_empty())
            .then(|| (&**value, Vec::new()))
    }

    /// Settles within `expr`, which launches nothing, what could not be described before it.
    pub(super) fn inside(&mut self, expr: &'p Expr, around: Around) {
        if around.in_team || self.open_in(Node::Expr(expr)).is_empty() {
            return;
        }
        for need in self.open_at(expr.id) {
            let Some((anchor, action)) = self.in_passing(&need) else { continue };
            let is_made =
                self.result.sites.last().is_some_and(|it| it.anchor.coincides_with(anchor));
            if action != Action::ItsBytes || !is_made {
                self.add(anchor, vec![self.call(action, &need)], Default::default());
            }
            self.close(&need);
        }
        self.aside(|this| {
            // An operand may run after any other, and so with other values of the variables.
            this.announced.requests.clear();
            Node::Expr(expr).each_child(&mut |child| match child {
                Node::Expr(operand) => this.inside(operand, around),
                Node::Stmt(body) => this.aside(|this| this.block(body.as_list(), around)),
            });
        });
    }

    /// How the access itself can give its address to the runtime.
    pub(super) fn in_passing(&self, need: &Need<'a, 'p>) -> Option<(Anchor<'p>, Action)> {
        let (facts, mode) = (self.flow.input.facts, need.touch.mode.min(Mode::Write));
        // It need not be the same kind of access in a template's other instances.
        if need.via.is_some() || facts.program[self.result.function].instance.is_some() {
            return None;
        }
        if let Kind::Place(place) = need.touch.kind {
            let is_possible = self.has_room(place) && self.has_address(place);
            return is_possible.then_some((Anchor::Place(place), Action::Itself(mode)));
        }
        let Kind::Argument { call, args, used } = need.touch.kind else { return None };
        let (callee, pointer) = (self.spelled_callee(call)?, &args[used.argument]);
        if is_bulk_call(facts.program, call) {
            return Some((Anchor::Callee(callee), Action::ItsBytes));
        }
        let is_inside = !facts.pointers.may_be_shifted(pointer)
            || library::takes_plain_pointers(&facts.program[call.as_call()?.0]);
        let is_possible = self.has_room(pointer) && is_inside;
        is_possible.then_some((Anchor::Pointer(pointer), Action::ItsAllocation(mode)))
    }

    /// The function's name in a call, if it is written there as it is.
    fn spelled_callee(&self, call: &'p Expr) -> Option<&'p Expr> {
        let (ExprKind::Call(callee, _), (id, _)) = (&call.kind, call.as_call()?) else {
            return None;
        };
        let is_spelled =
            self.flow.input.sources.text(callee.span()) == *self.flow.program()[id].name;
        (self.has_room(callee) && is_spelled).then_some(callee)
    }

    /// An expression whose operands, which may run in any order, hold calls that launch.
    fn among_launches(&mut self, expr: &'p Expr, anchor: Option<Anchor<'p>>) {
        let launching_block =
            |part: &Expr| matches!(part.kind, ExprKind::Block(_)) && self.flow.launches_in(part.id);
        if Node::Expr(expr).any_expr(launching_block) {
            return;
        }
        let needs = self.open_in(Node::Expr(expr));
        let is_early =
            |need: &&Need| !self.flow.launches_in(need.node) || !self.follows_launch(expr, need);
        let mut rounds = vec![(anchor, needs.iter().filter(is_early).cloned().collect())];
        self.rounds_after_calls(expr, expr, &mut rounds);
        let mut failed = Vec::new();
        for (anchor, needs) in rounds {
            match anchor {
                Some(anchor) => {
                    needs.iter().for_each(|need| self.announce_among(expr, need, anchor))
                }
                None => failed.extend(needs),
            }
            self.announced = Announced::default();
        }
        let has_failed = |need: &Need| failed.iter().any(|it| std::ptr::eq(it.touch, need.touch));
        needs.iter().filter(|need| !has_failed(need)).for_each(|need| self.close(need));
    }

    /// Whether `need` arises only after an operand that surely makes a launching call.
    fn follows_launch(&self, expr: &'p Expr, need: &Need) -> bool {
        let mut follows = false;
        Node::Expr(expr).each_expr(|part| {
            if part.id == need.node {
                Node::Expr(part).each_child(&mut |operand| {
                    follows |= matches!(operand, Node::Expr(it) if self.flow.is_launching_call(it.without_casts()));
                });
            }
        });
        follows
    }

    /// For each launching call under `part`, the needs that may arise between its return and the
    /// end of `outer`, which is the whole expression or the launching call around it.
    fn rounds_after_calls(&self, part: &'p Expr, outer: &'p Expr, rounds: &mut Vec<Round<'a, 'p>>) {
        Node::Expr(part).each_child(&mut |child| {
            let Node::Expr(child) = child else { return };
            if !self.flow.is_launching_call(child) {
                return self.rounds_after_calls(child, outer, rounds);
            }
            let is_outside = |need: &Need| !Node::Expr(child).any_expr(|it| it.id == need.node);
            let needs = self.open_in(Node::Expr(outer)).into_iter().filter(is_outside).collect();
            rounds.push((self.has_room(child).then_some(Anchor::Behind(child)), needs));
            self.rounds_after_calls(child, child, rounds);
        });
    }

    fn announce_among(&mut self, whole: &'p Expr, need: &Need<'a, 'p>, anchor: Anchor<'p>) {
        let needs = std::slice::from_ref(need);
        let is_steady = |part: &'p Expr| {
            is_orderless(whole) || is_always_valid(self.flow.program(), part, whole)
        };
        let is_described = need.via.is_none()
            && if let Kind::Place(place) = need.touch.kind {
                is_pure(self.flow.program(), place)
                    && is_steady(place)
                    && !self.describe(&[Node::Expr(place)], needs, anchor, Code::Place).is_empty()
            } else if let Kind::Argument { args, used, .. } = need.touch.kind {
                let root = named_root(&args[used.argument]).filter(|_| is_orderless(whole));
                root.is_some_and(|root| self.announce_whole(need, root, anchor))
            } else {
                false
            };
        if !is_described {
            self.announce_coarsely(needs, anchor);
        }
    }

    /// The runtime's `fread` needs no download of what it is about to replace.
    pub(super) fn replace_freads(&mut self) {
        for need in self.open_in(Node::Stmt(self.body)) {
            if let (Kind::Argument { call, .. }, None) = (&need.touch.kind, need.via)
                && let Some(callee) = self.spelled_callee(call)
                && self.flow.input.sources.text(callee.span()) == "fread"
            {
                let call = self.call(Action::Itself(Mode::Overwrite), &need);
                self.add(Anchor::Callee(callee), vec![call], Default::default());
                self.close(&need);
            }
        }
    }

    /// Whether a `FILE` stands for memory is known only at run time.
    pub(super) fn test_streams(&mut self) {
        for need in self.open_in(Node::Stmt(self.body)) {
            if let (Kind::Stream(stream), None) = (&need.touch.kind, need.via)
                && self.has_room(stream)
                && self.flow.program()[self.result.function].instance.is_none()
            {
                let call = self.call(Action::Stream, &need);
                self.add(Anchor::Place(stream), vec![call], Default::default());
                self.close(&need);
            }
        }
    }

    /// A function that only `qsort` calls finds the elements that it is handed current.
    pub(super) fn skip_sorted_elements(&mut self, definition: &'p Definition) {
        let facts = self.flow.input.facts;
        if !self.is_only_comparator() {
            return;
        }
        let trace = evaluate(facts, Node::Stmt(&definition.body), &Setting::default());
        let is_element =
            |root: &Root| matches!(root, Root::Pointer(var) if definition.params.contains(var));
        for need in self.open_in(Node::Stmt(&definition.body)) {
            let (Kind::Place(place), None) = (&need.touch.kind, need.via) else { continue };
            let mut accesses = trace.accesses.iter().filter(|it| it.expr.id == place.id).peekable();
            let is_inside = |it: &crate::analysis::symbolic::Access| {
                is_element(&it.address.root) && it.address.offset.as_constant().is_some()
            };
            if accesses.peek().is_some() && accesses.all(is_inside) {
                self.close(&need);
            }
        }
    }

    fn is_only_comparator(&self) -> bool {
        let (program, calls) = (self.flow.program(), &self.flow.input.facts.calls);
        let function = self.result.function;
        let enters_otherwise = |call: &Expr| {
            let sorts = call
                .as_call()
                .is_some_and(|(id, _)| program[id].is_system && &*program[id].name == "qsort");
            !sorts && self.flow.entered(call).any(|callee| callee == function)
        };
        let mut callers = calls
            .callers(function)
            .iter()
            .filter_map(|&it| program[it].definition.as_ref())
            .peekable();
        callers.peek().is_some()
            && self.flow.summary(function).launches.is_empty()
            && !callers.any(|caller| Node::Stmt(&caller.body).any_expr(enters_otherwise))
    }

    fn has_room(&self, expr: &Expr) -> bool {
        let Extent { span, opens, closes } = expr.extent;
        opens && closes && self.body.span().contains(span) && (self.flow.input.editable)(span.file)
    }

    fn has_address(&self, place: &Expr) -> bool {
        let ExprKind::Member { record, field, .. } = place.kind else { return true };
        let record = &self.flow.program()[record];
        !record.fields[field].is_bit_field && !record.is_repacked
    }
}

/// Needs to announce at one place, if there is room.
type Round<'a, 'p> = (Option<Anchor<'p>>, Vec<Need<'a, 'p>>);

/// The operand that is evaluated first, and those that follow it, if C fixes that order.
pub(super) fn sequence(expr: &Expr) -> Option<(&Expr, Vec<&Expr>)> {
    if let ExprKind::Comma(first, then)
    | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, then) = &expr.kind
    {
        Some((first, vec![then]))
    } else if let ExprKind::Conditional(test, then, otherwise) = &expr.kind {
        Some((test, vec![then, otherwise]))
    } else if let ExprKind::Cast { value, .. } | ExprKind::Unary(_, value) = &expr.kind {
        Some((value, Vec::new()))
    } else {
        None
    }
}

/// Whether each place in `expr` is surely evaluated, and means the same whenever that happens.
fn is_orderless(expr: &Expr) -> bool {
    !Node::Expr(expr).any_expr(|part| {
        let branches = sequence(part).is_some_and(|(_, later)| !later.is_empty());
        branches
            || matches!(part.kind, ExprKind::Block(_))
            || (part.id != expr.id && part.written_place().is_some())
    })
}

/// Whether the address of `place` depends only on local variables that `whole` leaves alone.
fn is_always_valid(program: &Program, place: &Expr, whole: &Expr) -> bool {
    let assigned = assigned_in(Node::Expr(whole));
    let is_unsteady = |part: &Expr| {
        let loads =
            matches!(part.kind, ExprKind::Deref(_) | ExprKind::Index(..) | ExprKind::Member { .. });
        part.as_var().map_or(loads && part.id != place.id, |var| {
            let Var { storage, span, .. } = &program[var];
            assigned.contains(&var) || !storage.is_automatic() || whole.span().contains(*span)
        })
    };
    !Node::Expr(place).any_expr(is_unsteady)
}

/// The variable from which `pointer` is computed without reading memory.
fn named_root(pointer: &Expr) -> Option<Root> {
    if let ExprKind::Decay(place) | ExprKind::AddressOf(place) = &pointer.kind {
        let (ExprKind::Index(base, _) | ExprKind::Deref(base)) = &place.kind else {
            return place.enclosing_var().map(Root::Object);
        };
        named_root(base)
    } else if let ExprKind::Cast { value: base, .. } | ExprKind::Binary(_, base, _) = &pointer.kind
    {
        base.ty.is_pointer().then(|| named_root(base))?
    } else {
        pointer.as_var().map(Root::Pointer)
    }
}
