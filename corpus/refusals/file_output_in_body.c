/* The body writes to a file.
 * expect: host
 * diagnostic: OG307
 */
#include <stdio.h>

#define N 1000

static double in[N], out[N];

int main(void)
{
    double checksum = 0.0;
    FILE *log = tmpfile();

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        fprintf(log, "%g\n", in[i]);
    out[0] = ftell(log);

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
