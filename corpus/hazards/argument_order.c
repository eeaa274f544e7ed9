/* Two draws from a seeded generator are the arguments of one call, which gcc evaluates last to first.
 * expect: device
 */
#include <math.h>
#include <stdio.h>

static double draw(unsigned *seed)
{
    *seed = *seed * 1664525u + 1013904223u;
    return ((*seed >> 8) + 1) / 16777217.0;
}

static double gaussian(double u, double v)
{
    return sqrt(-2 * log(u)) * cos(6.283185307179586 * v);
}

int main(void)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 1000; i++) {
        unsigned seed = i * 2654435761u;
        sum += gaussian(draw(&seed), draw(&seed));
    }
    printf("%.6f\n", sum);
    return 0;
}
