/* Inner loops and subscripts that rely on wrapping, narrowing or a comparison as unsigned.
 * expect: device
 * offload: directives
 */
#include <stdint.h>
#include <stdio.h>

#define ROWS 40

static int ring[ROWS][256], line[ROWS][64], sums[ROWS];
static unsigned starts[ROWS + 1];

static void show(const char *name)
{
    unsigned digest = 0;
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < 256; j++)
            digest = digest * 31 + ring[i][j], ring[i][j] = j;
        for (int j = 0; j < 64; j++)
            digest = digest * 31 + line[i][j], line[i][j] = i + j;
        digest = digest * 31 + sums[i];
    }
    printf("%s %u\n", name, digest);
}

int main(int argc, char **argv)
{
    size_t n = 63 + argc;
    uint8_t head = 249 + argc;
    unsigned width = 63 + argc;
    show("start");
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (unsigned char j = 200; j != 10; j++)
            ring[i][j] = i;
    show("byte counter");
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < 20; j++)
            ring[i][(uint8_t)(head + j)] = -j;
    show("ring");
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (size_t j = n - 1; j != (size_t)-1; j--)
            line[i][j] = 3 * j;
    show("down to minus one");
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (unsigned j = width - 1; j < width; j--)
            line[i][j] = 5 * j;
    show("down until it wraps");
#pragma omp parallel for
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = i - 2; j < n; j++)
            line[i][j] = 7;
    show("start below zero");
    for (int i = 0; i <= ROWS; i++)
        starts[i] = i % 3 ? i : -1;
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++) {
        int sum = 0;
        for (int k = starts[i]; k < width; k++)
            sum += k * k + 1;
        sums[i] = sum;
    }
    show("loaded start");
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (unsigned j = 0; j < width; j++)
            if (j - 3 < 20)
                line[i][j - 3] = ring[i][j];
    show("one test for two bounds");
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < 300; j++)
            ring[i][128 + (signed char)j] += j;
    show("signed byte");
    return 0;
}
