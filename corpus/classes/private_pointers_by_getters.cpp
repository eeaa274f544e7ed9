// Host calls name a private pointer by its getter, unless another function of that name does more.
#include <cstdio>

template <class T> class Row {
public:
    explicit Row(int count) : cells(new T[count]()) {}
    ~Row() { delete[] cells; }
    T &operator[](int at) const { return cells[at]; }
    T *data() const { return cells; }

private:
    T *cells;
};

class Watched {
public:
    explicit Watched(int count) : cells(new double[count]()) {}
    ~Watched() { delete[] cells; }
    double &operator[](int at) { return cells[at]; }
    const double *data() const { return cells; }
    double *data() { return ++handed_out, cells; }
    int handed_out = 0;

private:
    double *cells;
};

int main() {
    const int count = 600;
    Row<double> row(count);
    Watched watched(count);
    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int at = 0; at < count; at++) {
            row[at] += at;
            watched[at] += row[at];
        }
        for (int from = 1; from < 20; from++)
            for (int at = 1; at < count; at += from) {
                row[at * 7 % count] += row[at - 1] / 64;
                watched[at * 11 % count] -= watched[at - 1] / 64;
            }
    }
    std::printf("%.6g %.6g %d\n", row[77], watched[77], watched.handed_out);
}
