//! Reads a thread's loop as one that counts, though its header does not say so: a `while` that ends
//! with its step, and a `for` that starts no counter, or also clears a sum.

use super::canonical::{Canonical, increment};
use super::effects::{declared_in, is_pure};
use super::idioms::{accumulations, comma_parts, mentions, operands};
use super::sites::Site;
use crate::ir::*;

/// The loop with a plain header, under the identity of `stmt`.
pub fn counting<'p>(program: &'p Program, function: FunctionId, stmt: &Stmt) -> Option<&'p Stmt> {
    let build = Builder::new(program, function, stmt.span());
    let mut header = if let StmtKind::For(header) = &stmt.kind {
        (**header).clone()
    } else {
        from_while(build, stmt)?
    };
    let counter = header.next.as_ref()?.written_place()?.as_var()?;
    let mut cleared = Vec::new();
    header.init = if let StmtKind::Expr(all) = &header.init.kind {
        let is_start = |it: &&Expr| it.written_place().and_then(Expr::as_var) == Some(counter);
        let starts: Vec<_>;
        (starts, cleared) = comma_parts(all).into_iter().cloned().partition(|it| is_start(&it));
        let [start] = <[Expr; 1]>::try_from(starts).ok().filter(|_| !cleared.is_empty())?;
        build.evaluate(start)
    } else {
        matches!(header.init.kind, StmtKind::Empty).then_some(())?;
        // The launcher's call repeats the text of the counter in the test.
        let sides = operands(header.test.as_ref()?.without_implicit_casts()).into_iter();
        let own = sides.map(Expr::without_implicit_casts).find(|it| it.as_var() == Some(counter));
        build.assign(build.var(counter), build.copy(own?))
    };
    let plain = Stmt { id: stmt.id, extent: stmt.extent, kind: StmtKind::For(header.into()) };
    Canonical::of(&plain)?;
    let are_harmless = cleared.iter().all(|it| clears_a_sum(program, it, &plain, counter));
    are_harmless.then(|| &program.keep_form(Form::of(plain)).code)
}

/// The assignments that [`counting`] has left out of a site's header. Each thread makes them before
/// the launch, and it does no harm that the CPU's loop makes them again.
pub fn left_out<'p>(program: &'p Program, site: &Site) -> Vec<&'p Expr> {
    let (mut found, counter) = (Vec::new(), Canonical::of(site.stmt).map(|it| it.var));
    let function = program[site.function].definition.as_ref();
    if let Some(definition) = function.filter(|_| counter.is_some() && site.serial.is_none()) {
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            if let (StmtKind::For(header), true) = (&stmt.kind, stmt.id == site.stmt.id)
                && let StmtKind::Expr(all) = &header.init.kind
            {
                found = comma_parts(all);
            }
        });
    }
    found.retain(|it| it.written_place().and_then(Expr::as_var) != counter);
    found
}

fn from_while(build: Builder, stmt: &Stmt) -> Option<For> {
    let StmtKind::While { test, body } = &stmt.kind else { return None };
    let (last, rest) = body.as_list().split_last()?;
    let StmtKind::Expr(next) = &last.kind else { return None };
    let (step, _) = increment(next, next.written_place()?.as_var()?)?;
    let own = declared_in(Node::Stmt(body));
    let is_own = |it: &Expr| it.as_var().is_some_and(|var| own.contains(&var));
    // A `continue` would skip the step.
    let is_plain = !body.jumps_out() && step.is_none_or(|it| !Node::Expr(it).any_expr(is_own));
    is_plain.then(|| For {
        init: build.stmt(StmtKind::Empty),
        test: Some(test.clone()),
        next: Some(next.clone()),
        body: Stmt { id: body.id, extent: body.extent, kind: StmtKind::Block(rest.to_vec()) },
    })
}

/// Whether `part` gives a constant to a place to which the loop only adds.
fn clears_a_sum(program: &Program, part: &Expr, the_loop: &Stmt, counter: VarId) -> bool {
    let ExprKind::Assign(place, value) = &part.kind else { return false };
    let Some(var) = place.enclosing_var().or(place.subscripted().as_var()) else { return false };
    let mut adding = 0;
    for (update, _) in accumulations(program, the_loop) {
        update.each_expr(|it| adding += usize::from(it.as_var() == Some(var)));
    }
    let has_text = |it: &Expr| it.extent.opens && it.extent.closes;
    let is_bit_field = matches!(place.kind, ExprKind::Member { record, field, .. } if program[record].fields[field].is_bit_field);
    has_text(place)
        && has_text(value)
        && !is_bit_field
        && program.constant_value(value).is_some()
        && is_pure(program, place)
        && !Node::Expr(place).any_expr(|it| it.as_var() == Some(counter))
        && place.subscripts().iter().all(|it| !Node::Expr(it).any_expr(Expr::is_in_memory))
        && mentions(the_loop, var) == adding
}
