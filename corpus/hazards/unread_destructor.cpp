/* The destructor of a class with a base copies a vector that a loop has just filled.
 * expect: device
 */
#include <cstdio>
#include <vector>

static std::vector<double> field(5000), saved;

struct Scope {};
struct Checkpoint : Scope {
    ~Checkpoint() { saved = field; }
};

int main()
{
    {
        Checkpoint keep;
#pragma omp parallel for
        for (int i = 0; i < 5000; i++)
            field[i] = 0.5 * i;
    }
    double sum = 0;
    for (double value : saved)
        sum += value;
    std::printf("sum %.1f\n", sum);
}
