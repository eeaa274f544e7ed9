// A prefetch is dropped, but what its operand does is kept. The classes are aligned beyond a device's types.
#include <cstdio>

struct alignas(32) Point { double x, y, z; };
struct Body { int id; Point place; };

int main() {
    static double ahead[101];
    static Body bodies[100];
#pragma omp parallel for
    for (int i = 0; i < 100; i++) {
        int next = i;
        __builtin_prefetch(ahead + next++, 1, 3);
        ahead[i] = next;
        bodies[i] = Body{i, {1, 2, double(next)}};
    }
    std::printf("%g %g\n", ahead[5], bodies[7].place.z);
}
