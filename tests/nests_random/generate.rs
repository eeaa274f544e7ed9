//! Writes random loop nests. Each outer iteration keeps to a slab of its own, so the pragma is right
//! whatever the inner loops do.
//!
//! In a pattern, `$W` is a place in a slab, `$R` one in any array, `$V` the innermost counter, and
//! `$S` more statements. `$J` is the counter that a loop declares. The slabs are subscripted either
//! directly, or through tables of rows that may overlap.

use crate::support::Random;

const NESTS: usize = 24;
const COUNTERS: [&str; 3] = ["j", "k", "l"];

const PRELUDE: &str = "#include <stdio.h>
#include <stdlib.h>
enum { ROWS = 2, SLAB = $SLAB, SIDE = 80, MIDDLE = 30 };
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

const TABLES: &str = "static unsigned ***cut(unsigned *slabs, int pitch, int first)
{
    unsigned ***table = malloc(ROWS * sizeof *table);
    for (int i = 0; i < ROWS; i++) {
        table[i] = malloc(SIDE * sizeof **table);
        for (int row = 0; row < SIDE; row++)
            table[i][row] = slabs + i * SLAB + first + row * pitch;
    }
    return table;
}
static unsigned ***rows;
";

const NEST: &str = "static void nest$N(unsigned $Pa, unsigned $Pb, const unsigned *c, int n, int m)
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

/// The subscripts of a table at each depth, mostly those of a plain sweep.
const ROW_TERMS: [&[&str]; 4] =
    [&["0"], &["j", "0"], &["j", "j", "2 * j", "-j", "k", "0"], &["j", "k", "l"]];
const COLUMN_TERMS: [&[&str]; 4] =
    [&["0"], &["0", "j"], &["k", "k", "2 * k", "-k", "j", "0"], &["k", "l"]];
const TABLE_SHIFTS: &[&str] = &["0", "0", "0", "0", "0", "0", "0", "0", "1", "-1", "n"];
const SECOND_TABLES: &[&str] =
    &["cut(b, SIDE, 0)", "cut(b, 2, 0)", "rows", "rows", "cut(a, SIDE, SIDE)", "cut(a, SIDE, 1)"];

pub fn program(seed: u64, has_tables: bool) -> String {
    let mut generator = Generator { random: Random::new(seed), strides: [""; 3], terms: None };
    let (slab, stars, tables) =
        if has_tables { ("8192", "***", TABLES) } else { ("2048", "*", "") };
    let (mut text, mut calls) = (PRELUDE.replace("$SLAB", slab) + tables, String::new());
    for nest in 0..NESTS {
        generator.strides = STRIDES.map(|choices| generator.random.pick(choices));
        generator.terms = has_tables.then(|| {
            [ROW_TERMS, COLUMN_TERMS]
                .map(|terms| terms.map(|choices| generator.random.pick(choices)))
        });
        let head = NEST.replace("$N", &nest.to_string()).replace("$P", stars);
        text += &head.replace("$BODY", &generator.block(0));
        let (first, second) = if has_tables {
            let pitch = generator.random.pick(&["SIDE", "SIDE", "SIDE", "SIDE", "3", "0"]);
            calls += &format!("rows = cut(a, {pitch}, 0);\n");
            ("rows", generator.random.pick(SECOND_TABLES))
        } else {
            ("a", generator.random.pick(&["b", "b", "b", "a", "a + 1"]))
        };
        let sizes = generator.random.pick(&["5, 5", "6, 4", "4, 6", "1, 3", "14, 13"]);
        calls +=
            &format!("nest{nest}({first}, {second}, c, count - 1 + {sizes});\nshow({nest});\n");
    }
    text + &MAIN.replace("$CALLS", &calls)
}

struct Generator {
    random: Random,
    /// Most subscripts of a nest share these, as in real code.
    strides: [&'static str; 3],
    /// The same for the rows and columns of tables, by depth.
    terms: Option<[[&'static str; 4]; 2]>,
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
                let subscripts = match self.terms.filter(|_| array != "c") {
                    Some(terms) => self.in_table(terms, depth),
                    None => self.subscript(depth),
                };
                text = text.replacen(hole, &format!("{array}[{subscripts}]"), 1);
            }
        }
        match COUNTERS.get(depth).filter(|_| text.contains("$S")) {
            Some(counter) => {
                text.replace("$J", counter).replace("$S", &format!("\n{}", self.block(depth + 1)))
            }
            None => text,
        }
    }

    fn in_table(&mut self, usual: [[&str; 4]; 2], depth: usize) -> String {
        let mut text = String::from("i");
        for (usual, choices) in usual.into_iter().zip([ROW_TERMS, COLUMN_TERMS]) {
            let is_usual = self.random.below(8) > 0;
            let term = if is_usual { usual[depth] } else { self.random.pick(choices[depth]) };
            text += &format!("][MIDDLE + {} + {term}", self.random.pick(TABLE_SHIFTS));
        }
        text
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
