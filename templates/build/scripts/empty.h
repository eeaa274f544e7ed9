/* The compiler wrappers compile this in place of a source that omp2gpu generated. */
typedef int omp2gpu_nothing;
