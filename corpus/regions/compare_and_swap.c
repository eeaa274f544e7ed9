/* Updates of one number that no single atomic operation makes: compare with capture, and a hash
 * under a lock.
 * expect: device
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    int owner[8] = {0}, claims = 0;
    unsigned hash = 1;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for reduction(+ : claims)
    for (int i = 0; i < N; i++) {
        int before;
#pragma omp atomic compare capture
        {
            before = owner[i % 8];
            if (owner[i % 8] == 0) {
                owner[i % 8] = i + 1;
            }
        }
        claims += before == 0;
#pragma omp critical
        hash = hash * 31 + 7;
    }
    printf("claims %d hash %u\n", claims, hash);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
