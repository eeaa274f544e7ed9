/* Lanes share the search for a row's first best element, among ties and NaNs.
 * races: none
 * mapping: j on lanes, i on y
 * mapping: j on lanes, i on y, sites through shared memory
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void largest(int rows, int columns, const float *a, int *places)
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++) {
        float most = a[i * columns];
        int at = 0;
        for (int j = 1; j < columns; j++)
            if (most < a[i * columns + j]) {
                at = j;
                most = a[i * columns + j];
            }
        places[i] = at;
    }
}

static void nearest(int points, int count, const int *sites, int *places)
{
#pragma omp parallel for
    for (int i = 0; i < points; i++) {
        int least = 40, at = -1;
        for (int j = 0; j < count; j++) {
            int distance = abs(sites[j] - i);
            if (distance < least) {
                least = distance;
                at = j;
            }
        }
        places[i] += at * 100 + least;
    }
}

int main(int count, char **words)
{
    int rows = 30 + count, columns = 260 + count, points = 2060;
    float *a = malloc(rows * columns * sizeof(float));
    int *sites = malloc(columns * sizeof(int)), *places = calloc(points, sizeof(int));
    unsigned digest = 0;
    (void)words;
    for (int at = 0; at < rows * columns; at++) {
        a[at] = at % 87 == 0 ? NAN : at * 7 % 50;
        sites[at % columns] = at * 13 % 1500 / 10 * 10;
    }
    largest(rows, columns, a, places);
    nearest(points, columns, sites, places);
    for (int i = 0; i < points; i++)
        digest = digest * 31 + places[i];
    printf("%u\n", digest);
    free(a), free(sites), free(places);
    return 0;
}
