// A struct that holds OpenMP's locks has the layout that the user's compiler gives it.
#include <cstdio>
#include <omp.h>
#include <vector>

struct Node {
    omp_lock_t lock;
    float weight;
    omp_nest_lock_t nested;
    int degree;
};

int main() {
    std::vector<Node> nodes(100);
#pragma omp parallel for
    for (int i = 0; i < 100; i++) {
        nodes[i].weight = 0.5f * i;
        nodes[i].degree = i % 7;
    }
    std::printf("%g %d\n", nodes[9].weight, nodes[99].degree);
}
