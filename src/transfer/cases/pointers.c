/* A pointer is loaded ahead of the code only if the code surely loads it too. */
#include <stdlib.h>

struct field { int n; double *u; struct field *next; };

static void step(struct field *f)
{
#pragma omp parallel for
    for (int i = 0; i < f->n; i++)
        f->u[i] += 1;
}

static double at(const double *u, int i) { return u[i]; }

static double bounded(struct field *f)
{
    double sum = 0;
+    omp2gpu_host_reads(f->u, f->n);
    for (int i = 0; i < f->n; i++)
        sum += at(f->u, i);
    return sum;
}

static double counted(struct field *f, int n)
{
    double sum = 0;
+    if (n > 0) omp2gpu_host_reads(f->u, n);
    for (int i = 0; i < n; i++)
        sum += f->u[i];
    return sum;
}

static double guarded(struct field *f, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        if (f)« {»
+            omp2gpu_host_reads(&f->u[i], 1);
            sum += f->u[i];
+        }
    return sum + (f ? «OMP2GPU_READING(»f->u[0]«)» : 0);
}

static double rows(double **table, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)« {»
+        if (n > 0) omp2gpu_host_reads(table[i], n);
        for (int j = 0; j < n; j++)
            sum += table[i][j];
+    }
    return sum;
}

static void triangle(double *m, int n, int at, int side)
{
+    omp2gpu_host_writes_2d(&m[(long)n * at + at], side, side, n);
    for (int i = 0; i < side; i++)
        for (int j = i; j < side; j++)
            m[(at + i) * n + at + j] = 0;
}

static void hashed(double *v, unsigned long key, unsigned top)
{
+    omp2gpu_host_reads(v, 7);
    double seen = v[key % 7];
+    omp2gpu_host_reads(&v[(long)(unsigned)(long)key], 1);
    seen += v[(unsigned)key];
+    omp2gpu_host_overwrites(&v[(long)(unsigned)((long)top + 1)], 1);
    v[++top] = seen;
}

int main(void)
{
    struct field f = {9, calloc(9, sizeof(double))};
+    OMP2GPU_KNOW_LOCAL(f);
    step(&f);
    hashed(f.u, 1, -1);
    triangle(f.u, 3, 1, 2);
    return bounded(&f) + counted(&f, 3) + guarded(&f, 3) + rows(&f.u, 1);
}
