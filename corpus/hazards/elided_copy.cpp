/* A named result is built in place, so its counting copy constructor does not run.
 * expect: either
 */
#include <cstdio>

struct Ray {
    int generation;
    Ray(int start) : generation(start) {}
    Ray(const Ray &parent) : generation(parent.generation + 1) {}
};

static Ray primary(int start)
{
    Ray ray(start);
    ray.generation *= 2;
    return ray;
}

int main()
{
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 1000; i++)
        sum += primary(i).generation;
    std::printf("%ld\n", sum);
}
