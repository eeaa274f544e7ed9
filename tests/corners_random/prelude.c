/* What the generated programs share. Between their parts, the data changes sides. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 2048, CELLS = 64 };

static uint32_t first[LENGTH], second[LENGTH], third[LENGTH], *data, *table, digest, rounds;
static struct cell {
    long count;
    uint32_t *weight;
} cells[CELLS], saved[CELLS];

static uint32_t draw(uint32_t *seed) { return *seed = *seed * 1664525u + 1013904223u; }
static uint32_t blend(uint32_t a, uint32_t b) { return a * 3 + (b >> 1); }

static void reset(void) {
    digest = 0;
    rounds++;
    for (int i = 0; i < LENGTH; i++) {
        data[i] = i * 7 + rounds;
        table[i] = i * 2654435761u + rounds;
        first[i] = i + rounds, second[i] = 2 * i + rounds, third[i] = 3 * i + rounds;
    }
}

static void look(void) {
    for (int i = 0; i < LENGTH; i++) {
        digest = digest * 31 + data[i];
    }
    for (int i = 0; i < CELLS; i++) {
        digest = digest * 31 + saved[i].count + (saved[i].weight == cells[i].weight);
    }
}

static void stir(void) {
#pragma omp parallel for
    for (int i = 0; i < LENGTH; i++) {
        data[i] = data[i] * 5 + 1;
        table[i] ^= 0x55aa;
    }
}

static void sum_up(void) {
    uint32_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < LENGTH; i++) {
        sum += data[i] * (2 * i + 1);
    }
    digest += sum;
}

static void prepare(void) {
    data = malloc(LENGTH * sizeof *data);
    table = malloc(LENGTH * sizeof *table);
    for (int i = 0; i < CELLS; i++) {
        cells[i] = (struct cell){i, table + 3 * i};
    }
}
