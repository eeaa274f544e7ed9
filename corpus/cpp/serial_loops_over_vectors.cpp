/* Loops without a pragma in a method and over references to vectors.
 * serial: 2
 * launches: 60
 * to-device: 160000
 * to-host: 160000
 */
#include <cstdio>
#include <vector>

static void copy(std::vector<double> &to, const std::vector<double> &from)
{
    for (std::size_t i = 0; i < to.size(); ++i)
        to[i] = from[i];
}

class Rod {
  public:
    explicit Rod(int cells) : cells(cells), heat(cells, 1.0), next(cells, 0.0) {}

    void step()
    {
#pragma omp parallel for
        for (int i = 0; i < cells; i++)
            next[i] = heat[cells - 1 - i] + i % 5;
        copy(heat, next);
        for (int i = 0; i < cells; i++)
            heat[i] *= 0.75;
    }

    double total() const
    {
        double sum = 0.0;
        for (int i = 0; i < cells; i++)
            sum += heat[i] * (i % 7 + 1);
        return sum;
    }

  private:
    int cells;
    std::vector<double> heat, next;
};

int main()
{
    Rod rod(20000);
    for (int step = 0; step < 20; step++)
        rod.step();
    std::printf("%.12e\n", rod.total());
}
