//! Writes a random C program from statement patterns.
//!
//! In a pattern, `$A` and `$B` are vectors, `$P` and `$Q` assignable pointers, `$I` and `$J`
//! subscripts with `$I <= $J`, `$R` a row, `$L` a new label, `$F` an earlier function, and each
//! `$S` more statements. Every function has the parameters `a` and `b`.

use crate::support::Random;

const FUNCTIONS: usize = 4;
const VECTORS: &[&str] = &[
    "a",
    "a",
    "b",
    "p",
    "first",
    "second",
    "local",
    "shared",
    "box.front",
    "boxed->back",
    "rows[1]",
    "rows[boxed->count % 3]",
    "chain->next->data",
];
const POINTERS: &[&str] = &["a", "b", "p", "shared", "box.front", "boxed->back", "rows[1]"];

const KERNELS: &[&str] = &[
    "blend($A, $B, 0, N);",
    "blend($A, $B, $I, $J);",
    "reset($A, 0, N, digest);",
    "reset($A, $I, $J, digest);",
    "note(stir($A));",
    "stir($A); memcpy($B, $A, $A == $B ? 0 : N * sizeof(word)); note($B[$I]); stir($B);",
    "{ word *v = $A; stir(v); note(v[$I]); memset(v + $I, $R, ($J - $I) * sizeof *v); note(v[$I]); stir(v); }",
    "{ word *v = $A, sum = 0, most = 0; stir(v); for (int i = 0; i < $J; i++) { sum += v[i]; if (v[i] > most) most = v[i]; } note(sum + most); stir(v); }",
    "{ struct errand job = {$A, $I}; pthread_t other; stir(job.data); pthread_create(&other, NULL, run_errand, &job); reset(apart, 0, N, digest); pthread_join(other, NULL); note(apart[$J]); stir(job.data); }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; stir(v); v[$I] += t; w[t] = v[$J] ^ w[$I]; if (coin(3)) note(w[t]); blend(w, v, 0, N); }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; int k; stir(v); for (k = 1; k < 4; k++) v[k] += w[k - 1]; if (coin(2)) note(k); stir(w); }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; int n = $R / 8; stir(w); for (int k = 0; k < n; k++) v[w[k] % N] += k; stir(v); }",
    "for (int t = 0; t < 3; t++) { word *v = $A; int n = $R / 8; stir(v); for (int k = 0; k < n; k++) apart[t + k] = v[v[k] % N]; } note(apart[2]);",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; stir(v); stir(w); for (int r = 1; r < SIDE; r++) for (int c = 0; c < SIDE; c++) { word old = w[c]; w[c] = 3 * old + AT(v, r, c); AT(v, r, c) += AT(v, r - 1, c) ^ (t ? 1 : old); } }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; stir(v); stir(w); for (int r = 0; r < SIDE; r++) for (int c = 0; c <= r; c++) { AT(v, r, c) += c; w[c] = 3 * w[c] + AT(v, r, c); w[SIDE + r] += AT(v, r, c); } }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; stir(v); stir(w); for (int r = 0; r < SIDE; r++) for (int c = 0; c < SIDE; c++) AT(v, w[r] % SIDE, c) += r; }",
    "for (int t = 0; t < 3; t++) { word *v = $A, best = 0; int first = -1, at = -1; stir(v); for (int i = $I; i < N; i++) if (v[i] % 61 == 0) { first = i; break; } for (int i = 0; i < N; i++) if (v[i] % 9 > best) { best = v[i] % 9; at = i; } note(first + 7 * at); }",
    "for (int t = 0; t < 3; t++) { word *v = $A; stir(v); for (int i = 0; i < N; i++) if (v[i] == 1234567) { printf(\"%d\\n\", i); exit(0); } }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; stir(v); for (int i = 0; i < N; i++) w[v[i] % 8] += i; for (int i = 0; i < $J; i++) w[$I] ^= v[i]; note(w[t]); }",
    "for (int t = 0; t < 3; t++) { word *v = $A, *w = $B; int n = SIDE + coin(1); stir(v); if (v != w) for (int r = 0; r < $R; r++) memcpy(w + r * n, v + r * n, n * sizeof(word)); stir(w); }",
    "{ word *v = $A; for (int t = 0; t < 2; t++) LATE(v, $I); }",
    "{ word *v = $A; note(({ word seen = v[$I]; seen + stir(v); }) + 1); note(v[$J]); }",
    "$P[$I] = stir($B);",
    "{ word *v = $A; v[$I] = stir(v); note(v[$J]); }",
    "{ word *v = $A; note(stir(v) % 2 ? v[$I] : v[$J]); }",
    "{ word *v = $A; word sum = stir(v), seen = v[$I]; note(sum + seen); }",
    "if (stir($A) % 3 && $B[$I] % 2) note(1);",
    "for (int k = 0; k < 3 && $A[$I] % 5; k++, $B[$J]++) stir($A);",
    "{ int k = 0; do stir($A); while (++k < 3 && $A[$J] % 3); }",
    "{ word *v = $A;\n#pragma omp parallel\n{ shared_step(v);\n#pragma omp single\nnote(v[$I]++);\nshared_step(v); } }",
];

