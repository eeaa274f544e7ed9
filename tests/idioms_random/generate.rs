//! Writes programs from a way to share out a loop, and a few statements for its body.
//!
//! Each statement changes or uses the iteration's value `v`. In a pattern, `$B` is the body, `$K` a
//! small number, `$F` a test of a flag, `$S` a schedule and `$R` the program's recursive function.

use crate::support::Random;

pub const PROGRAMS: usize = 16;
/// Each program runs with its flags unset, and then set.
pub const ROUNDS: usize = 2;

const FRAMES: &[&str] = &[
    "#pragma omp parallel for\nfor (int i = 0; i < N; i++) $B",
    "#pragma omp parallel for schedule(dynamic)\nfor (int i = N - 1; i >= 0; i--) $B",
    "#pragma omp parallel\n{\n#pragma omp for\nfor (int i = 0; i < N; i++) $B\n}",
    "#pragma omp parallel\n{\nint me = omp_get_thread_num(), all = omp_get_num_threads();\n\
     for (int i = me; i < N; i += all) $B\n}",
    "#pragma omp parallel\n{\nint i = omp_get_thread_num();\n\
     while (i < N) { $B i += omp_get_num_threads(); }\n}",
    "#pragma omp parallel for collapse(2) schedule(static, $K)\nfor (int a = 0; a < 1; a++)\n\
     for (int i = 0; i < N; i++) { $B out[i] += omp_get_thread_num(); }",
    "#pragma omp parallel\n#pragma omp single\n#pragma omp taskloop\nfor (int i = 0; i < N; i++) $B",
    "#pragma omp parallel\n#pragma omp single\nfor (int i = 0; i < N; i++) {\n#pragma omp task\n$B\n}",
];
const ORDERED_FRAME: &str = "#pragma omp parallel for ordered\nfor (int i = 0; i < N; i++) $B";
const ORDERED: &[&str] = &[
    "chain = 3 * chain + v;",
    "if (v % 1000 > chain % 1000) chain = v + i;",
    "{ chain += v; v ^= chain; }",
    "chain = 3 * chain + out[i];",
];

/// Each thread keeps a sum, a list and the positions of a counting sort.
const RUNNING_FRAME: &str = "#pragma omp parallel\n{\n\
    long so_far = $K, kept[N];\nint count = 0, next[4] = {0, $K, 2 * N, 3 * N}, placed[4 * N] = {0};\n\
    #pragma omp for schedule($S)\nfor (int i = 0; i < N; i++) $B\n\
    while (count--) so_far = 3 * so_far % 1001 + kept[count] % 99;\n\
    for (int k = 0; k < 4 * N; k++) so_far += placed[k] * k + next[k % 4];\n\
    #pragma omp atomic\nchain += so_far * (omp_get_thread_num() + 1);\n}";
const RUNNING: &[&str] = &[
    "so_far += i % $K; v += so_far;",
    "v ^= so_far; if (v % 3) so_far--;",
    "for (int k = 0; k < i % 3; k++) v += so_far++;",
    "if (out[i] % $K) kept[count++] = v;",
    "if (i % $K == 1) continue; kept[count] = v; count++;",
    "placed[next[out[i] % 4]++] = i;",
    "v += next[i % 2]++; v += next[3];",
    "so_far += so_far % 3; v += so_far;",
];

/// The team is fixed, so that the device must keep to it wherever the result shows its size.
const FIXED_FRAME: &str = "unsigned long sum = $K, most = 1, rows[5 * N] = {0};\n\
    #pragma omp parallel for num_threads(3) reduction(+ : sum) reduction(max : most)\n\
    for (int i = 0; i < N; i++) $B\nchain = sum + 3 * most;\n\
    for (int k = 0; k < 5 * N; k++) chain = 3 * chain + rows[k];";
const FIXED: &[&str] = &[
    "sum = v % $K ? sum + v : sum; v % 3 && sum++;",
    "sum = v % $K ? sum + v : v;",
    "{ unsigned long t = sum; for (int k = 0; k < i % $K; k++) { if (v % 3 == k) continue; t -= v; } sum = t; }",
    "{ unsigned long t = sum; for (int k = 0; k < 2; k++) { if (v % $K == k) t = 0; t++; } sum = t; }",
    "{ unsigned long t = most > v ? most : v; most = t < 9ul * i ? 9ul * i : t; }",
    "{ unsigned long t = most > v ? most : v; most = t; v += t; }",
    "{ unsigned long *row = rows + i * 5; int used = 0; for (int k = 1; k < 5; k++) if (v % k) row[used++] = v; }",
    "for (int k = 0; k < (i == 7 ? $K : 2); k++) rows[i * 5 + k] = 3 * rows[i * 5 + k] + v;",
];

