/* The loop stands in the middle of a macro.
 * expect: host
 * diagnostic: OG321
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

#define COPY(to, from)                  \
    do {                                \
        _Pragma("omp parallel for")     \
        for (int i = 0; i < N; i++)     \
            to[i] = from[i];            \
        to[0] += 1;                     \
    } while (0)

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

    COPY(out, in);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
