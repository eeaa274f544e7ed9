//! Writes random loop nests. Each outer iteration keeps to a slab of its own, so the pragma is right
//! whatever the inner loops do.
//!
//! In a pattern, `$W` is a place in a slab, `$R` one in any array, `$V` the innermost counter, and
//! `$S` more statements. `$J` is the counter that a loop declares.

use crate::support::Random;

const NESTS: usize = 24;
const COUNTERS: [&str; 3] = ["j", "k", "l"];

const PRELUDE: &str = "#include <stdio.h>
#include <stdlib.h>
enum { ROWS = 2, SLAB = 2048 };
static unsigned *a, *b, *c, total;
static void mix(unsigned *to, unsigned value) { *to = *to * 3 + value; }
static void show(int nest)
{
    unsigned digest = total;
    for (int at = 0; at < ROWS * SLAB; at++) {
        digest = digest * 31 + a[at] * 7 + b[at];
        a[at] = at * 5 + 1, b[at] = at ^ 77, c[at] = at * at;
    }
    printf(\"nest %d: %u\\n\", nest, digest);
}
";

const NEST: &str = "static void nest$N(unsigned *a, unsigned *b, const unsigned *c, int n, int m)
{
#pragma omp parallel for reduction(+ : total)
for (int i = 0; i < ROWS; i++) {
unsigned s = i, t[2] = {1, 2};
const int base = i * SLAB + SLAB / 2;
$BODY}
}
";

const MAIN: &str = "int main(int count, char **words)
{
a = calloc(ROWS * SLAB, 4), b = calloc(ROWS * SLAB, 4), c = calloc(ROWS * SLAB, 4);
show(-1);
$CALLS}
";

const LOOPS: &[&str] = &[
    "for (int $J = 0; $J < n; $J++) {$S}",
    "for (int $J = 0; $J < n; $J++) {$S}",
    "for (int $J = 0; $J < m; $J++) {$S}",
    "for (int $J = 1; $J <= 13; $J++) {$S}",
    "for (int $J = n - 1; $J >= 0; $J--) {$S}",
    "for (int $J = 0; $J < n; $J += 2) {$S}",
    "for (int $J = $V; $J < m; $J++) {$S}",
    "for (int $J = 0; $J <= $V; $J++) {$S}",
    "for (int $J = 0; $J < 2; $J++) {$S}",
];

const STATEMENTS: &[&str] = &[
    "$W = $R + 1;",
    "$W = $R * 3 + s;",
    "$W += $R;",
    "$W ^= c[base + $V];",
    "$W = $V + 9;",
    "mix(&$W, $R);",
    "if ($R % 3) $W++;",
    "if ($V > 1) $W += 2; else $W -= $R;",
    "total += $R;",
    "s = $R;",
    "s += $R;",
    "mix(&s, $V);",
    "{ unsigned own = $R; $W += own * own; }",
    "{ unsigned *p = &$W; p[0] += p[1]; }",
    "t[0] = $R; t[1] = $V; $W += t[0] * t[1];",
    "t[$V & 1] += $R; $W = t[0];",
];

/// What a counter is multiplied by, for each depth: mostly what makes rows and planes.
const STRIDES: [&[&str]; 3] = [
    &["n", "n", "n", "m", "-n", "16", "1", "1", "2", "0"],
    &["1", "1", "1", "1", "-1", "2", "n", "0"],
    &["0", "0", "1", "n"],
];
const SHIFTS: &[&str] = &["0", "0", "0", "0", "0", "0", "1", "-1", "n", "-m", "300"];

pub fn program(seed: u64) -> String {
    let mut generator = Generator { random: Random::new(seed), strides: [""; 3] };
    let (mut text, mut calls) = (PRELUDE.to_owned(), String::new());
    for nest in 0..NESTS {
        generator.strides = STRIDES.map(|choices| generator.random.pick(choices));
        text += &NEST.replace("$N", &nest.to_string()).replace("$BODY", &generator.block(0));
        let second = generator.random.pick(&["b", "b", "b", "a", "a + 1"]);
        let sizes = generator.random.pick(&["5, 5", "6, 4", "4, 6", "1, 3", "14, 13"]);
        calls += &format!("nest{nest}(a, {second}, c, count - 1 + {sizes});\nshow({nest});\n");
    }
    text + &MAIN.replace("$CALLS", &calls)
}

struct Generator {
    random: Random,
    /// Most subscripts of a nest share these, as in real code.
    strides: [&'static str; 3],
}

impl Generator {
    fn block(&mut self, depth: usize) -> String {
        let loops = usize::from(
            self.random.below(depth * depth + 1) == 0 || depth == 1 && self.random.below(2) == 0,
        );
        let loops =
            if depth == COUNTERS.len() { 0 } else { loops * (1 + self.random.below(4) / 3) };
        let plain = if loops == 0 { 1 + self.random.below(2) } else { self.random.below(4) / 2 };
        let mut parts: Vec<String> = (0..plain).map(|_| self.fill(STATEMENTS, depth)).collect();
        for _ in 0..loops {
            let at = self.random.below(parts.len() + 1);
            parts.insert(at, self.fill(LOOPS, depth));
        }
        parts.join("\n") + "\n"
    }

    fn fill(&mut self, patterns: &[&'static str], depth: usize) -> String {
        let innermost = depth.checked_sub(1).map_or("i", |at| COUNTERS[at]);
        let mut text = self.random.pick(patterns).replace("$V", innermost);
        for (hole, arrays) in [("$W", &["a", "a", "b"][..]), ("$R", &["a", "b", "c", "c"])] {
            while text.contains(hole) {
                let array = self.random.pick(arrays);
                text = text.replacen(hole, &format!("{array}[{}]", self.subscript(depth)), 1);
            }
        }
        match COUNTERS.get(depth).filter(|_| text.contains("$S")) {
            Some(counter) => {
                text.replace("$J", counter).replace("$S", &format!("\n{}", self.block(depth + 1)))
            }
            None => text,
        }
    }

    fn subscript(&mut self, depth: usize) -> String {
        let mut text = format!("base + {}", self.random.pick(SHIFTS));
        for (at, counter) in COUNTERS.iter().enumerate().take(depth) {
            let is_usual = self.random.below(8) > 0;
            let stride = if is_usual { self.strides[at] } else { self.random.pick(STRIDES[at]) };
            text += &format!(" + {counter} * {stride}");
        }
        text
    }
}
