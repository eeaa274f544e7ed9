/* Function pointers come from a table, from a member and from a choice that each iteration makes.
 * One of the targets is libm's, and one changes memory.
 * launches: 3
 * offload: kernels
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef double (*curve)(double);

static double square(double x) { return x * x; }
static double half(double x) { return 0.5 * x; }
static double twice(curve f, double x) { return f((*f)(x)); }

static void add(double *to, double x) { *to += x; }
static void scale(double *to, double x) { *to *= x; }

struct layer {
    void (*apply)(double *, double);
    curve shape;
    double weight;
};

int main(int argc, char **argv)
{
    enum { N = 3000 };
    static const curve table[] = {square, half, cos};
    struct layer layers[2] = {{add, square, 0.25}, {scale, NULL, 1.5}};
    double *y = malloc(N * sizeof *y), total = 0;
    (void)argv;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        y[i] = table[i % 3](0.001 * i);
    for (int at = 0; at < 2; at++) {
        const struct layer *layer = &layers[(at + argc) % 2];
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            layer->apply(&y[i], layer->shape ? layer->shape(layer->weight) : layer->weight);
    }
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < N; i++)
        total += twice(y[i] > 1 ? half : square, y[i]);
    printf("%.10e %.10e %.10e %.10e\n", y[30], y[31], y[32], total);
    free(y);
    return 0;
}
