/* One call passes a matrix as both arguments, which makes the inner loop serial. Another loop is
 * skipped whenever its range would leave the array. A time loop keeps all of it on the device.
 * offload: directives
 * launches: 9
 * to-device: 20000
 * to-host: 20000
 */
#include <stdio.h>

#define SIDE 32

static double plate[SIDE][SIDE], other[SIDE][SIDE], edge[SIDE];

static void shift(double (*to)[SIDE], double (*from)[SIDE])
{
#pragma omp parallel for
    for (int i = 0; i < SIDE; i++)
        for (int j = 1; j < SIDE; j++)
            to[i][j] = 0.5 * from[i][j - 1] + 1.0;
}

int main(int argc, char **argv)
{
    int count = 100000000 * argc;
    double sum = 0.0;

    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            plate[i][j] = other[i][j] = (i * 5 + j) % 11;
    for (int step = 0; step < 3; step++) {
        shift(plate, plate);
        shift(other, plate);
#pragma omp parallel for
        for (int i = 0; i < SIDE; i++)
            edge[i] += other[i][SIDE - 1];
        if (count <= SIDE) {
#pragma omp parallel for
            for (int i = 0; i < count; i++)
                edge[i] = 0.0;
        }
    }
    for (int i = 0; i < SIDE; i++)
        sum += (edge[i] + plate[i][i] + other[i][3]) * (i + 1);
    printf("%.12e\n", sum);
    return 0;
}
