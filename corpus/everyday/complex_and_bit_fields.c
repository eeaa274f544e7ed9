/* C's complex numbers in both precisions and with infinities, bit-fields of several kinds, and sums of
 * structs that are kept in a `register` variable or merged under `critical`.
 * expect: device
 * launches: 4
 * tolerance: 1e-6
 */
#include <complex.h>
#include <math.h>
#include <stdio.h>

#define N 300
typedef struct { double x, y; } force;
struct cell { unsigned wall : 1, age : 7; signed charge : 4; _Bool seen : 1; float heat; unsigned short kind : 9; };
static struct cell cells[N];
static double complex waves[N], edges[4] = {0, 1, I, 2 - 3 * I};
static float complex small[N];

static force plus(force a, force b)
{
    a.x += b.x;
    a.y = a.y + b.y;
    return a;
}

static force pull(int i) { return (force){i % 9, -(i % 4)}; }

int main(void)
{
    double complex sum = 1;
    register long bits = 0;
    force net = {0, 0};
    int infinite = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int k = 0; k < N; k++) {
        double complex z = cexp(2 * I * M_PI * k / N) * (1 + k % 3) - 0.25;
        z /= 3 - k * I;
        waves[k] = k % 2 ? csqrt(z) + conj(z) / 2 : clog(z) * ccos(z) - cpow(z, 1.5) / csin(1 + z);
        small[k] = z;
        small[k] *= -small[k] + 2.0f;
        sum += waves[k] + (z == 0 ? 0 : cabsf(small[k]) + carg(z) * I);
    }
#pragma omp parallel for reduction(+ : infinite)
    for (int k = 0; k < 16; k++) {
        double complex quotient = edges[k / 4] / edges[k % 4], product = quotient * edges[3];
        infinite += (isinf(creal(quotient)) || isinf(cimag(quotient))) + 100 * (isinf(creal(product)) || isinf(cimag(product)));
    }
#pragma omp parallel for reduction(+ : bits)
    for (int i = 0; i < N; i++) {
        struct cell own = {i % 3 == 0, i, i % 13 - 6, i % 4, 0.5f * i, 5 * i};
        own.age += own.charge * 9;
        own.wall = own.seen = own.charge-- < 0;
        cells[i] = own;
        bits += ++cells[i].kind + (cells[i].age - 100 < 0) + 3 * cells[i].charge;
    }
#pragma omp parallel
    {
        force mine = {0, 0};
#pragma omp for
        for (int i = 0; i < N; i++)
            mine = plus(mine, pull(i));
#pragma omp critical
        net = plus(net, mine);
    }
    for (int i = 0; i < N; i++)
        bits += i * (cells[i].wall + 2 * cells[i].age + cells[i].seen + cells[i].kind + (int)cells[i].heat);
    printf("%.8e %.8e %.8e %.5e\n", creal(sum), cimag(sum), cimag(waves[8]), crealf(small[5]));
    printf("%d %ld %.1f %.1f\n", infinite, bits, net.x, net.y);
    return 0;
}
