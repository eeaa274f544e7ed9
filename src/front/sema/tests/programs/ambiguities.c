/* What cannot be parsed without knowing which names are types. */
#include <stdio.h>

typedef int T;
typedef double row[5];
int twice(int x) { return 2 * x; }
int (*pick(int which))(int) { return which ? twice : 0; }
int shadowed(int T) { return (T) - 1 + (T) * 2; }

int main(void)
{
    int i = 2, n = 3, j = 4, a = 5, b = 6, *x = &a, v[3] = {7, 8, 9};
    row q[2] = {{0, 1.5}};
    printf("%d %d %d\n", (i) + (n) * (j), (T)*x, (T)(2.5) * 2);
    printf("%d %d %d\n", (i) - (n), (i) & (n), (v[1]) * (n));
    printf("%d %d\n", (twice)(4), (twice(i)) * (j));
    printf("%zu %zu %zu %zu\n", sizeof(T), sizeof(row), sizeof(T) * *x, sizeof (v)[0]);
    printf("%zu %zu\n", sizeof(T) - 1, sizeof(T[3]){0} + sizeof(int (*)[2]));
    double (*p)[5] = q;
    T (*r)[3] = &v;
    a * b;
    T *y = x, (z) = 1;
    twice(a);
    printf("%g %d %d %d\n", (*p)[1], (*r)[2], *y + z, pick(1)(4));
    {
        int T = 10;
        T * a;
        printf("%d %d\n", (T) + 1, shadowed(T));
    }
    {
        enum { T = 7 };
        printf("%d\n", (T) * 2);
    }
    for (T T = 0; T < 1; T++) printf("%d\n", (T) - 1);
    a = -i++;
    b = !n-- + ~j++;
    printf("%d %d %d %d %d\n", a, b, i, n, j);
    x = v;
    a = -*x++;
    b = (T)*x++ + 2[v] + v[0, 1];
    a = b ? i : n ? j : 0;
    printf("%d %d %d\n", a, b, - - -a);
    int true = 1, NULLS = 2, bool = 3, size_t = 4, noreturn = 5, new = 6, class = 7;
    printf("%d\n", true + NULLS + bool + (size_t) + noreturn + new + class);
T:  return 0;
}