const STATEMENTS: &[&str] = &[
    "{ unsigned seed = v; v += rand_r(&seed); v ^= rand_r(&seed); v += seed; }",
    "{ unsigned short s[3] = {v, i, $K}; v += nrand48(s); v ^= jrand48(s); v += 999 * erand48(s); }",
    "v += strlen(words[v % 5]) + 5 * (strcmp(words[i % 5], words[$K % 5]) < 0);",
    "{ char s[16]; strcpy(s, words[v % 5]); strcat(s, words[i % 5]); v += 9 * strspn(s, \"ab\"); }",
    "{ const char *s = words[i % 5], *at = strchr(s, 'a' + v % 3); v += at ? at - s : 7; }",
    "if (isalpha(v % 128) || !isprint(i)) v += toupper(v % 128);",
    "v += isalnum(v % 128);",
    "{ char s[12]; v += snprintf(s, 1 + v % 12, \"%0$Kd%s%lx\", (int)v - 999, words[i % 5], v);\n\
     for (int k = 0; s[k]; k++) v = 3 * v + s[k]; }",
    "v += __builtin_popcountl(v) + __builtin_clz(v | 1) + __builtin_bswap32(v);",
    "{ item run[20]; int n = v % 21; for (int k = 0; k < n; k++) run[k] = (item){(v + k * k) % $K, k};\n\
     qsort(run, n, sizeof *run, by_key); for (int k = 0; k < n; k++) v = 3 * v + run[k].tag; }",
    "{ double complex z = v % 9 + $K * I; z *= conj(z) + i; v += (long)(creal(z) - 3 * cimag(z)); }",
    "{ long double x = v / ($K + i * 0.1L); x -= floorl(x); v += 1e18L * sqrtl(x); }",
    "cells[i].middle = v; cells[i].low += $K; v += cells[i].middle; cells[i].high ^= v;",
    "__sync_fetch_and_add(&sums[v % 4], v);",
    "__atomic_fetch_or(&masks[i % 4], 1u << v % 32, __ATOMIC_RELAXED);",
    "events += v % $K;",
    "raise_to(&peaks[i % 4], v % 10007);",
    "omp_set_lock(&locks[v % 4]); guarded[v % 4] += v; omp_unset_lock(&locks[v % 4]);",
    "#pragma omp critical(net)\nnet = add(net, (pair){v % 99, i});",
    "if (v % $K == 0) {\n#pragma omp critical(list)\nlist[listed++] = v;\n}",
    "if (v % $K == 1) { item found = {v % 99, i};\n\
     omp_set_lock(&locks[0]); finds[found_count++] = found; omp_unset_lock(&locks[0]); }",
    "if ($F) v += $K; else v += 5 + (clock() < 0);",
    "v = untimed(v, i);",
    "if ($F) v += 7 + (clock() < 0);",
    "if ($F) out[i] += 1 + (clock() < 0); else v += $K;",
    "v = timed(v);",
    "v += $R(v % 7, i);",
    "v += $R(i % 5, v);",
    "out[i] += v; v += depth_of(i == 40 && flag ? 2000 : i);",
];

const FLAG_TESTS: &[&str] =
    &["flag", "flag > 1", "!flag", "settings.level == 2", "flag && i % 2", "flag || i == 9"];

/// The ends of a recursive function of `n` and `v`, where `n` is positive.
const RECURSIONS: &[&str] = &[
    "return $R(n - 1, 3 * v + n);",
    "return v + $K * $R(n - 1, v + 1);",
    "unsigned long a = $R(n - 1, v); return a ^ $R(n - 2, a + n);",
    "return $R(n - 1, v + 1) + $R(n - 2, v + 2);",
    "return v % 2 ? $R(n - 1, $R(n - 2, v)) : n + $R(n - 1, v / 2);",
    "for (int k = 0; k < n % 3; k++) v = 5 * v + $R(n - 1, v + k); return v;",
    "if (n % 2 && $R(n - 2, v) % 3) v++; return v + $R(n - 1, v);",
];

pub fn source(seed: u64) -> String {
    let (mut random, mut calls) = (Random::new(seed), String::new());
    let mut text = include_str!("prelude.c").to_owned();
    for number in 0..PROGRAMS {
        text += &program(&mut random, number).replace("$R", &format!("descend{number}"));
        calls += &format!("reset(2 * round); program{number}(); report({number});\n");
    }
    let rounds = format!("for (int round = 0; round < {ROUNDS}; round++)");
    text + &format!("\nint main(void)\n{{\n{rounds} {{\n{calls}}}\n}}\n")
}

fn program(random: &mut Random, number: usize) -> String {
    let mut statements: Vec<_> =
        (0..=random.below(3)).map(|_| random.pick(STATEMENTS).to_owned()).collect();
    let frame = if random.below(6) == 0 {
        let at = random.below(statements.len() + 1);
        statements.insert(at, format!("#pragma omp ordered\n{}", random.pick(ORDERED)));
        ORDERED_FRAME
    } else if random.below(5) == 0 {
        statements.insert(0, random.pick(RUNNING).to_owned());
        RUNNING_FRAME
    } else if random.below(4) == 0 {
        statements.insert(0, random.pick(FIXED).to_owned());
        FIXED_FRAME
    } else {
        random.pick(FRAMES)
    };
    let body =
        format!("{{\nunsigned long v = out[i];\n{}\nout[i] += v;\n}}", statements.join("\n"));
    let text = format!(
        "\nstatic unsigned long $R(int n, unsigned long v)\n{{\nif (n <= 0) return v + 1;\n{}\n}}\n\
         \nstatic void program{number}(void)\n{{\n{}\n}}\n",
        random.pick(RECURSIONS),
        frame.replace("$B", &body)
    );
    text.replace("$K", &(2 + random.below(6)).to_string())
        .replace("$F", random.pick(FLAG_TESTS))
        .replace("$S", random.pick(&["static", "static, 3"]))
}
