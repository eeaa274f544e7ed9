use super::super::shape::outermost;
use super::super::testing::with_loop;
use super::split::{Shape, Tail, interchange, split};
use super::*;
use crate::analysis::canonical::Canonical;

/// The text after `rewrite`, which is given the nest's loops, outermost first.
fn after(code: &str, rewrite: impl for<'p> FnOnce(&mut Kernel<'p>, &[&'p Stmt])) -> String {
    with_loop("", code, |cx| {
        let inner =
            |it: &&'_ Stmt| outermost(Canonical::of(it)?.body, Stmt::is_loop).pop().map(|it| it.id);
        let mut loops = vec![cx.site.code().unwrap()];
        while let Some(id) = inner(loops.last().unwrap()) {
            loops.extend(outermost(loops[0], |it| it.id == id));
        }
        let mut kernel = Kernel::new(cx.build, loops[0], (cx.log, cx.site.pragma()));
        rewrite(&mut kernel, &loops);
        kernel.text()
    })
}

const ROWS: &str = "for (int i = 1; i < n; i++) for (int j = 0; j < m; j++) c[i] += a[i * m + j];";

#[test]
fn split_and_interchange_give_each_thread_several_rows() {
    let text = after(ROWS, |kernel, loops| {
        let shape = Shape { axis: Some(Axis::Y), threads: 1, cells: (4, "row"), tail: Tail::Apart };
        let rows = split(kernel, loops[0].id, shape);
        interchange(kernel, loops[1].id, rows.tiles);
    });
    insta::assert_snapshot!(text, @r"
    i32 i;
    for (i32 i_corner = $Thread(Y) * 4; i_corner < (n - 1); i_corner += $Threads(Y) * 4)
        for (i32 j = 0; j < m; j++)
            if (((n - 1) - i_corner) >= 4)
                for (i32 row = 0; row < 4; row++) // unrolled
                    i = 1 + (i_corner + row);
                    c[i] += a[(i * m) + j];
            else
                for (i32 row = 0; row < ((((n - 1) - i_corner) < 4) ? ((n - 1) - i_corner) : 4); row++) // rolled
                    i = 1 + (i_corner + row);
                    c[i] += a[(i * m) + j];
    ");
}

#[test]
fn a_sum_in_memory_is_promoted_and_factored() {
    let text = after(ROWS, |kernel, loops| {
        let StmtKind::Expr(update) = &Canonical::of(loops[1]).unwrap().body.kind else { panic!() };
        let expr = update.written_place().unwrap();
        let place = promote::Place { expr, nodes: vec![expr.id], is_sure: true };
        let (sum, store) = promote::promote_sum(kernel, &place, &ReductionOp::Add, loops[1].id);
        let part = rfactor::Part { place: kernel.var(sum), op: ReductionOp::Add, has_start: false };
        rfactor::rfactor(kernel, loops[1].id, &[part], Scope::Lanes);
        bind::bind(kernel, [(loops[1].id, Binding::Grid(Axis::X))]);
        bind::once(kernel, &[(store, vec![Axis::X])].into_iter().collect());
    });
    insta::assert_snapshot!(text, @r"
    for (i32 i = 1; i < n; i++)
        f64 sum = -0.0;
        i32 loop_runs = 0 < m;
        for (i32 j = 0; j < m; j++) // grid(x)
            sum += a[(i * m) + j];
        $LaneReduce([Add])(sum);
        if ($Thread(X) == 0)
            if (loop_runs)
                $Combine(Add)(c[i], sum);
    ");
}

#[test]
fn cells_go_through_an_inner_loop_together() {
    let code = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { double s = 0;
        for (int k = 0; k < m; k++) s += a[i + k] * b[j + k]; c[i * n + j] = s; }";
    let text = after(code, |kernel, loops| {
        let shape = |axis, name| Shape {
            axis: Some(axis),
            threads: 1,
            cells: (2, name),
            tail: Tail::Guarded,
        };
        let rows = split(kernel, loops[0].id, shape(Axis::Y, "row"));
        let columns = split(kernel, loops[1].id, shape(Axis::X, "column"));
        interchange(kernel, columns.tiles, rows.tiles);
        let first = &Canonical::of(loops[1]).unwrap().body.as_list()[0];
        let expanded = [first.as_assignment().unwrap().0];
        jam::jam(
            kernel,
            [&rows, &columns],
            &jam::Jam { inner: loops[2].id, leads: &[], expanded: &expanded },
        );
    });
    insta::assert_snapshot!(text, @r"
    i32 i;
    i32 j;
    for (i32 i_corner = $Thread(Y) * 2; i_corner < n; i_corner += $Threads(Y) * 2)
        for (i32 j_corner = $Thread(X) * 2; j_corner < n; j_corner += $Threads(X) * 2)
            [2][2]f64 s_of_cell = {};
            for (i32 row = 0; row < 2; row++) // unrolled
                for (i32 column = 0; column < 2; column++) // unrolled
                    if (((i_corner + row) < n) && ((j_corner + column) < n))
                        i = i_corner + row;
                        j = j_corner + column;
                        s_of_cell[row][column] = 0;
            for (i32 k = 0; k < m; k++)
                for (i32 row = 0; row < 2; row++) // unrolled
                    for (i32 column = 0; column < 2; column++) // unrolled
                        i = ((i_corner + row) < n) ? (i_corner + row) : (n - 1);
                        j = ((j_corner + column) < n) ? (j_corner + column) : (n - 1);
                        s_of_cell[row][column] += a[i + k] * b[j + k];
            for (i32 row = 0; row < 2; row++) // unrolled
                for (i32 column = 0; column < 2; column++) // unrolled
                    if (((i_corner + row) < n) && ((j_corner + column) < n))
                        i = i_corner + row;
                        j = j_corner + column;
                        c[(i * n) + j] = s_of_cell[row][column];
    ");
}

#[test]
fn a_skewed_nest_has_one_point_for_each_row() {
    let text = after(ROWS, |kernel, loops| {
        let forms: Vec<_> = loops.iter().map(|it| (*it, Canonical::of(it).unwrap())).collect();
        skew::skew(kernel, &forms);
    });
    insta::assert_snapshot!(text, @r"
    for (i32 i = 1; i < n; i++)
        i64 j_number = $Wave - (i64(i) - i64(1));
        if ((j_number >= 0) && (j_number < (i64(m) - i64(0))))
            i32 j = j_number;
            c[i] += a[(i * m) + j];
    ");
}
