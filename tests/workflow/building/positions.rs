//! Inserted text changes no line number and no file name that the program can see.

use crate::scratch::{SQUARES, Scratch, assert_has};
use crate::support::{command, finish};

const MAIN: &str = r#"#include <assert.h>
#include <stdio.h>
#include "log.h"
static double a[1000];
int main(int argc, char **argv)
{
    printf("%d %d\n", __LINE__, __COUNTER__);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        a[i] = i + __LINE__;
    if (argv[0]) LOG(a[1]); else LOG(a[2]);
    show(a);
#line 100 "renamed.c"
#pragma omp parallel for
    for (int i = 0; i < 1000; i++) a[i] += 1;
    printf("%g %s:%d %d\n", a[3], __FILE__, __LINE__, __COUNTER__);
    fflush(stdout);
    assert(a[4] < argc);
    return 0;
}
"#;
const LOG: &str = r#"#define WHERE __FILE__, __LINE__
#define LOG(x) printf("%s:%d %g\n", WHERE, x)
static void show(const double *a)
{
    double x = a[5];
    LOG(x);
}
"#;

#[test]
fn macros_and_assertions_give_the_originals_positions() {
    for (newline, target) in
        [("\n", "opencl"), ("\r\n", "opencl"), ("\r", "opencl"), ("\n", "omp-offload")]
    {
        let (main, log) = (MAIN.replace('\n', newline), LOG.replace('\n', newline));
        let scratch = Scratch::with(&[("src/a.c", &main), ("src/inc/log.h", &log)]);
        scratch.run("", &["cc", "-fopenmp", "-Isrc/inc", "src/a.c", "-o", "a"]);
        scratch.ok(&format!("convert src -I src/inc --cc cc --to {target} -o out --strict"));
        if target == "opencl" {
            scratch.make("out", &[]);
        } else {
            scratch.run("out", &["make", "-f", "omp2gpu.mk"]);
        }
        let [wanted, got] = ["./a", "out/a"].map(|program| {
            finish(command(program, &scratch.path("")).env("OMP2GPU_OFFLOAD", "always"))
        });
        assert_eq!(got.stdout, wanted.stdout, "{newline:?}");
        assert_has(&got.stderr, wanted.stderr.lines().next().unwrap());
    }
}

#[test]
fn a_program_that_cannot_see_its_lines_gets_no_line_directive() {
    let scratch = Scratch::with(&[("a.c", &format!("#define UNUSED __LINE__\n{SQUARES}"))]);
    scratch.ok("convert a.c --to opencl -o out");
    assert!(!scratch.read("out/a.c").contains("#line"));
}
