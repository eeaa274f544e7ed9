/* Threads divide loops whose headers do not count plainly, and each integrates a part in a function.
 */
#include <omp.h>
#include <stdio.h>

enum { MOST = 64, PAD = 8 };
static long parts[MOST][PAD];
static int values[3000];

static void cyclic_sums(int n)
{
#pragma omp parallel num_threads(5)
    {
        int id = omp_get_thread_num(), team = omp_get_num_threads(), i;
        long own = 99;
        for (i = id, parts[id][0] = 0, own = 5; i < n; i = i + team) {
            parts[id][0] += values[i];
            own += i;
        }
        parts[id][1] = own;
    }
    for (int t = 0; t < 5; t++)
        printf("%ld %ld\n", parts[t][0], parts[t][1]);
}

static void add_own_part(double width, int pieces, double *area)
{
    int own = pieces / omp_get_num_threads();
    double start = omp_get_thread_num() * own * width, sum = 0;
    for (int i = 1; i <= own; i++) {
        double x = start + i * width;
        sum += x * x;
    }
#pragma omp critical
    *area += sum * width;
}

int main(int argc, char **argv)
{
    int n = 2999 + argc;
    (void)argv;
#pragma omp parallel
    {
        int i = omp_get_thread_num();
        while (i < n) {
            values[i] = i * i % 97;
            i += omp_get_num_threads();
        }
    }
#pragma omp parallel
    {
        int team = omp_get_num_threads(), i = omp_get_thread_num() + 1;
        for (; i < n; i += team)
            values[i] += i;
    }
    cyclic_sums(n);
    cyclic_sums(3);
    cyclic_sums(0);
    double area = 0;
#pragma omp parallel num_threads(4)
    add_own_part(0.125, n, &area);
    printf("%.3f\n", area);
    return 0;
}
