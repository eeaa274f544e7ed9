/* Nests with more independent loops than a grid has axes. The one that walks through memory must
 * be among those that are spread, also when it is the fourth, or the inner half of a tiled loop.
 * expect: device
 * launches: 3
 * mapping: x on x, y on y, image on z
 * mapping: d on x, c on y, a on z
 * mapping: j on x, i on y, 8 by 8 for each thread
 */
#include <stdio.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum { IMAGES = 3, CHANNELS = 14, HEIGHT = 17, WIDTH = 37, N = 160, BLOCK = 16 };

static double in[IMAGES][CHANNELS][HEIGHT][WIDTH], out[IMAGES][CHANNELS][HEIGHT][WIDTH];
static double left[N][N], right[N][N], result[N][N];

static void tiled_by_hand(int n)
{
#pragma omp parallel for
    for (int top = 0; top < n; top += BLOCK)
        for (int side = 0; side < n; side += BLOCK)
            for (int front = 0; front < n; front += BLOCK)
                for (int i = top; i < MIN(top + BLOCK, n); i++)
                    for (int j = side; j < MIN(side + BLOCK, n); j++)
                        for (int k = front; k < MIN(front + BLOCK, n); k++)
                            result[i][j] += left[i][k] * right[k][j];
}

int main(void)
{
    double sum = 0;
    int count = IMAGES * CHANNELS * HEIGHT * WIDTH;
    for (int i = 0; i < count; i++) ((double *)in)[i] = i % 23;
    for (int i = 0; i < N * N; i++) left[i / N][i % N] = i % 7, right[i / N][i % N] = i % 5 - 1;

#pragma omp parallel for
    for (int image = 0; image < IMAGES; image++)
        for (int channel = 0; channel < CHANNELS; channel++)
            for (int y = 0; y < HEIGHT; y++)
                for (int x = 0; x < WIDTH; x++)
                    out[image][channel][y][x] = in[image][channel][y][x] * channel + y;
#pragma omp parallel for collapse(4)
    for (int a = 0; a < IMAGES; a++)
        for (int b = 0; b < CHANNELS; b++)
            for (int c = 0; c < HEIGHT; c++)
                for (int d = 0; d < WIDTH; d++)
                    out[a][b][c][d] += a - b + c * d;
    tiled_by_hand(N - 3);

    for (int i = 0; i < count; i++) sum += ((double *)out)[i] * (i % 251 + 1);
    for (int i = 0; i < N * N; i++) sum += result[i / N][i % N] * (i % 241 + 1);
    printf("checksum %.14e\n", sum);
    return 0;
}
