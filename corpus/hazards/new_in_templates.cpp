// In a template, `new T[n]` makes an array, and `new (place) T` constructs in the memory that it is given.
#include <cstdio>
#include <cstdlib>
#include <new>

struct Point { double x = 3, y = 4; };

template <class T> void construct_all(T *all, int count) {
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        new (all + i) T;
}

template <class T> void reset(T *all, int at) { new (all + at) T; }

template <class T> T series(int terms, T step) {
    T *all = new T[terms], sum = 0;
    for (int k = 0; k < terms; k++)
        all[k] = k * step;
    for (int k = 0; k < terms; k++)
        sum += all[k] * all[terms - 1 - k];
    delete[] all;
    return sum;
}

int main() {
    const int count = 100;
    Point *points = static_cast<Point *>(std::calloc(count, sizeof(Point)));
    construct_all(points, count);
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        points[i].x += series(40, 0.5 * i);
    reset(points, 7);
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        points[i].y += points[i].x;
    std::printf("%.1f %.1f %.1f\n", points[6].y, points[7].y, points[99].y);
}
