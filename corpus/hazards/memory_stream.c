/* A stream from `fmemopen` keeps its buffer, so a later `fread` reads what a loop has written there.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    int n = 1000;
    double *frame = calloc(n, sizeof *frame), head[4];
    FILE *stream = fmemopen(frame, n * sizeof *frame, "r");
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        frame[i] = i + 1;
    if (fread(head, sizeof *head, 4, stream) != 4)
        return 1;
    printf("%.1f\n", head[3]);
    return 0;
}
