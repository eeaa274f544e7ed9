/* One pointer leads to a local or to an array, and a struct holds pointers of both kinds.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

struct view {
    const double *data;
    int length;
};

static double total(struct view view)
{
    double sum = 0.0;

    for (int k = 0; k < view.length; k++)
        sum += view.data[k];
    return sum;
}

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        double zero = 0.0, pair[2] = {i, 2.0};
        const double *left = i > 0 ? &in[i - 1] : &zero;
        struct view own = {pair, 2}, shared = {in + i, 1};

        out[i] = *left + total(own) + total(shared);
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
