/* Iterations write numbers into text, and draw from the re-entrant form of drand48.
 */
#define _DEFAULT_SOURCE
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static char lines[40][96];

static int is_palindrome(long number)
{
    char digits[24];
    int length = sprintf(digits, "%ld", number);
    for (int k = 0; k < length / 2; k++)
        if (digits[k] != digits[length - 1 - k])
            return 0;
    return 1;
}

int main(void)
{
    const long samples[8] = {0, -1, 7, -42, 65536, INT_MIN, LONG_MIN, LONG_MAX};
    int lengths[40], count = 0;
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
        long x = samples[i % 8];
        char brief[8] = "unset";
        lengths[i] = snprintf(brief, i / 5, "<%d>", (int)x);
        sprintf(lines[i], "%5d|%04d|%lu|%lx|%02hhX|%o|%c%%%s", (int)x, (int)x, (unsigned long)x, (unsigned long)x,
                (unsigned char)x, (unsigned)x, 'a' + i % 26, brief);
    }
    for (int i = 0; i < 40; i++)
        printf("%d %s\n", lengths[i], lines[i]);

#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < 3000; i++)
        count += is_palindrome(i) + !strncasecmp(lines[i % 40], "    0|0000|0|0|00|0|A", 21) +
                 (strpbrk(lines[i % 40], "xyz") != NULL) + (omp_get_num_procs() > 0);

    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 200; i++) {
        struct drand48_data state;
        double fraction;
        long natural, any;
        srand48_r(977L * i - 5000, &state);
        drand48_r(&state, &fraction);
        lrand48_r(&state, &natural);
        mrand48_r(&state, &any);
        sum += (long)(1e9 * fraction) + natural + any;
    }
    printf("%d %ld\n", count, sum);
    return 0;
}
