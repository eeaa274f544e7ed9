//! Gives each worksharing loop of a `parallel` region a team of its own, where the region holds nothing else.

use super::shape::{outermost, with_replaced};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::liveness::Liveness;
use crate::analysis::regions::BareRegion;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "split team", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let regions = outermost(&form.code, |it| BareRegion::of(cx.program, it).is_some());
    require(!regions.is_empty(), "no region holds only worksharing loops")?;
    let mut code = form.code.clone();
    for stmt in regions {
        let loops = BareRegion::of(cx.program, stmt).and_then(|it| split(cx, &it));
        code = with_replaced(&code, stmt.id, &loops.ok_or(Unproven("its threads keep values"))?);
    }
    Ok(Form { code, ..form.clone() })
}

fn split(cx: &Context, region: &BareRegion) -> Option<Stmt> {
    let is_private = |it: &&Clause| matches!(it, Clause::Private(_));
    let own = region.leaf.clauses.iter().filter(is_private).flat_map(Clause::privatised);
    let is_carried = |var: VarId| {
        let mut loops = region.loops.iter().flat_map(|(_, it)| &it.body);
        cx.program[var].ty.is_scalar() && loops.any(|it| Liveness::of(var).is_exposed_in(it))
    };
    own.into_iter().all(|var| !is_carried(var)).then_some(())?;
    let mut stmts: Vec<_> = region.declarations.iter().copied().cloned().collect();
    for (stmt, inner) in &region.loops {
        let kind = StmtKind::Omp(Box::new(region.combined_with(cx.program, inner)?));
        stmts.push(Stmt { kind, ..(*stmt).clone() });
    }
    Some(cx.build.block(stmts))
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    fn region(second: &str) -> String {
        format!(
            "for (int k = 0; k < n; k++) {{\n#pragma omp parallel\n{{ double t;
            #pragma omp for nowait\nfor (int i = 0; i < m; i++) {{ t = a[i]; b[k * m + i] = t; }}
            #pragma omp barrier
            #pragma omp for\nfor (int i = 0; i < m; i++) {second}\n}} }}"
        )
    }

    #[test]
    fn each_loop_starts_a_team() {
        insta::assert_snapshot!(rewritten(&[PASS], "", &region("c[k * m + i] = 1;")), @r"
        for (i32 k = 0; k < n; k++)
            f64 t;
            #omp parallel for
            for (i32 i = 0; i < m; i++)
                t = a[i];
                b[(k * m) + i] = t;
            #omp parallel for
            for (i32 i = 0; i < m; i++)
                c[(k * m) + i] = 1;
        ");
    }

    #[test]
    fn a_value_from_an_earlier_loop_needs_the_same_thread() {
        assert_eq!(refusal(&PASS, "", &region("c[k * m + i] = t;")), "its threads keep values");
    }
}
