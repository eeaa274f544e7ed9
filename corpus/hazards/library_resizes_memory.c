/* getline grows a buffer where it lies, so the size that malloc gave it no longer holds.
 * expect: either
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    static int order[5000];
    FILE *file = tmpfile();
    for (int i = 0; i < 5000; i++) {
        fputc('a' + i % 26, file);
        order[i] = i * 7 % 5000;
    }
    rewind(file);
    size_t room = 2000;
    char *line = realloc(malloc(100000), room); /* leaves room behind it */
    long length = getline(&line, &room, file), sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < length; i++)
        sum += line[order[i]] * (i % 3);
    printf("%ld %ld\n", length, sum);
    free(line);
    return 0;
}
