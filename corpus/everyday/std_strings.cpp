/* Loops read, compare, search and change strings, short and long, which the host changes in between.
 */
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <string>
#include <vector>

struct Options {
    bool traces;
    std::string name;
};

static int common_length(const std::string &a, const std::string &b)
{
    const int rows = a.size(), columns = b.length();
    std::vector<std::vector<int>> best(rows + 1, std::vector<int>(columns + 1));
    for (int sum = 2; sum <= rows + columns; sum++) {
#pragma omp parallel for
        for (int i = std::max(1, sum - columns); i <= std::min(rows, sum - 1); i++) {
            int j = sum - i;
            best[i][j] = a[i - 1] == b[j - 1] ? best[i - 1][j - 1] + 1 : std::max(best[i - 1][j], best[i][j - 1]);
        }
    }
    return best[rows][columns];
}

static void shout(std::string &text)
{
#pragma omp parallel for
    for (size_t i = 0; i < text.size(); i++)
        text[i] = std::toupper(text.at(i));
}

static long matches(const std::string &text, const Options &options)
{
    long count = 0;
#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < 60; i++) {
        if (options.traces)
            std::fclose(std::tmpfile());
        count += text.find(options.name, i) == size_t(i);
        count += 100 * (text.find('e', i) != std::string::npos) + 10000 * (text.find("", i) == size_t(i));
        count += (options.name == "abe") + 2 * (text < options.name) + 4 * (text.compare("ab") > 0);
        for (char letter : options.name)
            count += letter == 'b' && !text.empty() && text.back() != 'a';
    }
    return count;
}

int main(int argc, char **)
{
    std::string text, brief = "abcab";
    for (int i = 0; i < 40; i++)
        text += char('a' + i * i % 5);
    std::vector<std::string> held = {text, brief};
    Options *options = new Options{argc > 5, "abe"};
    std::printf("%d %ld\n", common_length(text, brief), matches(text, *options));
    text.insert(3, "cab");
    options->name = "b";
    std::printf("%d %ld\n", common_length(brief, text), matches(text, *options));
    std::printf("%ld %ld\n", matches("", *options), matches(held[0], *options));
    held = {std::string(30, 'b'), "e"};
    std::printf("%ld %ld\n", matches(held[0], *options), matches(held[1], *options));
    shout(text);
    shout(brief);
    shout(options->name);
    std::printf("%s %s %c\n", text.c_str(), (brief + options->name).c_str(), text[4]);
    delete options;
}