const HOST: &[&str] = &[
    "note($A[$I]);",
    "$A[$I] = digest;",
    "$A[$I] += $B[$J];",
    "note($A[$B[$I] % N]);",
    "look($A);",
    "fill($A, $J, digest);",
    "hooks[turn % 2]($A);",
    "note(descend($A, N));",
    "note(either($A, $B)[$I]++);",
    "for (int i = $I; i < $J; i++) note($A[i]);",
    "for (int i = $I; i < $J; i++) $A[i] = i + digest;",
    "for (int i = $J; i > $I; i--) $A[i] = $B[i - 1];",
    "for (int i = 0; i < N; i += 3) $A[i] = 2;",
    "for (int i = 0; i < N; i++) { if ($B[i] % 97 == 0) break; $A[i] = i; }",
    "for (int i = 0; i < N; i++) if (i % 7 == 1) $A[i] = 4;",
    "for (int i = 0; i < $J; i++) put($A, i, get($B, N - 1 - i));",
    "for (int i = 0; i < N; i++) $A[i] = rows[i % 3][N - 1 - i];",
    "for (int r = 0; r < SIDE; r++) AT($A, r, $R) = r;",
    "for (int r = 1; r < $R; r++) for (int c = 2; c < $R; c++) AT($A, r, c) = c;",
    "for (int r = 0; r < SIDE; r++) for (int c = 0; c < r; c++) AT($A, r, c) = r;",
    "for (int r = 0; r < 3; r++) for (int i = 0; i < boxed->count; i++) note(rows[r][i]);",
    "for (struct link *at = chain; at; at = at->next) note(at->data[$I]++);",
    "{ int n = SIDE, m = $R; word (*g)[n] = (word (*)[n])$A; for (int r = m; r < n; r++) for (int c = 0; c < m; c++) g[r][c] = r; }",
    "{ int n = SIDE, m = $R; for (int r = m; r < n; r++) for (int c = r; c >= m; c--) $A[r * n + c] += $B[c * n + r]; }",
    "{ int n = -SIDE; word *end = $A + N - 1; for (int r = 0; r < $R; r++) for (int c = 0; c <= r; c++) note(end[r * n - c]++); }",
    "{ int m = $R / 3 - 2; for (int k = 0; k < m; k++) for (int r = 0; r < m; r++) for (int c = 1; c < 7; c++) $A[k * 64 + r * 8 + c] = 1; }",
    "{ int m = $R - 12; word *v = $A; for (int r = 0; r < m; r++) for (int c = 0; c < m; c++) v[r * m + c] = 6; }",
    "{ int nx = 8, ny = 9 - $R % 2, m = $R / 3; word *v = $A; for (int k = 1; k < m; k++) for (int r = 1; r < m; r++) for (int c = 2; c < 7; c++) v[(k * ny + r) * nx + c] = k; }",
    "{ int nx = 8, ny = -8, m = $R / 3; word *v = $A + N - 64; for (int k = 0; k < m; k++) for (int r = 0; r < m; r++) note(v[(k * ny + r) * nx + 3]++); }",
    "{ struct pair *v = (struct pair *)$A; for (unsigned i = $I / 2; i < $J / 2; i++) v[i].right = v[i].left; }",
    "{ word *v = $A; int at = $I; note(v[at]); at = $J; note(v[at]); v = $B; v[at]++; }",
    "for (word *at = $A + $J, *stop = $A + $I; at > stop;) *--at = 9;",
    "{ char text[32]; void *v; sprintf(text, \"%p\", (void *)$A); sscanf(text, \"%p\", &v); note(((word *)v)[$I]++); }",
    "{ union { word *p; unsigned h[2]; } x = {$A}, y; y.h[0] = x.h[0]; y.h[1] = x.h[1]; note(y.p[$J]++); }",
    "{ int low = atoi(\"-$J\"); word *v = $A + low; note(v[$B[$I] % N - low]); }",
    "{ int at = $R, by = $R % 5; word *v = $A; for (int k = 0; k < 99; k++) { v[at] = k; at += by; } }",
    "{ int at = N - 1; word *v = $A; for (int k = 0; k < $R; k++) { at -= SIDE; if (k % 3 == 1) continue; note(v[at]); } }",
    "for (int k = 0; k < $R; k++) note($A[$B[k] % N]++);",
    "for (int r = 0; r < 3; r++) memcpy(either($A, $B) + r, apart, $R * sizeof(word));",
    "note(memchr(either($A, $B), 7, $J) != NULL);",
    "{ word **slot = &boxed->back; *slot = $P; }",
    "note(((struct head *)boxed)->front[$I]++);",
    "note(((struct tail *)&box.back)->last[$I]++);",
    "BUMP($A, $J);",
    "TWICE($A);",
    "memmove($A + $I, $B, ($J - $I) * sizeof(word));",
    "memset($A, 1, $J * sizeof(word));",
    "note(memcmp($A, $B, $J * sizeof(word)) > 0);",
    "qsort($A + $I, $J - $I, sizeof(word), ascending);",
    "rewind(spool); fwrite($A, sizeof(word), $I, spool); rewind(spool); note(fread($B, sizeof(word), $J, spool));",
    "{ word *v = $A;\n#pragma omp parallel for ordered\nfor (int i = 0; i < $R; i++) {\n#pragma omp ordered\nv[i] += rand() % 9; } }",
    "{ word *kept = $P; $P = $Q; $Q = kept; }",
    "for (int k = 0; k < 3; k++) { word *kept = $P; $P = $Q; $Q = kept; $P[k] = $Q[$I]; }",
    "p = either(a, shared);",
    "boxed->count = $J;",
];

