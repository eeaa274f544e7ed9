/* Each thread adds its initialiser, so the team's size shows unless that is neutral.
 * expect: either
 */
#include <stdio.h>

typedef struct {
    int best[2];
} Two;

static void offer(Two *two, int value) {
    if (value > two->best[0]) {
        two->best[1] = two->best[0];
        two->best[0] = value;
    } else if (value > two->best[1]) {
        two->best[1] = value;
    }
}

#pragma omp declare reduction(plus : int : omp_out += omp_in) initializer(omp_priv = omp_orig)
#pragma omp declare reduction(seeded : long : omp_out += omp_in) initializer(omp_priv = 3)
#pragma omp declare reduction(top : Two : offer(&omp_out, omp_in.best[0]), offer(&omp_out, omp_in.best[1])) \
    initializer(omp_priv = omp_orig)

int main(void) {
    int sum = 0;
    long seeded = 0;
    Two two = {{-1, -1}};
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for num_threads(3) reduction(plus : sum) reduction(top : two)
        for (int i = 0; i < 500; i++) {
            sum += i % 3;
            offer(&two, i * 37 % 499);
        }
        printf("%d %d %d\n", sum, two.best[0], two.best[1]);
    }
#pragma omp parallel for num_threads(3) reduction(seeded : seeded)
    for (int i = 0; i < 500; i++)
        seeded += i;
    printf("%ld\n", seeded);
    return 0;
}
