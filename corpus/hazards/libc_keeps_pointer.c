/* strtok goes on in a text that a kernel has changed since the first call.
 * expect: device
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *text = calloc(1000, 1);
    strcpy(text, "key aa bb cc");
    puts(strtok(text, " "));
#pragma omp parallel for
    for (int i = 4; i < 12; i++)
        if (text[i] != ' ')
            text[i] -= 32;
    char *word = strtok(NULL, " ");
    printf("%s\n", word);
    return 0;
}
