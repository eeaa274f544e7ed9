/* An iteration's objects end in order, however their scope is left, and one owns memory. */
#include <cstdio>
#include <vector>

struct Stamp {
    long *trail, digit;
    Stamp(long *to, long d) : trail(to), digit(d) {}
    ~Stamp() { *trail = *trail * 7 + digit; }
};
struct Pair : Stamp {
    Stamp inner;
    explicit Pair(long *to) : Stamp(to, 1), inner(to, 2) {}
    ~Pair() { *trail = *trail * 7 + 3; }
};
class Buffer {
    double *cells;

public:
    explicit Buffer(int count) : cells(new double[count]) {}
    ~Buffer() { delete[] cells; }
    double &operator[](int at) { return cells[at]; }
};

static long early(long *trail, int i)
{
    Stamp stamp(trail, 4);
    if (i % 2)
        return *trail;
    Pair pair(trail);
    return -*trail;
}

static long rounds(long *trail, int i)
{
    Stamp whole(trail, 5);
    for (int k = 0; k < 3; k++) {
        Stamp round(trail, 6);
        switch ((i + k) % 3) {
        case 0: break;
        case 1: continue;
        }
        if (i % 7 == k)
            break;
    }
    return early(trail, i);
}

int main()
{
    const int n = 1000;
    std::vector<long> seen(n);
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        Buffer squares(4);
        if (i % 5 == 0)
            continue;
        for (int k = 0; k < 4; k++)
            squares[k] = k * k;
        long trail = 0, result = rounds(&trail, i);
        seen[i] = result + 3 * trail + (long)squares[i % 4];
    }
    unsigned long hash = 0;
    for (long value : seen)
        hash = hash * 31 + value;
    std::printf("%ld %ld %lu\n", seen[6], seen[7], hash);
}
