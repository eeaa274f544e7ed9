//! A converted file, linked with code that omp2gpu never saw.

use crate::scratch::{Scratch, assert_has};

/// It keeps a pointer, shares a global, calls out, and is called back.
const LIBRARY: &str = r#"#define N 5000
long table[N];
static long *kept;
void progress(int step);

void scale(long *v)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        v[i] = 2 * v[i] + table[i]++;
}

long peek(int at) { return kept[at]; }

void run(long *v, int steps)
{
    kept = v;
    for (int step = 0; step < steps; step++) {
        scale(v);
        if (step % 10 == 4)
            progress(step);
    }
}
"#;

const USER: &str = r#"#include <stdio.h>
#include <stdlib.h>
extern long table[];
void scale(long *), run(long *, int);
long peek(int);
static long *mine;

void progress(int step)
{
    printf("%ld %ld %ld\n", mine[7], peek(9), table[3]);
    mine[7] = table[9] = step;
    scale(mine);
    printf("%ld\n", mine[7]++);
}

int main(void)
{
    long on_stack[5000] = {1, 2, 3};
    mine = calloc(5000, sizeof *mine);
    scale(on_stack);
    on_stack[1] = table[2] = 40;
    scale(on_stack);
    run(mine, 20);
    printf("%ld %ld %ld %ld\n", on_stack[1], on_stack[2], mine[7], mine[9]);
    return 0;
}
"#;

#[test]
fn unseen_code_finds_all_data_current_and_may_change_it() {
    let scratch = Scratch::with(&[("library.c", LIBRARY), ("user.c", USER)]);
    scratch.run("", &["cc", "-fopenmp", "user.c", "library.c", "-o", "original"]);
    scratch.ok("convert library.c --to opencl -o out --strict");
    let log = scratch.make("out", &[]);
    let flags = log.lines().find_map(|line| line.strip_prefix("Link your program with: ")).unwrap();
    scratch.run("", &["sh", "-c", &format!("cc user.c -o converted {flags}")]);
    let printed = scratch.run("", &["env", "OMP2GPU_STATS=stats.json", "./converted"]);
    assert_eq!(printed, scratch.run("", &["./original"]));

    let stats: serde_json::Value = serde_json::from_str(&scratch.read("stats.json")).unwrap();
    assert_eq!((&stats["launches"], &stats["host_fallbacks"]), (&24.into(), &0.into()));
    // Two arrays come back for each of the 7 times that unseen code runs, not for each launch.
    // One copy may carry both, with the padding between them.
    assert!(stats["to_host_bytes"].as_u64().unwrap() <= 7 * (2 * 5000 * 8 + 512), "{stats}");
}

/// It watches an array from a thread, opens a stream on one, and shortens one.
const SHARED_LIBRARY: &str = r#"#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
static sem_t *turns;

static void *watch(void *field)
{
    sem_wait(&turns[0]);
    printf("%.1f\n", ((double *)field)[3]);
    sem_post(&turns[1]);
    return NULL;
}

void start(double *field, sem_t *both)
{
    pthread_t thread;
    turns = both;
    pthread_create(&thread, NULL, watch, field);
}

FILE *open_on(double *field) { return fmemopen(field, 64, "r"); }
double *shrink(double *old) { return realloc(old, 1000 * sizeof *old); }
"#;

const CALLER: &str = r#"#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
void start(double *, sem_t *);
FILE *open_on(double *);
double *shrink(double *);

static void fill(double *v, const int *places, double first)
{
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        v[places[i]] = first + i;
}

int main(void)
{
    static sem_t turns[2];
    static int places[1000];
    double *field = calloc(4000, sizeof *field), head[4];
    for (int i = 0; i < 1000; i++)
        places[i] = i;
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);
    start(field, turns);
    FILE *stream = open_on(field);
    fill(field, places, 1);
    sem_post(&turns[0]);
    sem_wait(&turns[1]);
    fill(field, places, 2);
    printf("%.1f\n", fread(head, sizeof *head, 4, stream) == 4 ? head[3] : 0);

    /* The library's own block takes the place of the array's end. */
    field = shrink(field);
    FILE *log = tmpfile();
    fill(field, places, 3);
    fprintf(log, "1234");
    printf("%.1f\n", field[5]);
    printf("%ld\n", ftell(log));
    return 0;
}
"#;

#[test]
fn a_shared_library_may_keep_watch_and_move_an_array() {
    let scratch = Scratch::with(&[("shared.c", SHARED_LIBRARY), ("caller.c", CALLER)]);
    scratch.run("", &["cc", "-shared", "-fPIC", "shared.c", "-o", "libshared.so"]);
    let run = |command: &str| {
        let folders = "export LIBRARY_PATH=$PWD LD_LIBRARY_PATH=$PWD";
        scratch.run("", &["sh", "-c", &format!("{folders}; {command}")])
    };
    let expected = run("cc -fopenmp caller.c -lshared -o original && ./original");
    scratch.ok("convert caller.c --to opencl -o out --strict -lshared");
    run("make -C out -f omp2gpu.mk CFLAGS=-O0");
    assert_eq!(run("OMP2GPU_OFFLOAD=always OMP2GPU_STATS=stats.json out/caller"), expected);

    // The runtime has forgotten the block that the library moved, and so leaves the last loop alone.
    let stats: serde_json::Value = serde_json::from_str(&scratch.read("stats.json")).unwrap();
    assert_eq!((&stats["launches"], &stats["host_fallbacks"]), (&2.into(), &1.into()));
}

const MODELLED: &str = r#"void log_step(double *, long);
void daxpy_(int *, double *, double *, int *, double *, int *);
static double x[5000], y[5000];
int main(void)
{
    int n = 5000, one = 1;
    double a = 2;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        x[i] = y[i] = i;
    log_step(x, 80);
    daxpy_(&n, &a, x, &one, y, &one);
}
"#;

#[test]
fn a_model_says_what_an_outside_function_uses() {
    let model = "[[function]]\nnames = 'log_step'\nreads = [{ at = 0, bytes = [1] }]\n";
    let scratch =
        Scratch::with(&[("a.c", MODELLED), ("log.toml", model), ("bad.toml", "raeds = 1")]);
    scratch.ok("convert a.c --to opencl -o plain");
    assert_has(&scratch.read("plain/a.c"), "omp2gpu_call_unseen();");

    scratch.ok("convert a.c --to opencl -o out --model log.toml");
    let converted = scratch.read("out/a.c");
    assert!(!converted.contains("unseen"), "{converted}");
    for call in ["host_reads(x, 10)", "host_reads_object(x)", "host_writes_object(y)"] {
        assert_has(&converted, call);
    }
    assert_has(&scratch.expect(2, "check a.c --model bad.toml").stderr, "bad.toml");
}
