/* Definitions and declarations from before prototypes. */
#include <stdio.h>

extern double sqrt(), later();
char *name();
static count = 3;
unsigned total;

add(a, b) { return a + b; }

char *name(which, table) char *table[]; register which;
{
    return table[which];
}

main(argc, argv)
int argc; char **argv;
{
    static char *names[] = {"zero", "one"};
    register i;
    auto j = 2;
    long int unsigned k = -1;
    for (i = 0; i < count; i++) total += add(i, j);
    printf("%u %s %g %g %lu\n", total, name(1, names), sqrt(2.0), later(1.5f, 'a'), k);
    printf("%d\n", implicit(2));
    return 0;
}

double later(x, c) float x; char c; { return x * c; }
implicit(n) short n; { return n << 20; }
