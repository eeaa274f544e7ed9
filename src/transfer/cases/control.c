/* Calls stay behind conditions and early returns, and come again after each launch. */
#include <omp.h>
#include <stdlib.h>

static int step(int *v)
{
#pragma omp parallel for
    for (int i = 0; i < 9; i++)
        v[i]++;
    return 1;
}

static int ascending(const void *p, const void *q)
{
    const int *a = p, *b = q;
    return *a - *b;
}

static void sometimes(int *v, int day)
{
    if (day % 5)
        return;
+    omp2gpu_host_writes(v, 9);
    qsort(v, 9, sizeof *v, ascending);
}

int main(void)
{
    int v[9] = {0}, day = 0;
+    OMP2GPU_TRACK_LOCAL(v);
+    omp2gpu_wait();
    double start = omp_get_wtime();
    v[1] = 1;
    __asm__ volatile("rdtsc" : "=a"(day) : : "edx");
again:
    ;
+    omp2gpu_host_writes(&v[2], 1);
    v[2]++;
    while («(omp2gpu_host_reads(v, 1), »v[0] < 9«)»)
        step(v);
    v[3] = «OMP2GPU_THEN(»step(v)«, omp2gpu_host_writes(&v[3], 1))»;
    sometimes(v, day);
    if (++day < 9)
        goto again;
+    omp2gpu_host_overwrites(v, 9);
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 9; i++)
        v[i] = 0;
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < 9; i++)
            v[i] += i;
#pragma omp single
+        {
+        omp2gpu_host_reads(&v[4], 1);
        day = v[4];
+        }
    }
+    omp2gpu_wait();
    return omp_get_wtime() > start;
}
