/* What changes memory beside the loops: other threads, and memset and its kin. */
#include "mock.h"

#include <pthread.h>

enum { COUNT = 1 << 10 };

/* The store stands for that of a thread which announces nothing. */
CASE(what_a_library_writes_meanwhile_survives) {
    long *values = counting(COUNT), count = COUNT / 2;
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *array = omp2gpu_pointer(launch, "values", values, OMP2GPU_ESCAPED);
    omp2gpu_uses(array, OMP2GPU_WRITE, OMP2GPU_WHOLE);
    CHECK(RUN(launch, add_one, OMP2GPU_ARRAY(array), OMP2GPU_VALUE(count)));
    values[COUNT - 1] = -1;
    CHECK(counts_from(values, count, 1));
    omp2gpu_host_reads_all(values);
    CHECK(values[COUNT - 1] == -1 && values[count] == count);
}

static void *try_both(void *arrays) {
    long **both = arrays;
    CHECK(!increment(both[0], COUNT) && increment(both[1], COUNT));
    return NULL;
}

static void *claim_and_try(void *arrays) {
    long **both = arrays;
    omp2gpu_thread_begins(0);
    omp2gpu_host_writes(both[0] + 5, 1);
    pthread_t other;
    CHECK(!pthread_create(&other, NULL, try_both, both) && !pthread_join(other, NULL));
    omp2gpu_host_reads_anything();
    CHECK(!increment(both[1], COUNT));
    return NULL;
}

CASE(a_thread_claims_what_it_announces_until_it_ends) {
    long *both[] = {counting(COUNT), counting(COUNT)};
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, claim_and_try, both) && !pthread_join(thread, NULL));
    CHECK(increment(both[0], COUNT) && counts_from(both[0], COUNT, 2));
    CHECK(counts_from(both[1], COUNT, 2));
}

CASE(bulk_operations_follow_their_data) {
    long *values = counting(COUNT), *copy = counting(COUNT);
    CHECK(increment(values, COUNT));
    omp2gpu_memcpy(copy, values, LONGS(COUNT));
    omp2gpu_memset((char *)values + 1, 0xff, LONGS(COUNT) - 1);
    CHECK(UP == LONGS(COUNT) && DOWN == 0 && counts_from(copy, COUNT, 1));
    omp2gpu_memmove(values + 1, values, LONGS(2));
    omp2gpu_host_reads_all(values);
    CHECK(values[0] == -255 && values[1] == -255 && values[2] == -1 && values[COUNT - 1] == -1);
}
