//! Runs passes on a piece of C.

use super::{Context, Pass};
use crate::analysis::facts::Facts;
use crate::analysis::sites;
use crate::analysis::threads::Threads;
use crate::front::sema::testing;

/// The text of a parallel loop after the passes. It can use `n`, `m`, `a`, `b`, `c` and the `globals`.
pub fn rewritten(passes: &[Pass], globals: &str, code: &str) -> String {
    with_loop(globals, code, |cx| {
        cx.program.text_of(&cx.run(passes).expect("a pass applies").get().code)
    })
}

/// Why the pass does not apply to it.
pub fn refusal(pass: &Pass, globals: &str, code: &str) -> &'static str {
    with_loop(globals, code, |cx| cx.apply(pass, &cx.start()).unwrap_err().0)
}

pub fn with_loop<T>(globals: &str, code: &str, run: impl FnOnce(&Context) -> T) -> T {
    let head = "void f(int n, int m, double *a, double *b, double *c)";
    let (program, _) =
        testing::program(&format!("{globals}\n{head} {{\n#pragma omp parallel for\n{code}\n}}"));
    let facts = Facts::new(&program);
    let threads = Threads::new(&facts);
    let site = sites::find(&program, &threads).into_iter().next().expect("there is a loop");
    run(&Context { may_reorder_sums: true, ..Context::new(&facts, &site, &super::Log::default()) })
}
