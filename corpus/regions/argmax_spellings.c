/* The best element is kept in a struct behind a test before the lock, and as a bare index.
 * expect: device
 * launches: 2
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    struct { double value; int at; } best = {-1.0, -1};
    int least = 1;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        if (in[i] > best.value) {
#pragma omp critical
            if (in[i] > best.value) {
                best.value = in[i];
                best.at = i;
            }
        }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp critical
        if (i % 3 == 1 && in[i] < in[least])
            least = i;
    }
    printf("%g at %d, least at %d\n", best.value, best.at, least);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
