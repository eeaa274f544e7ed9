#define THREADS 4
#define SUM(x) reduction(+ : x)
#define PRAGMA(x) _Pragma(#x)
#define FOR(i) PRAGMA(omp parallel for private(i) num_threads(THREADS)) for (i = 0;;)
#define same(x) x
#pragma omp parallel for SUM(s) \
    num_threads(THREADS) /* why */
#pragma unknown THREADS
a; FOR(k) b; same(c _Pragma("omp barrier") d)
_Pragma("note \"quoted\"") e
#  pragma omp barrier
