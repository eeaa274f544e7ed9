/* A base whose padding holds a member of the derived class, and references into temporaries. */
#include <cstdio>
#include <utility>

struct Base {
    Base() {}
    double weight = 1;
    char kind = 2;
};
struct Middle : Base {};
struct Whole : Middle {
    char tag = 3;
};

struct Two {
    int values[2], more;
};
static Two two(int i) { return {{i, 2 * i}, 3 * i}; }

enum { N = 90 };
static Whole wholes[N];
static Middle others[N];

static void exchange(Base &a, Base &b) { std::swap(a, b); }
static void assign(Middle &to, const Middle &from) { to = from; }

int main() {
    for (int i = 0; i < N; i++)
        wholes[i].tag = i;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        const int &element = two(i).values[1], &member = two(i + 1).more;
        others[i].weight = element + member;
        if (i % 2)
            exchange(wholes[i], others[i]);
        else
            assign(wholes[i], others[i]);
    }
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += i * (wholes[i].tag + wholes[i].weight);
    std::printf("%.0f\n", sum);
}
