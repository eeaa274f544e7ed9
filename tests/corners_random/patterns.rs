//! Writes loops with pointers at an edge, operands whose order is open, and products that a device
//! might fuse. In a pattern, each `$` and letter is a choice.

use crate::subscripts::Program;
use crate::support::Random;

const HOLES: &[(&str, &[&str])] = &[
    ("$B", &["first", "second", "third", "table"]),
    ("$K", &["0", "1", "7", "LENGTH - 1", "LENGTH"]),
    ("$I", &["1 + i * 7 % LENGTH", "1 + b[i] % LENGTH", "LENGTH - i", "1 + (i ^ 5)"]),
    ("$C", &["==", "!=", "<", ">="]),
    ("$T", &["char", "unsigned char", "uint64_t"]),
    (
        "$E",
        &[
            "$D",
            "$D",
            "($E $O $E)",
            "($E $O $D)",
            "blend($E, $E)",
            "blend(seed, $D)",
            "(seed $O $D)",
            "(-$D + $D)",
        ],
    ),
    (
        "$D",
        &["draw(&seed)", "draw(&seed)", "(draw(&seed) >> 3)", "(draw(&seed) * 5)", "draw(&other)"],
    ),
    ("$O", &["+", "-", "*", "^", "|"]),
    ("$F", &["float", "double"]),
    (
        "$R",
        &[
            "x * x - y * y",
            "x * y + z",
            "z - x * y",
            "(x ? y / x : z)",
            "!(x - y) + (z && x)",
            "fmax(x * z, y) - x * z",
        ],
    ),
];

/// The parameters, the body and the arguments.
const PATTERNS: &[[&str; 3]] = &[
    [", const uint32_t *end", "a[i] = end[-(long)($I)];", ", $B + LENGTH"],
    [
        ", const uint32_t *p, const uint32_t *q",
        "if (!q || p + i $C q) a[i] += p[i];",
        ", table, table + $K",
    ],
    [", const uint32_t *q", "if (q == NULL || b + i < q) a[i] = b[i];", ", zero ? table : NULL"],
    [
        ", const uint32_t *q",
        "a[i] = b[i] + (&a[i] == q) + 2 * (&b[i] == q);",
        ", (zero ? data : table) + $K % LENGTH",
    ],
    [
        ", const uint32_t *p, const uint32_t *q",
        "a[i] = p[i] + (q - p) + (q - (p + i) > 3);",
        ", table, table + $K",
    ],
    [", struct cell *c", "a[i] = *c[i % CELLS].weight + c[i % CELLS].count;", ", cells"],
    [
        ", $T *to, const void *from",
        "if (i < sizeof cells / sizeof *to) memcpy(to + i, (const char *)from + i * sizeof *to, sizeof *to);",
        ", (void *)saved, cells",
    ],
    ["", "uint32_t seed = b[i], other = i;\na[i] = $E;", ""],
    ["", "uint32_t seed = b[i], other = i;\na[i] = $E;", ""],
    [
        "",
        "$F x = b[i] % 7 * 0.1, y = i % 7 * 0.1, z = -x * y;\nfloat result = $R;\nmemcpy(&a[i], &result, 4);",
        "",
    ],
];

pub fn program(random: &mut Random, number: usize) -> Program {
    let [params, body, args] = PATTERNS[random.below(PATTERNS.len())];
    let definitions = format!(
        "static void kernel{number}(uint32_t *a, const uint32_t *b{params})\n{{\n\
         #pragma omp parallel for\nfor (int i = 0; i < LENGTH; i++) {{\n{body}\n}}\n}}\n"
    );
    let calls = format!("reset(); kernel{number}(data, table{args}); look(); stir(); sum_up();");
    Program { definitions: filled(random, definitions), calls: filled(random, calls) }
}

fn filled(random: &mut Random, mut text: String) -> String {
    let longest = text.len() + 60;
    while let Some((hole, choices)) = HOLES.iter().find(|(hole, _)| text.contains(hole)) {
        // The first choice has no hole of its own kind.
        let choice = if text.len() > longest { choices[0] } else { random.pick(choices) };
        text = text.replacen(hole, choice, 1);
    }
    text
}
