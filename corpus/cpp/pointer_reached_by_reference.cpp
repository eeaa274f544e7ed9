/* Each row is a recurrence, which reads its last element through a lambda's capture, a reference,
 * or the address of the row's pointer. No inner loop may be spread.
 * launches: 3
 * mapping: i on x
 * mapping: j on x
 * mapping: r on x
 */
#include <cstdio>
#include <vector>

typedef double *Row;

static double before(const Row &row, int k) { return row[k - 1]; }

int main()
{
    const int n = 40, m = 300;
    std::vector<double> cells(n * m, 1.0);
    double *all = cells.data(), sum = 0;

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        double *row = all + i * m;
        auto previous = [&](int k) { return row[k - 1]; };
        for (int k = 1; k < m; k++)
            row[k] = previous(k) + 2;
    }
#pragma omp parallel for
    for (int j = 0; j < n; j++) {
        Row row = all + j * m;
        for (int k = 1; k < m; k++)
            row[k] += before(row, k) / 2;
    }
#pragma omp parallel for
    for (int r = 0; r < n; r++) {
        double *row = all + r * m, **where = &row;
        for (int k = 1; k < m; k++)
            row[k] -= (*where)[k - 1] / 4;
    }

    for (int i = 0; i < n * m; i++)
        sum += cells[i] * (1 + i % 17);
    std::printf("%.12e\n", sum);
}
