/* A host loop that would overwrite an array is left by an exception, so the rest keeps the kernel's values. */
#include <cstdio>
#include <string>
#include <vector>

int main()
{
    const int n = 3000;
    std::vector<int> values(n);
    std::vector<std::string> words(n, "12");
    words[n / 2] = "x";
    int *first = values.data();
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        first[i] = i;
    try {
        for (int i = 0; i < n; i++)
            first[i] = std::stoi(words[i]);
    } catch (const std::exception &) {
        std::printf("%d %d\n", first[1], first[n - 1]);
    }
}
