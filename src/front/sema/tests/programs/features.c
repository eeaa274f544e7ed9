/* Literals, bit-fields, variable lengths, enumerations, GNU extensions and system types. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <getopt.h>
#include <time.h>

#define KIND(x) _Generic((x), float: 1, double: 2, unsigned: 3, default: 4)
#define MAX(a, b) ({ typeof(a) a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })

enum colour { RED, GREEN = 5, BLUE };
enum sign { MINUS = -1 };
enum __attribute__((packed)) small { ONE = 1 };
typedef double wide __attribute__((aligned(32)));
struct bits { unsigned low : 3, full : 32; int negative : 4; };
struct node { struct node *next; struct { int a[3]; } in; wide w; double tail[]; };
_Static_assert(sizeof(struct bits) == 12, "three units");

static int calls;
static int next(void) { return ++calls; }

static double corner(int n, int m, const double a[static restrict n][m + 1])
{
    m = 0;
    return a[n - 1][1] + sizeof a[0];
}

static void lengths(int n)
{
    typedef double line[n++];
    line a[2], (*p)[n] = malloc(sizeof(double[2][n]));
    n = 100;
    a[1][1] = 4;
    printf("%zu %zu %zu %g\n", sizeof a, sizeof *p, sizeof(line), corner(2, 2, a));
}

static int control(int n)
{
    switch (n) {
    case RED: case GREEN: n++; __attribute__((fallthrough));
    default: { if (n > 6) if (n > 9) goto end; else break; }
    case BLUE: do n += 2; while (n < 8);
    }
    switch (n) case 7: n = -n;
    while (n > 8) { n--; continue; }
end:
    return n;
}

int main(void)
{
    struct bits b = {1, 1, -2};
    enum colour c = RED;
    enum sign s = MINUS;
    float f = 0.1f;
    printf("%zu %zu %zu %zu\n", sizeof 2147483648, sizeof 0xffffffff, sizeof 1lu, sizeof 'a');
    printf("%d %d %d %d %d\n", 017, 0b101, 'ab', '\n', -1 < 0xffffffff);
    printf("%a %a %a %a %La\n", 0.1f, 1e-320, 0x1.8p-1070, 0x.1p4f, 0.1L);
    printf("%d %d %d\n", b.low - 2 < 0, b.full - 2 < 0, (b.low = 9) - 2 < 0);
    printf("%d %d %d %zu\n", c - 1 < 0, s < 0, RED - 1 < 0, sizeof(enum small));
    printf("%d %d %d %d\n", KIND(f), KIND(f + 1.0), KIND(1 + 1u), KIND((short)1));
    printf("%g %d\n", MAX(f, 0.05), next() ?: 7);
    printf("%d %ld %s\n", calls, __builtin_expect(calls > 0, 1), __func__);
    printf("%zu %zu %zu\n", offsetof(struct node, in.a[2]), sizeof(struct node), _Alignof(wide));
    printf("%a %a %zu %d\n", sqrt(f), sqrtf(2), sizeof fabsf(f), isnan(f) + !!isinf(INFINITY));
    printf("%zu %zu %zu %zu\n", sizeof(struct tm), sizeof(struct rusage), sizeof(struct option), sizeof(div_t));
    printf("%zu %zu %zu\n", sizeof(struct utsname), sizeof(struct tms), sizeof(int_fast16_t));
    for (int n = 0; n < 12; n++) printf("%d ", control(n));
    lengths(3);
    return 0;
}
