/* A thread loads the next batch while kernels work on the last one.
 * launches: 10
 * to-device: 880000 (the totals once, and each batch)
 * to-host: 80000
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define N 10000

struct job {
    long *batch;
    int number;
};

static void *load(void *given)
{
    struct job *job = given;
    for (int i = 0; i < N; i++)
        job->batch[i] = (i + job->number) % 13;
    return NULL;
}

int main(void)
{
    long *total = calloc(N, sizeof *total), *batches[2] = {0};
    pthread_t loader;
    for (int k = 0; k < 2; k++)
        batches[k] = calloc(N, sizeof(long));
    for (int step = 0; step < 10; step++) {
        struct job job = {batches[step % 2], step};
        const long *batch = batches[1 - step % 2];
        pthread_create(&loader, NULL, load, &job);
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            total[i] += batch[i];
        pthread_join(loader, NULL);
    }
    long sum = 0;
    for (int i = 0; i < N; i++)
        sum += total[i] * (i % 7);
    printf("%ld\n", sum);
    return 0;
}
