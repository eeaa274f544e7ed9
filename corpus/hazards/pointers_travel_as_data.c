/* The host reads results through addresses that went through a pipe, two halves, a mask, an array
 * of floats, a text and a distance from another array.
 * expect: device
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define N 1000

static double *filled(double *v, double first)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        v[i] = first + i;
    return v;
}

static double *through_a_pipe(double *v)
{
    int ends[2];
    double *received = NULL;
    if (pipe(ends) != 0 || write(ends[1], &v, sizeof v) < 0 || read(ends[0], &received, sizeof v) < 0)
        exit(1);
    return received;
}

static double *in_halves(double *v)
{
    union {
        double *whole;
        uint32_t half[2];
    } from = {v}, to;
    to.half[0] = from.half[0];
    to.half[1] = from.half[1];
    return to.whole;
}

static double *masked(double *v)
{
    uintptr_t hidden = (uintptr_t)v ^ 0x5555;
    unsigned low = hidden, high = hidden >> 32;
    uintptr_t joined = ((uintptr_t)high << 32 | low) ^ 0x5555;
    double *found;
    memcpy(&found, &joined, sizeof found);
    return found;
}

static double *as_words(double *v)
{
    int sent[2], received[2];
    double *found;
    memcpy(sent, &v, sizeof v);
    for (int k = 0; k < 2; k++)
        received[k] = sent[k];
    memcpy(&found, received, sizeof found);
    return found;
}

static double *as_text(double *v)
{
    char digits[32];
    union {
        unsigned long number;
        double *pointer;
    } handle;
    snprintf(digits, sizeof digits, "%lu", (unsigned long)v);
    handle.number = strtoul(digits, NULL, 10);
    return handle.pointer;
}

int main(void)
{
    double *base = calloc(1, sizeof *base), *field = calloc(N, sizeof *field);
    double *piped = through_a_pipe(field), *halved = in_halves(field), *unmasked = masked(field);
    double *copied = as_words(field), *parsed = as_text(field), *far = base + (field - base);
    filled(field, 1);
    printf("%.1f\n", piped[1]);
    filled(field, 2);
    printf("%.1f\n", halved[2]);
    filled(field, 3);
    printf("%.1f\n", unmasked[3]);
    filled(field, 4);
    printf("%.1f\n", copied[4]);
    filled(field, 5);
    printf("%.1f\n", parsed[5]);
    filled(field, 6);
    printf("%.1f\n", far[6]);
    return 0;
}
