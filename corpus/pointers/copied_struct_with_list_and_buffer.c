/* The body copies a struct that it also changes. The copy's buffer must not be taken for a list
 * node.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 1000

static double in[N], out[N];

struct node {
    int weight;
    struct node *next;
};

static struct cell {
    struct node *head;
    double *values;
    int visits;
} cells[N];

int main(void)
{
    double checksum = 0.0;

    for (int i = 0; i < N; i++)
        in[i] = i * 7919 % N;

    for (int i = 0; i < N; i++) {
        cells[i].head = calloc(1, sizeof(struct node));
        cells[i].values = malloc(2 * sizeof(double));
        cells[i].values[0] = cells[i].values[1] = in[i];
    }
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        struct cell cell = cells[i];

        for (struct node *node = cell.head; node; node = node->next)
            out[i] += cell.values[1] + node->weight;
        memset(&cells[i].visits, 0, sizeof(int));
    }

    for (int i = 0; i < N; i++)
        checksum += (i % 13 + 1) * out[i];
    printf("checksum %.12e\n", checksum);
    return 0;
}
