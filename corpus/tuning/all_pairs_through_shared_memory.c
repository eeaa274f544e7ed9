/* Sums over all pairs, whose rows read the same records: some fields of a struct that the loop also
 * writes, through a callee; separate arrays under a test, with a reduction; and an array that is
 * shorter than the loop and read under a guard, for which the launcher takes another kernel.
 * expect: device
 * launches: 3
 * mapping: j on lanes, i on y, sites through shared memory
 * mapping: b on lanes, a on y, place and weight through shared memory
 */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double at[2], field, spare, charge;
} Site;

static double pull(const Site *me, const Site *other)
{
    double sum = 0;
    for (int d = 0; d < 2; d++)
        sum += other->at[d] - me->at[d];
    return other->charge * sum;
}

static void fields(int n, int m, Site *sites)
{
#pragma omp parallel for
    for (int i = 1; i < n; i++) {
        double sum = i;
        for (int j = 2; j <= m; j++)
            sum += pull(sites + i, sites + j);
        sites[i].field += sum;
    }
}

static double pairs(int n, int m, int weighted, const double *place, const double *weight, double *out)
{
    double total = 0;
#pragma omp parallel for reduction(+:total)
    for (int a = 0; a < n; a++) {
        double sum = 0;
        for (int b = 0; b < m; b++) {
            if (b == a)
                continue;
            double gap = place[b] - place[a];
            total += b < weighted ? gap * weight[b] : gap;
            sum += gap;
        }
        out[a] += sum;
    }
    return total;
}

int main(void)
{
    int n = 2077, m = 301;
    Site *sites = malloc(n * sizeof *sites);
    double *place = malloc(n * sizeof *place), *out = calloc(n, sizeof *out), sum = 0;
    double *weight = malloc(m * sizeof *weight), *few = malloc(5 * sizeof *few);

    for (int i = 0; i < n; i++) sites[i] = (Site){{i % 7, i % 11}, 1, 2, i % 3}, place[i] = i % 13;
    for (int i = 0; i < m; i++) weight[i] = few[i % 5] = i % 5;
    fields(n, m, sites);
    printf("%.1f\n", pairs(n, m, m, place, weight, out));
    printf("%.1f\n", pairs(n, m, 5, place, few, out));
    for (int i = 0; i < n; i++) sum += (sites[i].field + sites[i].spare + out[i]) * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
