//! Fuses loops that follow one another.

use itertools::Itertools;

use super::interchange::bring_out;
use super::shape::{body_at, flatten, outermost, size};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// For the nests that a sweep runs for each plane. Their points can then run by wavefronts.
pub const PASS: Pass = Pass { name: "fuse", run };
/// For a block of parallel loops.
pub const NEIGHBOURS: Pass = Pass { name: "fuse", run: of_neighbours };

/// A larger body needs so many registers that fewer threads run.
const LARGEST_FUSED: usize = 1200;

fn of_neighbours(cx: &Context, form: &Form) -> Rewritten {
    require(size(&form.code) <= LARGEST_FUSED, "the loops are too large")?;
    let counter = |stmt: &Stmt| Canonical::of(stmt).filter(|it| it.declares_var).map(|it| it.var);
    let counters = form.code.as_list().iter().map(counter).collect::<Option<Vec<_>>>();
    let counters = counters.ok_or(Unproven("a loop leaves a value in its counter"))?;
    // Loops are fused by the names of their counters.
    let mut code = form.code.clone();
    for &var in &counters[1..] {
        let like = cx.build.namesake(counters[0], cx.program[var].ty.clone());
        code.rename(var, like);
        code.edit_stmts(|stmt| {
            let StmtKind::Decl(vars) = &mut stmt.kind else { return };
            vars.iter_mut().filter(|it| it.var == var).for_each(|it| it.var = like);
        });
    }
    let mut fused =
        bring_out(cx, &Form { code, ..form.clone() }, 0, &cx.program[counters[0]].name)?;
    flatten(cx.build, &mut fused.code);
    Ok(fused)
}

const MOST_LOOPS: usize = 3;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let plane = body_at(&form.code, 1).ok_or(Unproven("the loop does not count"))?;
    let nests = outermost(plane, Stmt::is_loop);
    require(
        nests.iter().all(|nest| plane.as_list().iter().any(|it| it.id == nest.id)),
        "a nest stands under a test",
    )?;
    let names = nests.iter().map(|nest| counters(cx, nest)).collect_vec();
    let common = (0..MOST_LOOPS - 1)
        .map_while(|at| names.iter().map(|it| it.get(at)).all_equal_value().ok()?);
    let mut fused = form.clone();
    for (at, name) in common.enumerate() {
        fused = bring_out(cx, &fused, at + 1, name)?;
    }
    require(fused.depth > 1, "the nests have no loop in common")?;
    Ok(Form { order: Order::Wavefront, ..fused })
}

/// The counters of a nest, as far down as each loop holds just one other.
fn counters<'p>(cx: &Context<'_, 'p>, nest: &Stmt) -> Vec<&'p str> {
    let inner = |outer: &Canonical<'_>| outermost(outer.body, Stmt::is_loop).len();
    let mut names = Vec::new();
    let mut next = Canonical::of(nest);
    while let Some(form) = next {
        names.push(&*cx.program[form.var].name);
        next = form.body.as_list().iter().find_map(Canonical::of).filter(|_| inner(&form) == 1);
    }
    names
}
