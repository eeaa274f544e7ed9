//! Edits of a converted program: those that outdate a kernel stop the build, and others do not.

use crate::scratch::{SQUARES, Scratch, assert_has};
use crate::support::{command, finish, make};

const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include "model.h"
#ifndef N
#define N 100
#endif
#define STEPS 3
struct report { int lines; };
static const double weights[2] = {0.25, 0.75};
static void greet(int n) { printf("%d\n", n); }
int main(void)
{
    real *a = calloc(N, sizeof *a), sum = 0;
    cell (*grid)[WIDTH] = calloc(N, sizeof *grid);
    int unused, offset = 5;
    const double gain = 1.5;
    float t;
    for (int i = 0; i < STEPS; i++) greet(i);
#pragma omp parallel private(t)
#pragma omp for
    for (int i = 0; i < N; i++) {
        t = weights[i % 2] * gain; /* by parity */
        a[i] = TWICE(t) + force(i) + offset + grid[i][SECOND].mass;
    }
    sum = a[7];
    printf("%g\n", sum);
    return 0;
}
"#;
const MODEL: &str = r#"#ifndef MODEL_H
#define MODEL_H
#define WIDTH 4
#define FACTOR 2
#ifdef ROUGH
#define TWICE(x) (x)
#else
#define TWICE(x) (FACTOR * (x))
#endif
#define TITLE "model"
typedef double real;
typedef struct { real charge, mass; } cell;
enum { FIRST, SECOND };
real force(int i);
#endif
"#;
const FORCE: &str = r#"#include "model.h"
#define STIFFNESS 0.5
static real spring(real x) { return STIFFNESS * x; }
real force(int i) { return spring(i); }
int version(void) { return 1; }
"#;

const CLASSES: &str = r#"#include <cstdio>
#include <vector>
constexpr int WIDTH = 4;
class Body {
    double mass = 1, speed = 2;
    float history[WIDTH] = {};
public:
    double energy(double scale = 0.5) const { return scale * mass * speed * speed; }
    void print() const { std::printf("%g\n", mass); }
};
static double damp(double x) { return 0.9 * x; }
template <class T> void fill(T *a, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] = i;
}
int main()
{
    std::vector<Body> bodies(100);
    std::vector<double> energies(100);
    float *ramp = new float[100];
    fill(ramp, 100);
    double shift = 3;
    auto shifted = [=](double x) { return x + shift; };
#pragma omp parallel for
    for (int i = 0; i < 100; i++) energies[i] = shifted(damp(bodies[i].energy()));
    bodies[0].print();
    std::printf("%g %g\n", energies[3], ramp[4]);
}
"#;

/// A file, a text in it, its replacement, and what the build then says, or nothing if it goes on.
type Case = (&'static str, &'static str, &'static str, &'static str);

fn check_edits(scratch: &Scratch, cases: &[Case]) {
    for &(file, old, new, message) in cases {
        let path = format!("out/{file}");
        let converted = scratch.read(&path);
        assert_has(&converted, old);
        scratch.write(&path, converted.replacen(old, new, 1));
        let done = finish(command("sh", &scratch.path("out")).arg("omp2gpu/scripts/check.sh"));
        assert_eq!(done.status == Some(0), message.is_empty(), "{old} -> {new}: {}", done.stderr);
        assert_has(&done.stderr, message);
        scratch.write(&path, converted);
    }
}

