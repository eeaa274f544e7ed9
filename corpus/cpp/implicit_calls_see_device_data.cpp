/* Code that no call names uses what a loop left on the device: a destructor, a copy constructor,
 * an operator under std::sort, and a template with two instances.
 * expect: device
 * launches: 4
 */
#include <algorithm>
#include <cstdio>
#include <vector>

namespace {

const int n = 5000;
std::vector<double> level;

template <class T> class Field {
public:
    explicit Field(int size) : cells(size) {}
    Field(const Field &other) : cells(other.cells) { std::printf("copy %.12e\n", cells[7]); }
    ~Field() { std::printf("end %.12e\n", cells[9]); }
    T &operator[](int i) { return cells[i]; }
    T operator[](int i) const { return -cells[i]; }
    void raise(T by);

private:
    std::vector<T> cells;
};

template <class T> void Field<T>::raise(T by)
{
    const int size = cells.size();
#pragma omp parallel for
    for (int i = 0; i < size; i++)
        (*this)[i] += by * i;
}

struct Probe {
    int at;
    bool operator<(const Probe &other) const { return level[at] < level[other.at]; }
};

template <class T> double total(const T *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

void flood(const Field<double> &from, std::vector<int> &marks)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        level[i] += from[i];
        marks[i] += i % 7;
    }
}

}

int main()
{
    level.resize(n);
    std::vector<int> marks(n);
    Probe probes[3] = {{10}, {30}, {20}};
    Field<double> field(n);
    field.raise(0.5);
    {
        Field<double> copy(field);
        flood(copy, marks);
        std::sort(probes, probes + 3);
        copy.raise(2);
    }
    flood(field, marks);
    std::printf("order %d %d %d\n", probes[0].at, probes[1].at, probes[2].at);
    std::printf("totals %.12e %.12e\n", total(level.data(), n), total(marks.data(), n));
    field.raise(1);
    return 0;
}
