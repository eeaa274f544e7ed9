/* Ranges are exact where subscripts are affine, and only sure writes overwrite. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 64
#define SWAP(a, b) sum = a; a = b; b = sum

struct cell { double mass, speed; };

static double grid[N][N], fixed[N];

static void step(double *v, struct cell *cells, int n)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        grid[i][i] = v[i] = cells[i].mass += fixed[i];
}

int main(int n, char **argv)
{
    double *v = calloc(n, sizeof *v), sum = 0;
    struct cell *cells = calloc(n, sizeof *cells);
    int i, j;

    for (i = 0; i < n; i++)
        v[i] = fixed[i] = i;
    step(v, cells, n);
    sum += fixed[3];
+    omp2gpu_host_overwrites(&v[1], n - 1);
    for (i = 1; i < n; i++)
        v[i] = 0;
+    omp2gpu_host_overwrites_2d(&grid[0][2], 1, N, N);
    for (i = 0; i < N; i++)
        grid[i][2] = 1;
+    omp2gpu_host_reads(cells, n);
    for (i = 0; i < n; i++)
        sum += cells[i].speed;
    step(v, cells, n);
+    omp2gpu_host_writes(v, n);
    for (i = 0; i < n; i++)
        if (i % 2)
            v[i] = 0;
+    omp2gpu_host_reads_object(grid);
+    omp2gpu_host_reads(v, 1);
    for (i = 0; i < N; i++)
        for (j = 0; j < N; j++)
            sum += grid[i][j] + v[0];
    printf("%g\n", grid[5][6]);
    step(v, cells, n);
+    omp2gpu_host_writes(v, 1);
+    omp2gpu_host_writes(&v[n], 1);
    SWAP(v[0], v[n]);
    step(v, cells, n);
    if (n > 9)« {»
+        omp2gpu_host_overwrites(v, n);
        memset(v, 0, n * sizeof *v);
+    }
    for (i = 0; i < n; i++)
        sum += «OMP2GPU_READING(»v[rand()]«)»;
    «omp2gpu_»fread(v, sizeof *v, n, stdin);
    free(v);
    return sum > 0;
}
+
+OMP2GPU_AT_START(omp2gpu_globals_of_main)
+{
+    OMP2GPU_TRACK_STATIC(grid);
+    OMP2GPU_TRACK_STATIC(fixed);
+}
