/* A kernel reaches a string's characters through a pointer that library code has handed back.
 * expect: either
 */
#include <any>
#include <cstdio>
#include <string>

int main()
{
    std::string text;
    text.resize(5000, 'a');
    std::any box = &text[0];
    char *letters = *std::any_cast<char *>(&box);
    for (int round = 0; round < 3; round++) {
#pragma omp parallel for
        for (int i = 0; i < 5000; i++)
            letters[i] += i % 3;
        std::printf("%zu\n", text.find('c'));
        text.replace(7, 1, "z");
    }
    std::printf("%s\n", text.substr(0, 12).c_str());
    return 0;
}
