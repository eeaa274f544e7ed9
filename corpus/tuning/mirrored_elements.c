/* Each inner iteration sets an element and its mirror image, which meet only on the diagonal. That
 * stops being true where rows are shorter than the loop.
 * expect: device
 * launches: 3
 * mapping: j on x, i on y
 * mapping: column on x, row on y
 * races: none
 */
#include <stdio.h>

enum { N = 40 };

static double m[N * N + N];

static void upper(int n, int pitch)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < N; j++) {
            m[i * pitch + j] += i + 2 * j;
            m[j * pitch + i] = m[i * pitch + j];
        }
}

static void lower(int n)
{
#pragma omp parallel for
    for (int row = 0; row < n; row++)
        for (int column = 0; column <= row; column++)
            m[column * n + row] = m[row * n + column] = m[row * n + column] / 2 + column;
}

int main(void)
{
    double sum = 0;
    for (int i = 0; i < N * N; i++) m[i] = i % 17;
    upper(N, N);
    upper(1, 7);
    lower(N);
    for (int i = 0; i < N * N; i++) sum += m[i] * (i % 251 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
