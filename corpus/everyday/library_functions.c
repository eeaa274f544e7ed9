/* Generators, strings, characters, bits and a search give on the device what glibc gives.
 * expect: device
 * launches: 3
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 600
static char words[N][12];
static int squares[40];

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int sign(int x) { return (x > 0) - (x < 0); }
static double uniform(unsigned *seed) { return rand_r(seed) / (RAND_MAX + 1.0); }

int main(void)
{
    unsigned long draws = 0, texts = 0, bits = 0;
    double mean = 0;
    for (int i = 0; i < N; i++)
        sprintf(words[i], "%c%d_%c", 'a' + i % 5, i * i % 977, i % 3 ? 'Q' : '\xe9');
    for (int i = 0; i < 40; i++)
        squares[i] = i * i;

#pragma omp parallel for reduction(+ : draws, mean)
    for (int i = 0; i < N; i++) {
        unsigned seed = 2654435761u * i;
        unsigned short state[3] = {i, 65535 - i, 77 * i};
        double sine, cosine;
        draws += rand_r(&seed);
        draws += 3 * nrand48(state);
        draws += 5 * jrand48(state) + seed;
        draws += state[1];
        sincos(erand48(state), &sine, &cosine);
        mean += sine + 2 * cosine + uniform(&seed);
    }
#pragma omp parallel for reduction(+ : texts)
    for (int i = 0; i < N; i++) {
        char line[40];
        const char *word = words[i], *other = words[i * 7 % N];
        strncpy(line, word, 20);
        strcat(line, other);
        strncat(line, "suffix", i % 8);
        unsigned long hash = strlen(line) + 3 * strnlen(word, 4) + 5 * strspn(word, "abc1") + 7 * strcspn(line, "_9");
        hash = 31 * hash + sign(strcmp(word, other)) + 3 * sign(strncmp(word, other, 2)) + 9 * sign(memcmp(word, other, 3));
        hash = 31 * hash + (strrchr(line, '_') - strchr(line, '_')) + (strstr(line, "1_") ? strstr(line, "1_") - line : 99);
        for (int k = 0; line[k]; k++) {
            unsigned char c = line[k];
            hash = 31 * hash + toupper(c) + tolower(c) + !isdigit(c) + 2 * !isalpha(c) + 4 * !ispunct(c) + 8 * !isupper(c);
        }
        texts += hash;
    }
#pragma omp parallel for reduction(+ : bits)
    for (int i = 1; i < N; i++) {
        unsigned long x = i * 11400714819323198485ul >> i % 50;
        int key = i, *found = bsearch(&key, squares, 40, sizeof *squares, by_value);
        bits += __builtin_popcountl(x) + 64 * __builtin_clzl(x) + 4096 * __builtin_ctz(i) + ffs(i - 1) + __builtin_bswap64(x);
        bits += div(-i, 7).rem + (found ? 1000 * (found - squares) : 0);
    }
    printf("%lu %lu %lu %.12e\n", draws, texts, bits, mean);
    return 0;
}
