/* One slot per thread holds a sum, a count and a maximum. A wrapper gives the thread's number.
 * expect: device
 */
#include <omp.h>
#include <stdio.h>

#define N 1000

static double in[N], out[N];

static struct slot {
    double sum, most;
    long count;
} slots[256];

static int thread_id(void) { return omp_get_thread_num(); }
static double greater(double a, double b) { return a > b ? a : b; }

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        struct slot *mine = &slots[thread_id()];

        mine->sum += in[i];
        mine->count++;
        mine->most = greater(mine->most, in[i]);
    }
    for (int t = 0; t < 256; t++) {
        out[0] += slots[t].sum + slots[t].count;
        out[1] = greater(out[1], slots[t].most);
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
