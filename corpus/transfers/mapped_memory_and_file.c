/* Kernels work on anonymous memory from mmap and on a shared mapping of a file, which must hold
 * their results once it is unmapped.
 * launches: 2
 */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define N 8192

int main(void)
{
    size_t bytes = N * sizeof(int);
    FILE *file = tmpfile();
    int value;
    long sum = 0;

    if (file == NULL || ftruncate(fileno(file), bytes) != 0)
        return 1;
    int *order = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *saved = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (order == MAP_FAILED || saved == MAP_FAILED)
        return 1;

#pragma omp parallel for
    for (int i = 0; i < N; i++)
        order[i] = i * 5 % N;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        saved[order[i]] = i % 19;

    printf("last %d\n", order[N - 1]);
    munmap(order, bytes);
    munmap(saved, bytes);
    for (int i = 0; fread(&value, sizeof value, 1, file) == 1; i++)
        sum += (long)value * (i % 23 + 1);
    printf("checksum %ld\n", sum);
    return 0;
}
