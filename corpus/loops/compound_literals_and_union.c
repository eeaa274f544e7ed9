/* The body takes the address of compound literals, and starts a union with its second member.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

struct point {
    double x, y;
};

static double dot(const double *v, const struct point *p) { return v[0] * p->x + v[1] * p->y + v[2]; }

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        union { float real; unsigned bits; } one = {.bits = 0x3f800000u + i};

        out[i] = dot((double[3]){i, in[i]}, &(struct point){.y = 2, .x = one.real});
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
