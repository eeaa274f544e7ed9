/* A capture by value is taken when the lambda is made, also for one that a loop's body defines, and
 * a captured reference or `this` sees later changes.
 * expect: either
 */
#include <cstdio>
#include <vector>

struct Field {
    std::vector<double> cells;
    double gain;
    void raise()
    {
        auto raised = [=](int i) { return cells[i] * gain; };
        gain += 1;
#pragma omp parallel for
        for (int i = 0; i < (int)cells.size(); i++)
            cells[i] = raised(i);
    }
};

int main()
{
    const int n = 3000;
    Field field{std::vector<double>(n, 1.0), 0.5};
    std::vector<double> out(n);
    char small = 3;
    double early = 2, late = 5;
    auto by_value = [=](int i) { return small * early + i % n; };
    auto mixed = [&, early](int i) { return late * early + by_value(i); };
    auto shadowing = [=](double late) { double early = late + small; return early; };
    small = 9, early = 100, late = 7;
    field.raise();
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double own = i;
        auto before = [=]() { return own; };
        auto bump = [&](double by) { own += by; return own; };
        bump(1);
        double twice = bump(2);
        out[i] = mixed(i) + shadowing(i) + before() * 1000 + own + twice + field.cells[i];
    }
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += out[i] * (i % 5 + 1);
    std::printf("%.12e\n", sum);
    return 0;
}
