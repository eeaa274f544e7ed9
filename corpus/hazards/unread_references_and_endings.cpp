/* References that the front end does not read, a deleter, and a destructor that swaps two pointers.
 * expect: device
 */
#include <cstdio>
#include <memory>
#include <vector>

constexpr int N = 1000;
static double *front, *back;

struct Swap {
    Swap() {}
    ~Swap()
    {
        double *old = front;
        front = back;
        back = old;
    }
};

static void fill(double *v, double offset)
{
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        v[i] = offset + i;
}

int main()
{
    std::vector<double> field(N);
    std::vector<double>::reference third = field[3];
    decltype(field[0]) fourth = field[4];
    fill(field.data(), 1);
    double copy = third;
    fill(field.data(), 2);
    std::printf("%.1f %.1f\n", copy, fourth);
    {
        std::shared_ptr<double> owner(new double[N], [](double *v) {
            std::printf("%.1f\n", v[5]);
            delete[] v;
        });
        double *owned = owner.get();
        fill(owned, 3);
    }
    front = new double[N];
    back = new double[N];
    Swap *swap = new Swap();
    fill(front, 4);
    fill(back, 5);
    std::printf("%.1f\n", front[6]);
    delete swap;
    std::printf("%.1f\n", front[6]);
}
