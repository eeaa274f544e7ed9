/* The destructor of a derived class prints what a loop wrote just before the scope ends.
 * expect: device
 * launches: 2
 */
#include <cstdio>

struct Output {
    virtual ~Output() {}
};
struct Last : Output {
    const double *values;
    explicit Last(const double *all) : values(all) {}
    ~Last() override { std::printf("last %.12e\n", values[4999]); }
};

int main()
{
    double *values = new double[5000]();
    for (int step = 1; step <= 2; step++) {
        Last last(values);
#pragma omp parallel for
        for (int i = 0; i < 5000; i++)
            values[i] += 0.5 * i * step;
    }
    delete[] values;
    return 0;
}
