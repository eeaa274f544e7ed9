/* Code that is not understood names `this`, a reference and a namespace's array, which loops use
 * too. A derived class reads what they wrote.
 * expect: device
 * launches: 6
 */
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace tables {
double weight[4000];
int shift = 3;
double shifted(int i) { return weight[(i + shift) % 4000]; }
}

struct Reader {
    virtual double read(const double *cell) const { return *cell; }
};
struct Doubler : Reader {
    double read(const double *cell) const override { return 2 * *cell + tables::weight[5]; }
};

class Plate {
    std::string name;
    std::vector<double> heat;
    static constexpr double rate = 0.25;

public:
    Plate(int n) : name("plate"), heat(n, 1.0) {}
    void warm(const double &gain, std::map<std::string, double> &log)
    {
        log[name] += gain;
#pragma omp parallel for
        for (size_t i = 0; i < heat.size(); i++)
            heat[i] += rate * gain * tables::shifted(i);
        try {
            log.at(name) += std::accumulate(heat.begin(), heat.end(), gain);
        } catch (...) {
        }
    }
    const double *cell(int i) const { return &heat[i]; }
};

int main()
{
    using namespace tables;
    Plate plate(4000);
    std::map<std::string, double> log;
    Doubler doubler;
    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int i = 0; i < 4000; i++)
            weight[i] += i % 9 + shift;
        plate.warm(1.5 + step, log);
        shift += 2;
        std::printf("%.12e %.12e\n", doubler.read(plate.cell(77)), log["plate"]);
    }
    return 0;
}
