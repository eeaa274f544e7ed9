/* The state has passed through library code that is not read, so its pointers may lead anywhere.
 * Strings in the time loop must still fetch no array, and nor may an argument that is made before
 * the first launch.
 * launches: 41
 * to-device: 400100
 * to-host: 2000
 */
#include <cstdio>
#include <functional>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

struct State {
    std::string folder, limit;
    int n = 50000;
    double *field = nullptr;
};

static void for_each_word(const std::string &text, const std::function<void(const std::string &)> &use)
{
    std::istringstream words(text);
    words.rdbuf()->pubsync();
    for (std::string word; words >> word;)
        use(word);
}

static State start(const std::vector<std::string> &words)
{
    State state;
    for_each_word(words.size() > 9 ? "x" : "", [&](const std::string &it) { state.folder = it; });
    state.field = new double[state.n];
#pragma omp parallel for
    for (int i = 0; i < state.n; i++)
        state.field[i] = i % 13;
    return state;
}

static double advance(State &state, std::string &limit)
{
    double most = 0;
#pragma omp parallel for reduction(max : most)
    for (int i = 0; i < state.n; i++) {
        state.field[i] = 0.5 * state.field[i] + i % 7;
        most = state.field[i] > most ? state.field[i] : most;
    }
    limit = most > 11.99 ? "sound" : "speed";
    return most;
}

int main(int argc, char **argv)
{
    State state = start(std::vector<std::string>(argv, argv + argc));
    for (int step = 0; step < 40; step++) {
        double most = advance(state, state.limit);
        if (!state.folder.empty() || step % 10 == 0)
            std::cout << state.limit << ' ' << most << '\n';
    }
    delete[] state.field;
    return 0;
}