#[test]
fn only_edits_of_what_kernels_were_made_from_stop_a_build() {
    let scratch = Scratch::with(&[("s/main.c", MAIN), ("s/model.h", MODEL), ("s/force.c", FORCE)]);
    scratch.ok("convert s --to opencl -o out --strict");
    scratch.write("out/mine.h", "#undef FACTOR\n#define FACTOR 3\n");
    scratch.write("out/timer.h", "#define TICKS 3\n");
    check_edits(
        &scratch,
        &[
            ("main.c", "+ offset", "- offset", "this loop was edited"),
            ("main.c", "omp for", "omp for nowait", "this loop"),
            ("main.c", "private(t)", "firstprivate(t)", "this loop"),
            ("main.c", "0.75", "0.5", "weights"),
            ("main.c", "float t", "double t", "declaration of t"),
            ("main.c", "int unused", "unsigned int unused", "offset"),
            ("main.c", "real *a", "float *a", "declaration of a"),
            ("main.c", "[WIDTH]", "[5]", "grid"),
            ("main.c", "    float t;", "    float t;\n    double weights[] = {1, 2};", "weights"),
            ("main.c", "#define STEPS", "#undef FACTOR\n#define FACTOR 3\n#define STEPS", "FACTOR"),
            ("main.c", "#include \"model.h\"", "#define ROUGH\n#include \"model.h\"", "ROUGH"),
            ("main.c", "\"model.h\"", "\"other.h\"", "this code"),
            ("main.c", "#define STEPS", "#include \"mine.h\"\n#define STEPS", "FACTOR"),
            ("model.h", "FACTOR 2", "FACTOR 2+1", "FACTOR"),
            ("model.h", "WIDTH 4", "WIDTH 8", "WIDTH"),
            ("model.h", "#ifdef ROUGH", "#ifndef ROUGH", "TWICE"),
            ("model.h", "double real", "float real", "real"),
            ("model.h", "charge, mass", "mass, charge", "cell"),
            ("model.h", "FIRST, SECOND", "SECOND, FIRST", "SECOND"),
            ("force.c", "0.5", "0.6", "STIFFNESS"),
            ("force.c", "* x;", "* x * x;", "spring"),
            (
                "force.c",
                "real force(int i) { return spring(i); }",
                "#if 0\nreal force(int i) { return spring(i); }\n#endif",
                "force",
            ),
            ("main.c", "/* by parity */", "// even or odd\n\n", ""),
            ("main.c", "N 100", "N (1 << 10)", ""),
            ("main.c", "STEPS 3", "STEPS 4", ""),
            ("main.c", "int lines;", "long lines, words;", ""),
            ("main.c", "printf(\"%d\\n\", n);", "puts(\"}\");", ""),
            ("main.c", "int unused, offset = 5", "int k, unused = 1, offset = 6", ""),
            ("main.c", "gain = 1.5", "gain = 2.5", ""),
            (
                "main.c",
                "    for (int i = 0; i < STEPS; i++) greet(i);",
                "    double start = 0;",
                "",
            ),
            (
                "main.c",
                "    sum = a[7];",
                "    for (int i = 0; i < N; i++) { double t = a[i]; sum += t; }",
                "",
            ),
            ("main.c", "omp2gpu_host_reads(&a[7], 1);", "", ""),
            ("main.c", "#define STEPS", "#include \"timer.h\"\n#define STEPS", ""),
            ("model.h", "\"model\"", "\"other\"", ""),
            ("force.c", "return 1;", "return force(2) > 1;", ""),
        ],
    );
}

#[test]
fn classes_templates_and_lambdas_count_too() {
    let scratch = Scratch::with(&[("a.cpp", CLASSES)]);
    scratch.ok("convert a.cpp --to opencl -o out --strict");
    check_edits(
        &scratch,
        &[
            ("a.cpp", "mass = 1, speed = 2", "speed = 2, mass = 1", "Body"),
            ("a.cpp", "public:", "    int id;\npublic:", "Body"),
            ("a.cpp", "void print", "virtual void print", "Body"),
            ("a.cpp", "WIDTH = 4", "WIDTH = 6", "WIDTH"),
            ("a.cpp", "scale = 0.5", "scale = 1", "out of date"),
            ("a.cpp", "* speed * speed", "* speed", "energy"),
            ("a.cpp", "template <", "static float damp(float x) { return x; }\ntemplate <", "damp"),
            ("a.cpp", "float *ramp = new float", "int *ramp = new int", "ramp"),
            ("a.cpp", "vector<double>", "vector<float>", "energies"),
            ("a.cpp", "double shift", "float shift", "shift"),
            ("a.cpp", "x + shift", "x - shift", "out of date"),
            ("a.cpp", "%g\\n\", mass", "%g\\n\", speed", ""),
            ("a.cpp", "public:", "public:\n    void stop() { speed = 0; }", ""),
            ("a.cpp", "bodies(100)", "bodies(200)", ""),
            ("a.cpp", "shift = 3", "shift = 4", ""),
        ],
    );
}

#[test]
fn the_makefile_stops_at_an_edited_loop_also_in_place() {
    for (options, folder) in [("-o out", "out"), ("--in-place", "s")] {
        let scratch = Scratch::with(&[("s/a b.c", &SQUARES.replace('\n', "\r\n"))]);
        scratch.ok(&format!("convert s --to opencl {options}"));
        let path = format!("{folder}/a b.c");
        scratch
            .write(&path, scratch.read(&path).replace("    return", "    puts(\"done\");return"));
        scratch.make(folder, &[]);
        assert_has(&scratch.run(folder, &["./a b"]), "done");
        scratch.write(&path, scratch.read(&path).replace("2.0", "3.0"));
        let done = finish(&mut make(&scratch.path(folder)));
        assert_eq!(done.status, Some(2));
        assert_has(&done.stderr, "a b.c:11: error: this loop was edited");
    }
}
