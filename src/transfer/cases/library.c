/* With no main, any external function may be called from outside. */
void report(void);

void step(double *v, int n)
{
+    OMP2GPU_ENTRY_POINT;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        v[i] *= 2;
}

double peek(double *v) { return v[0]; }

void run(double *v, int n)
{
+    OMP2GPU_ENTRY_POINT;
    for (int t = 0; t < n; t++) {
+        omp2gpu_resume();
        step(v, n);
        if (t % 100 == 0)« {»
+            omp2gpu_call_unseen();
            report();
+        }
    }
}
