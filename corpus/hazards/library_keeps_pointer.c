/* strtok keeps a pointer into a text that a loop changes between two of its calls.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(void)
{
    enum { N = 6000 };
    char *text = malloc(N + 1);
    for (int i = 0; i < N; i++)
        text[i] = i == 3 ? ',' : 'a' + i % 7;
    text[N] = 0;
    strtok(text, ",");
#pragma omp parallel for
    for (int i = 4; i < N; i++)
        if (text[i] == 'c')
            text[i] = ',';
    int fields = 0;
    while (strtok(NULL, ","))
        fields++;
    printf("fields %d\n", fields);
}
