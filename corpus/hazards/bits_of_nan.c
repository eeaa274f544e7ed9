/* A checksum or a binary file shows the bits of a NaN that marks a missing value. */
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 64 };
static const double MISSING = NAN;
static float narrow[N];
static double wide[N];

int main(void) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        narrow[i] = i % 2 ? NAN : -NAN;
        wide[i] = i < 2 ? MISSING : NAN;
    }
    for (int i = 0; i < 4; i++) {
        unsigned words[3];
        memcpy(&words[0], &narrow[i], sizeof(float));
        memcpy(&words[1], &wide[i], sizeof(double));
        printf("%u %u %u\n", words[0], words[1], words[2]);
    }
    return 0;
}