const CONTROL: &[&str] = &[
    "if (coin(2)) { $S }",
    "if ($A[$I] % 2) { $S } else { $S }",
    "for (int t = 0; t < 3; t++) { $S if (coin(4)) break; $S }",
    "for (int t = 0; t < 2; t++) { $S if (coin(2)) continue; $S }",
    "switch ($A[$I] % 3) { case 0: ; $S case 1: ; $S break; default: ; $S }",
    "if (coin(2)) goto $L; $S $L: ;",
    "$L: ; $S if (coin(3)) goto $L;",
    "if (coin(9)) return;",
    "$F(p, $P);",
    "{ word *fresh = malloc(N * sizeof(word)); fill(fresh, N, turn); blend(fresh, $A, 0, N); \
     fresh = realloc(fresh, 2 * N * sizeof(word)); blend($B, fresh, $I, $J); free(fresh); }",
];

/// No assignable pointer ever holds `local`, which dies with its frame.
const FUNCTION: &str = "static void step$N(word *a, word *b)
{
    word local[N], *p = b;
    fill(local, N, turn);
    $BODY
    look(local);
}
";

const MAIN: &str = "int main(void)
{
    word own[N], *arena = malloc(4 * N * sizeof(word)), *heap = malloc(N * sizeof(word));
    word *all[] = {first, second, own, heap, arena, arena + N, arena + 2 * N, arena + 3 * N};
    for (int k = 0; k < 8; k++)
        fill(all[k], N, k + 1);
    spool = tmpfile();
    for (int round = 0; round < 6; round++) {
        shared = all[round];
        box = (struct box){N / 2, heap, arena + N};
        rows[0] = arena, rows[1] = second, rows[2] = arena + 3 * N;
        chain[0] = (struct link){own, chain + 1};
        chain[1] = (struct link){arena + 2 * N, NULL};
        note(stir(shared));
        $CALLS
        printf(\"round %d: %lu\\n\", round, digest);
    }
    for (int k = 0; k < 8; k++)
        look(all[k]);
    printf(\"%lu\\n\", digest);
    return 0;
}
";

pub fn program(seed: u64) -> String {
    let mut generator = Generator { random: Random::new(seed), labels: 0, function: 0 };
    let mut text = include_str!("prelude.c").to_owned();
    let mut calls = String::new();
    for function in 0..FUNCTIONS {
        generator.function = function;
        let body = generator.statements(12, 0);
        text += &FUNCTION.replace("$N", &function.to_string()).replace("$BODY", &body);
        let [a, b] = [(); 2].map(|()| generator.random.pick(&["own", "heap", "arena", "first"]));
        calls += &format!("step{function}({a}, {b});\n");
    }
    text + &MAIN.replace("$CALLS", &calls)
}

struct Generator {
    random: Random,
    labels: usize,
    function: usize,
}

impl Generator {
    fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let patterns = match self.random.below(if depth < 2 { 10 } else { 8 }) {
            0..3 => KERNELS,
            3..8 => HOST,
            _ => CONTROL,
        };
        let pattern = self.random.pick(patterns);
        if pattern.contains("$F") && self.function == 0 {
            return self.statement(depth);
        }
        self.labels += 1;
        let (i, j) = (self.random.below(576), self.random.below(576));
        let values = [
            ("$A", self.random.pick(VECTORS).to_owned()),
            ("$B", self.random.pick(VECTORS).to_owned()),
            ("$P", self.random.pick(POINTERS).to_owned()),
            ("$Q", self.random.pick(POINTERS).to_owned()),
            ("$I", i.min(j).to_string()),
            ("$J", i.max(j).to_string()),
            ("$R", self.random.below(24).to_string()),
            ("$L", format!("label{}", self.labels)),
            ("$F", format!("step{}", self.random.below(self.function.max(1)))),
        ];
        let mut text =
            values.iter().fold(pattern.to_owned(), |text, (hole, value)| text.replace(hole, value));
        while text.contains("$S") {
            let count = 1 + self.random.below(3);
            text = text.replacen("$S", &format!("\n{}", self.statements(count, depth + 1)), 1);
        }
        text
    }
}
