//! A converted file, linked with code that omp2gpu never saw.

use crate::scratch::Scratch;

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
