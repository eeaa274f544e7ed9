/* The field comes out of a map of vectors, which is not read, so its pointer may lead anywhere.
 * Maps and lists of numbers in the time loop must still fetch no array.
 * launches: 20
 * to-device: 400000
 * to-host: 400000
 */
#include <cstdio>
#include <list>
#include <map>
#include <string>
#include <vector>

int main()
{
    const int n = 50000;
    std::map<std::string, std::vector<double>> fields;
    fields["heat"].resize(n, 2.0);
    double *heat = fields["heat"].data();
    std::map<int, double> history;
    std::list<double> recent;
    for (int step = 0; step < 20; step++) {
        double most = 0;
#pragma omp parallel for reduction(max : most)
        for (int i = 0; i < n; i++) {
            heat[i] = 0.5 * heat[i] + i % 7;
            most = heat[i] > most ? heat[i] : most;
        }
        history[step] = most;
        recent.push_back(most);
        std::printf("%g %g\n", history[step / 2], recent.back());
    }
    std::printf("%g\n", fields["heat"][5]);
}
