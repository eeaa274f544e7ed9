// Recursive calls take temporaries and their caller's variables by reference, also in tail position.
#include <cstdio>

struct Ray {
    double x, y;
    Ray operator-() const { return {-x, -y}; }
    Ray turned(double by) const { return {y * by, x + 1}; }
};

static double facing(const Ray &ray, const Ray &normal, int flips) {
    if (flips < 3)
        return facing(-normal, ray.turned(2), flips + 1);
    return ray.x * normal.y;
}

static void trace(const Ray &ray, int depth, double &light) {
    light += facing(ray, Ray{1, 2}, 0);
    if (depth == 0)
        return;
    Ray bent = ray.turned(0.5);
    double own = 0;
    trace(bent, depth - 1, own);
    trace(-bent, depth - 1, light);
    light += own * ray.y;
}

int main() {
    static double image[100];
#pragma omp parallel for
    for (int pixel = 0; pixel < 100; pixel++) {
        double light = 0;
        trace(Ray{0.25 * pixel, 1}, 3, light);
        image[pixel] = light;
    }
    std::printf("%.4f %.4f\n", image[3], image[99]);
}
