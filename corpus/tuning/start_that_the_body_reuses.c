/* A loop over records starts at a variable that its body then uses for something else. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int rows = 3, n = 70001, i, j, k;
    double (*cells)[5] = calloc((size_t)rows * n, sizeof *cells), sum = 0;

#pragma omp parallel for private(j, k)
    for (i = 0; i < rows; i++) {
        k = 1;
        for (j = k; j < n; j++)
            for (k = 0; k < 5; k++)
                cells[i * n + j][k] += j % 11 + k;
    }

    for (i = 0; i < rows * n; i++)
        sum += (cells[i][0] + 2 * cells[i][4]) * (1 + i % 13);
    printf("%.12e\n", sum);
    return 0;
}
