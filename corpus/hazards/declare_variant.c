/* Inside a parallel construct, `declare variant` puts another function in the place of the one that is named.
 * expect: host
 */
#include <stdio.h>

static double weight_in_team(double x) { return 2 * x; }

#pragma omp declare variant(weight_in_team) match(construct = {parallel})
static double weight(double x) { return x; }

int main(void) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += weight(i);
    printf("%.1f %.1f\n", sum, weight(1));
    return 0;
}
