/* An array from `new T[m]()` starts at zero in every iteration, though its memory is used again.
 * launches: 3
 */
#include <cstdio>
#include <vector>

int main()
{
    int n = 5000, m = 9;
    std::vector<double> out(n);
    double sum = 0;

    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            double *bins = new double[m]();
            for (int k = 0; k < 20; k++)
                bins[(i + k * k) % m] += k;
            out[i] += bins[i % m] + 2 * bins[3];
            delete[] bins;
        }
    }

    for (int i = 0; i < n; i++)
        sum += out[i] * (1 + i % 7);
    std::printf("%.12e\n", sum);
}
