//! Writes random nests that are free of races, whatever their dependences.
//!
//! In a pattern, `<a|b>` is one of its alternatives, `$D` a small offset, and `$NAME` one of the
//! patterns of that name. `@1<a|b>` takes the same alternative wherever `@1` stands in one nest.

use crate::support::Random;

const PRELUDE: &str = "#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { S = 24, W = 420 };
static unsigned x[S][S][S], y[S][S][S], plane[S][S], pair[S][S][2], line[S], p[W * W], q[W * W], r[W * W];
static int flag[S];
static unsigned dot(int n, const unsigned *a, const unsigned *b, int by)
{
    unsigned s = 0;
    for (int i = 0; i < n; i++)
        s += a[i] * b[i * by];
    return s;
}
#define OR ||
#define WRAP(v) ((v) - 16 * floor((v) / 16))
static double e[S * S], f[S * S], g[S * S], last;
static double inner(int n, const double *a, const double *b)
{
    double s = 0;
#pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < n; i++)
        s += a[i] * b[i];
    return s;
}
static double norm(int n, const double *a) { return floor(sqrt(inner(n, a, a))); }
static void axpy(int n, double by, const double *a, double *b)
{
    int i;
    by = WRAP(by);
#pragma omp parallel for
    for (i = 0; i < n; i++)
        b[i] = WRAP(by * a[i] + b[i] + 1);
}
static void smooth(int n, const double *a, double *b)
{
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        b[i] = WRAP(a[i - 1] + 2 * a[i + 1]);
}
static double through(int n, int back, double *a)
{
    double *t = calloc(n, sizeof *t), most = 3;
#pragma omp parallel for
    for (int i = 2; i < n; i++)
        t[i] = a[i] + 3;
#pragma omp parallel for reduction(max : most)
    for (int i = 1; i < n; i++) {
        a[i] = WRAP(t[back ? i - 1 : i] * 3);
        most = fmax(most, a[i]);
    }
    free(t);
    return most;
}
static void shift(int n, double by, double *a)
{
#pragma omp for
    for (int i = 0; i < n; i++)
        a[i] = WRAP(a[i] + by);
}
static void show(int nest)
{
    unsigned digest = 0, *a = &x[0][0][0], *b = &y[0][0][0];
    for (int at = 0; at < W * W; at++) {
        digest = digest * 31 + r[at] + (at < S * S * S ? a[at] * 7 + b[at] : 0);
        p[at] = at * 5 + 1, q[at] = at ^ 77, r[at] = at % 11;
        if (at < S * S * S)
            a[at] = at * 3, b[at] = at ^ 5;
    }
    for (int at = 0; at < S * S; at++) {
        digest = digest * 31 + (unsigned)(e[at] + 17 * f[at] + 289 * g[at] + last);
        e[at] = at % 13, f[at] = at % 7, g[at] = at % 5;
    }
    printf(\"nest %d: %u\\n\", nest, digest + pair[5][6][0] + pair[7][3][1]);
}
";

const NESTS: [(&str, usize); 19] = [
    ("SWEEP", 4),
    ("LINES", 2),
    ("PIPELINE", 2),
    ("TILED", 3),
    ("SLICES", 2),
    ("PRODUCT", 2),
    ("BUFFER", 3),
    ("PEELED", 2),
    ("NEIGHBOURS", 3),
    ("WALK", 3),
    ("PIVOT", 1),
    ("COLOUR", 2),
    ("SUMS", 2),
    ("START", 1),
    ("BARE", 1),
    ("UPDATES", 1),
    ("STEPS", 2),
    ("SOLVER", 2),
    ("TEAM", 1),
];

const PATTERNS: &[(&str, &str)] = &[
    ("SWEEP", "int i, j, k, up; unsigned t = 0;\n@1<#pragma omp parallel private(i, j, k, up) firstprivate(t)|>
        <for (i = 2; i .LT n; i++)|for (i = n; i .GT 1; i--)> { up = i + $D; $STEP <$STEP|> }"),
    ("STEP", "\n#pragma omp @1<|parallel> for <private(k)|private(k) schedule(static)>
        for (j = 2; j .LT <n|n|m>; j++) for (k = 2; k .LT m; k++) { $POINT }"),
    ("POINT", "<x[i][j][k] = x[i][j][k] * 3 + y[up][j + $D][k + $D];|y[i][j][k] += x[up][j][k + $D];
        |x[i][j][k] += x[i - 1][j + $D][k] * 5;|x[i][j][k] += x[i + 1][j][k - 1] + x[i][j][k - 1];
        |@1<t = t * 3 + 1; y[i][j][k] += t;|y[i][j][k] *= 7;>>"),
    ("LINES", "\n#pragma omp parallel\n for (int j = 2; j .LT n; j++) for (int k = 2; k .LT m; k++) {
        \n#pragma omp for\n for (int i = <0|1|2>; i .LT <S|n>; i++) line[i] = x[i][j + $D][k] <|+ line[i]|+ y[i][j - 1][k]>;
        \n#pragma omp for\n for (int i = 2; i .LT n - 1; i++) y[i][j][k] = line[i + $D] * 3 + line[i]; }"),
    ("PIPELINE", "\n#pragma omp parallel\n <for (int k = 2; k .LT n; k++)|for (int k = n; k .GT 1; k--)> {
        <|\n#pragma omp for\n for (int i = 2; i .LT n; i++) for (int j = 2; j .LT <m|n>; j++) { plane[i][j] = <y|x>[i + $D][j + $D][k]; pair[i][j][0] = k; <pair[i][j][1] = i + k;|pair[i][j][1] += k;|if (k % 4) pair[i][j][1] = k;> }>
        \n#pragma omp for schedule(static)\n for (int i = 2; i .LT n; i++) {
        if (i != 2) while (flag[i - 1] == 0) {\n#pragma omp flush\n}
        if (i != n - 1) while (flag[i] == 1) {\n#pragma omp flush\n}
        for (int j = 2; j .LT m; j++) x[i][j][k] = x[i - 1][j + $D][k] * 3 + x[i][j + $D][k + $D] + plane[i + $D][j] + @1<0|pair[i][j][1]|pair[i + $D][j][0]>;
        if (i != 2) flag[i - 1] = 0; if (i != n - 1) flag[i] = 1; } }"),
    ("TILED", "int size = @2<4|6|2 * (n / 4)>;\n#pragma omp parallel for\n for (int ii = 0; ii .LT n; ii += size)
        <for (int jj = 2; jj .LT m; jj += 5) $ROWS for (int j = jj; j .LT MIN(m, jj + <5|5|4|6>); j++) {
        |for (int b = 0; b .LT 3; b++) $ROWS for (int j = 2 + b * 7; j .LT MIN(m, 9 + b * 7); j++) {
        |for (int jj = 2; jj .LT m; jj += 3) $ROWS for (int at = 0; at .LT MIN(3, m - jj); at++) { int j = jj + at;>
        <x[1][i][j] = x[1][i][j] * 3 + y[2][j][i];|x[1][i][j] += x[1][i ^ 1][j + $D];|x[1][i][j] += x[1][i][j + $D] * 3;
        |x[1][i][0] = x[1][i][0] * 3 + y[2][i][j];|x[i][j][1] += ii;
        |for (int kk = 0; kk .LT n; kk += 8) { unsigned s = <0|x[1][i][j]|1>; for (int k = kk; k .LT MIN(n, kk + 8); k++) s += y[i][j][k]; x[1][i][j] <+=|=> s; }> }"),
    ("ROWS", "for (int i = ii; <i .LT MIN(n, ii + size)|i .LT ii + size && i .LT n|i .LT= MIN(ii + size - 1, n - 1)>; i++)"),
    ("SLICES", "\n#pragma omp parallel for\n for (int k = 0; k .LT n; k++) { unsigned w[S][S], s = 1, row[S];
        for (int i = 0; i .LT S; i++) { for (int j = 0; j .LT S; j++) row[j] = y[k][j][i]; for (int j = 0; j .LT S; j++) w[j][i] = row[S - 1 - j]; }
        for (int j = 1; j .LT m; j++) for (int i = 2; i .LT <n|m>; i++) w[j][i] += w[j - 1][i + $D] * <3|3|(s += 2)|row[j]>;
        for (int j = 0; j .LT m; j++) { <|s = j;> for (int i = 1; i .LT n; i++) x[k][j][i] = w[j][i] + s; } }"),
    ("BUFFER", "\n#pragma omp parallel for\n for (int k = 2; k .LT n; k++) { unsigned t[S] = {0}, u[S][2], by = k;
        for (int i = 0; i .LT S; i++) u[i][0] = u[i][1] = i;
        for (int j = 2; j .LT m; j++) { @1<unsigned t[S], u[S][2];|unsigned t[S], u[S][2];|>
        for (int i = 0; i .LT S; i++) { t[i] = <x|y|y>[k][j + $D][i] * by; u[i][0] = t[i] + 1; @1<u[i][1] = j;|u[i][1] = 2;|> }
        <|||by++;|x[k][j][3] = 9;|t[4] = 5;|for (int i = <0|3>; i .LT n; i++) u[i][1] = <y[k][j][i]|t[i]|u[i][0]>;>
        for (int i = 2; i .LT n; i++) x[k][j][i] <=|+=> t[i + $D] * 3 + u[i + $D][<0|1>] + <1|by|t[n - i]|t[0]>; } }"),
    ("PEELED", "int i, j;\n#pragma omp parallel for private(i, j)\n for (int k = 2; k .LT n; k++) { <|$EDGE>
        for (j = <1|2>; j .LT m; j++) for (i = 2; i .LT n; i++) x[k][j][i] = x[k][j][i] * 3 + <y|y|y|x>[k][j + $D][i + $D];
        $EDGE <|$EDGE> }"),
    ("EDGE", "<j = <1|2|m - 1|m>; for (i = 1; i .LT n; i++)|for (j = 1; j .LT m; j++) for (i = 3, j += 0; i .LT 4; i++)|i = n - 1; for (j = 1; j .LT m; j++)>
        x[k][j][<i|i|2>] <+=|*=> <y|y|x>[k][j + $D][i + $D] + 3;"),
    ("NEIGHBOURS", "unsigned s = 5, *a = r, *b = <&x[0][0][0]|&x[0][0][0]|r + 1|r>; $PASS <|s = 1;> $PASS <|unsigned t = 2; $PASS r[1] += t;> r[0] += s;"),
    ("PASS", "\n#pragma omp parallel for <\nfor (int i = <2|3>; i .LT <n|n|m>; i++) <a[i] = a[i] * 3 + p[i + $D];|a[i] += s + q[i];|b[i] += p[i];|line[i] = a[i] + 1;|a[i] ^= line[i];
        |for (int j = 2; j .LT m; j++) y[1][i][j] = y[1][i][j] * 3 + y[<2|2|1>][i][j + $D] + a[i + $D];>
        |reduction(<+:s)\nfor (int at = 2; at .LT n; at++) s +=|^:s)\nfor (long i = 2; i .LT n; i++) for (int at = i; at .LT= i; at++) s ^=> <a|b>[at + $D] + y[1][at + $D][3];>"),
    ("WALK", "\n#pragma omp parallel for\n for (int i = 0; i .LT n; i++) { unsigned *to = r + i * 4 * W + W, *from = p + i + W; <int|long|unsigned> at = 199; int j = 0;
        <|for (int k = 0; k .LT 3; k++)|for (int k = n - 16; k .LT 4; k++)> { $WALKING } <|*to += at;|to[1] += *from + j;> }"),
    ("WALKING", "<for (j = <0|2|30>; j .LT m; j<++| += 2>) { <|||if (j == 4) continue;> $MOVES }|for (j = m; j .GT= 1; j--) { $MOVES }|j = 1; while (j .LT m) { $MOVES j++; <||from += j;> }
        |for (j = 0; j != m; j++, from += 2) { $MOVES }|for (unsigned *end = to + m, z = 2; to != end; to++) *to += from[at++] * z;
        |unsigned *end = to + m; while (to .LT end) *to++ += *from<++|--|>;|int left = <m|0>; while (left--< .GT 0|>) { $MOVES } <|at += left;>|memcpy(to, &from[at], m * sizeof *to); to += <m|1>;|memset(to + 1, i, sizeof(unsigned) * n);>"),
    ("MOVES", "<*to++ += *from;|to[0] += from[at]; to++;|*++to += j;|*to++ = at; *to-- += 3; to += 2;|to[j] += at++;|if (from[j] & 2) *to++ += 1;|*to += to[-1]; to++;>
        <|from += n;|from--;|at += m;|at -= 2; to[-W] += at;|at += j;|if (j == 9) break;|at = at + 3;|from += q[3] & 3;>"),
    ("PIVOT", "int k = <0|5|m - 1|m|m + 1>;\n#pragma omp parallel for\n for (int i = 0; i .LT n; i++) { <|unsigned f = x[1][i][k];> int j;
        for (j = <0|2|k|k + 1>; j .LT m; j++) x[1][i][j] <+=|*=|^=> x[1][i][<k|k|0|7>] * 3 + <y[1][k][j]|x[1][i][2]|x[1][n][j]>; <|y[2][i][0] = j;> }"),
    ("COLOUR", "int c = <0|1|1|2|-1>;\n#pragma omp parallel for\n for (int i = 2; i .LT n; i++) for (int j = <1|2|i>; j .LT m; j++) {
        <if ($PARITY)|if ($PARITY) continue;|if (j != 7 && $PARITY)> x[1][i][j] += x[1][i][j + <1|1|2>] * 3 + x[1][i][j - 1]; <|||y[1][i][j]++;> }"),
    ("PARITY", "<|!>(<(i + j)|(j - i - 4)|(3 * j + c)|(2 * j + i)|j> <% 2|% 2|% 3> <== c|!= c|== 0|!= 0|== i % 2|>)"),
    ("SUMS", "\n#pragma omp parallel for\n for (int i = 0; i .LT n; i++) { unsigned *row = r + i * W, first = <1|row[0]|row[9]>; <|row[1] = 2;>
        <||\n#pragma omp simd safelen(1)\n> for (int j = <0|3>; j .LT m; j++) { $ADD <|$ADD> } <|row[2] *= 3;> }"),
    ("ADD", "<|if (q[j] & 4)|if (j == i) continue;> <row[<0|1|5>] <+=|+=|^=|*=>|for (int k = 0; k .LT 2; k++) row[k] +=> p[j] * first + <1|row[j]|row[j + 9]|row[1]>;"),
    ("START", "\n#pragma omp parallel for\n for (int i = 0; i .LT n; i++) { int at = i; unsigned s = line[at], old = line[i] + <1|s>; <|||at = 0;|line[i]++;|if (i == 3) continue;|s += 2;>
        for (int j = 0; j .LT <m|i>; j++) <s +=|s -=|s = s * 3 +> p[j] * <2|2|old|line[i]++>; line[i] = s; <|unsigned again = line[i]; r[i] = again + old;> }"),
    ("BARE", "for (int k = 2; k .LT n; k++) {\n#pragma omp parallel\n { unsigned t;
        \n#pragma omp for\n for (int j = 0; j .LT m; j++) { t = y[k + $D][1][j]; x[k][1][j] += t; }
        \n#pragma omp for\n for (int j = 2; j .LT m; j++) <y[k][2][j] += x[k][1][j + $D];|y[k][1][j] += 5;|{ t = j; x[k][2][j] += t; }> } }"),
    ("UPDATES", "n += 385, m -= 12; for (int k = 0; k .LT m; k++) {\n#pragma omp parallel for\n for (int i = <0|0|k>; i .LT n; i++) { unsigned t = <p[i * n + k]|p[i * n + k]|r[i * n + k]>;
        for (int j = 0; j .LT n; j++) r[i * n + j] <+=|+=|= r[i * n + j] * 3 +> t * q[k * n + j]; } }"),
    ("STEPS", "$LOCALS for (int step = 0; step .LT 3; step++) { $ACT $ACT $ACT $ACT $ACT <|$ACT $ACT> } $END"),
    ("SOLVER", "$LOCALS int step = 0, most = <4|40|40|90>; <while (step .LT most && $GOES) { $TURN step++; }|while ($GOES && step++ .LT most) { $TURN }
        |do { $TURN } while (++step .LT most <|&& $GOES>);|for (; step .LT most; step++) { <|$PLAIN> $TURN }
        |for (;; step++) { <|$PLAIN> <|$PLAIN> if (<!($GOES) OR step .GT most|step .GT most OR !($GOES)>) { r[2] = step; break; } $TURN }
        |for (int at = 0; at .LT most; at++) { $TURN if (!($GOES)) <break;|{ r[2] = at; break; }> <|$PLAIN> }> r[1] = step + (a == e); $END"),
    ("GOES", "<WRAP(u) != <3|5|11>|fabs(WRAP(v) - 7) .GT 0.5|WRAP(u + v) != k>"),
    ("TURN", "<|u = 0;|$SIDE> $PLAIN <|$SIDE> <|$PLAIN> <|$PLAIN> <|$SIDE>"),
    ("PLAIN", "<u = inner(n, $ARRAY, $ARRAY); axpy(n, u, a, b);|axpy(m, v + step, b, a); v = norm(n, a); <|u = WRAP(u + v);>|smooth(n, a, b); u += through(n, 0, b);
        |{ double own = norm(n, a); v = own; } smooth(m, a, c); <|v = WRAP(v + 1);>|$SUM|$USE|$REGION>"),
    ("SIDE", "<old = a; a = b; b = old;|old = a; a = b; b = old;|if (step % 7 == 3) r[step] += (unsigned)u + (unsigned)a[5];|if (step == 2) { c[3] = 2; v = 1; }
        |if (step % 5 == 4 && u .GT 9) r[3]++;|k = step % 3;|v = floor(u / 3) + 1;|if (step .GT 30) break;>"),
    ("LOCALS", "double *a = e, *b = f, *c = g, *d = <e|f|g|g>, u = 2, v = 3, *old; int i, k = 1; n *= <9|n>; m *= 9;"),
    ("END", "r[0] += k <|+ (unsigned)u|+ (unsigned)v|+ (unsigned)(u + 7 * v)>;"),
    ("ACT", "<$SUM|$SUM|$USE|$USE|$USE|$SUM $USE|$SUM $SCALAR $USE|$SCALAR|$REGION
        |<old = a; a = b; b = old;|if (u .GT 9) continue;|r[step] += (unsigned)v;|c[3] = 2;|u = c[4];>>"),
    ("SUM", "<$NUMBER = inner($LENGTH, $ARRAY, $ARRAY);|$NUMBER <=|+=> norm($LENGTH, $ARRAY);|$NUMBER = through(n, <0|0|1>, $ARRAY);
        |$NUMBER = floor(inner(n, a, d) / (1 + norm(m, b)));|k = (int)norm(n, $ARRAY) % 5;
        |{ double own = norm(n, $ARRAY); axpy(n, own, a, c); <|v = own;> }
        |<|u = 0;>\n#pragma omp parallel for reduction(+:u)\nfor (i = <0|k>; i .LT $LENGTH; i++) { <|d[i] = WRAP(d[i] + v);> u += $ARRAY[i]; }
        |\n#pragma omp parallel for reduction(min:v)\nfor (i = 0; i .LT $LENGTH; i++) <if (a[i] + 2 .LT v) v = a[i] + 2;|v = v .LT d[i] + 1 ? v : d[i] + 1;>>"),
    ("USE", "<axpy($LENGTH, <u|v|last|u + v|2|norm(n, b)>, $ARRAY, $ARRAY);|axpy(n, $NUMBER, $ARRAY, $ARRAY);|smooth($LENGTH, <a, b|b, c|c, a>);
        |if (<k|u|v|m> .GT 2) axpy(n, v, a, d); <|else smooth(m, b, c);>
        |\n#pragma omp parallel for\nfor (i = 0; i .LT $LENGTH; i++) d[i] = WRAP(d[i] + $NUMBER + $ARRAY[i]);>"),
    ("SCALAR", "<u = WRAP(u + v);|v = floor(u / 3) + 1;|last = WRAP(v);|k++;|if (u .GT v) v = 1; <|else u = 5;>|v = u, u = 4;|u = floor(exp(WRAP(u) / 4));>"),
    ("REGION", "\n#pragma omp parallel <|private(old)>\n{ $SHARED $SHARED <|$SHARED> }"),
    ("TEAM", "$LOCALS\n#pragma omp parallel\nfor (int step = 0; step .LT 3; step++) { $SHARED $SHARED $SHARED $SHARED } $END"),
    ("SHARED", "<shift($LENGTH, <u|v|1>, $ARRAY);|if (m .GT <3|900>) shift(n, v, d);|\n#pragma omp single\n{ $SCALAR }
        |\n#pragma omp for reduction(+:u)\nfor (i = 0; i .LT $LENGTH; i++) u += $ARRAY[i];<|\n#pragma omp single\n{ v = WRAP(u); u = 0; }>
        |{ double own = WRAP(u + 1);\n#pragma omp for\nfor (int j = 1; j .LT m; j++) b[j] = WRAP(own + a[j + $D]); }>"),
    ("NUMBER", "<u|u|v|v|last>"),
    ("ARRAY", "<a|b|c|d>"),
    ("LENGTH", "<n|n|n|m|n - k|0>"),
    ("PRODUCT", "n += 385, m -= 12;\n#pragma omp parallel for\n
        <for (int i = 0; i .LT n; i++) for (int j = <0|i|1>; j <.LT n|.LT n|.LT= i>; j++)|for (int at = 0; at .LT n * n; at++)> {
        $CELL }"),
    ("CELL", "<unsigned s = 1, u = 2; <|if (q[i + j] % 3)> $DEPTH { s += $TERM; <|u += p[i * n + k];|u = s * 3;> } r[i * n + j] = s + u;
        |<|if ((i ^ j) & 2) continue;> <|r[i * n + j] *= 3;> $DEPTH r[i * n + j] <+=|= r[i * n + j] * 3 +> $TERM;
        |if (j % 5) { unsigned s = j; $DEPTH s += $TERM; r[i * n + j] = s; } else r[i * n + j]++;
        |r[i * n + j] += dot(m, p + i * n, q + j, n);>"),
    ("DEPTH", "for (int k = <0|1>; k .LT m; k++) <||if (k != j % 4)>"),
    ("TERM", "p[i * n + k] * <q[k * n + j]|q[j * n + k]|p[j * n + k]>"),
];

pub fn program(seed: u64) -> String {
    let mut random = Random::new(seed);
    let (mut text, mut calls) = (PRELUDE.to_owned(), String::new());
    let kinds = NESTS.iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, *count));
    for (number, kind) in kinds.enumerate() {
        let fixed = [0, random.below(6), random.below(6)];
        let mut body = expand(&format!("${kind}"), &mut random, &fixed)
            .replace(".LT", "<")
            .replace(".GT", ">");
        if body.contains("at < n * n") {
            body = body.replace("at++) {", "at++) { int i = at / n, j = at % n;");
        }
        text += &format!("static void nest{number}(int n, int m)\n{{\n{body}\n}}\n");
        calls += &format!("nest{number}(17 + count, 20 + count);\nshow({number});\n");
    }
    text + &format!("int main(int count, char **words)\n{{\nshow(-1);\n{calls}}}\n")
}

fn expand(pattern: &str, random: &mut Random, fixed: &[usize]) -> String {
    let Some(at) = pattern.find(['$', '<', '@']) else { return pattern.into() };
    let (before, rest) = pattern.split_at(at);
    let (chosen, after) = if let Some(rest) = rest.strip_prefix('$') {
        let (name, after) =
            rest.split_at(rest.find(|it: char| !it.is_ascii_uppercase()).unwrap_or(rest.len()));
        (PATTERNS.iter().find(|it| it.0 == name).map_or("<0|0|0|-1|-1|1>", |it| it.1), after)
    } else {
        let (options, after) = alternatives(&rest[rest.find('<').unwrap()..]);
        let same = rest.strip_prefix('@').map(|it| fixed[it[..1].parse::<usize>().unwrap()]);
        (options[same.unwrap_or_else(|| random.below(options.len())) % options.len()], after)
    };
    [before.into(), expand(chosen, random, fixed), expand(after, random, fixed)].concat()
}

/// Those of the `<...>` with which `text` starts, and what follows it.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut depth, mut start, mut options) = (0, 1, Vec::new());
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        if depth == 0 || (depth == 1 && letter == '|') {
            options.push(&text[start..at]);
            start = at + 1;
        }
        if depth == 0 {
            break;
        }
    }
    (options, &text[start..])
}
