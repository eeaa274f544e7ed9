/* Follows particles through slabs of several widths until they are absorbed or leave.
 * Most histories end after a few collisions, and some after hundreds.
 * tolerance: 1e-3
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ANGLES (1 << 19)

enum { REFLECTED, PASSED, ABSORBED };

static float uniform(unsigned long *state)
{
    *state = *state * 6364136223846793005ul + 1442695040888963407ul;
    return ((unsigned)(*state >> 40) + 0.5f) / 16777216.0f;
}

static int history(unsigned long state, float direction, float width, int *collisions)
{
    float x = 0.0f;

    state = (state ^ state >> 31) * 0xbf58476d1ce4e5b9ul;
    for (;;) {
        x -= direction * logf(uniform(&state));
        if (x < 0.0f)
            return REFLECTED;
        if (x > width)
            return PASSED;
        ++*collisions;
        if (uniform(&state) < 0.005f)
            return ABSORBED;
        direction = 2.0f * uniform(&state) - 1.0f;
    }
}

int main(int argc, char **argv)
{
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20011 : 100000000, slabs = small ? 2 : 6, slab, i;
    float *beam = malloc(ANGLES * sizeof(float));
    double t0;

    for (i = 0; i < ANGLES; i++)
        beam[i] = sqrtf((i + 0.5f) / ANGLES);

    t0 = omp_get_wtime();
    for (slab = 0; slab < slabs; slab++) {
        long reflected = 0, passed = 0, total = 0;
        float width = 10.0f + 2.0f * slab;
#pragma omp parallel for schedule(dynamic, 1024) reduction(+:reflected, passed, total)
        for (i = 0; i < n; i++) {
            int collisions = 0;
            int fate = history((i + 1) * 0x9e3779b97f4a7c15ul + slab, beam[i % ANGLES], width, &collisions);
            reflected += fate == REFLECTED;
            passed += fate == PASSED;
            total += collisions;
        }
        printf("slab %d: %.8e %.8e %.8e\n", slab, 1 + (double)reflected / n, 1 + (double)passed / n, (double)total / n);
    }
    fprintf(stderr, "seconds: %.6f\n", omp_get_wtime() - t0);
    return 0;
}
