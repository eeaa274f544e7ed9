/* Recursion at the end of a function, in a tree, between two functions, and over shared and own memory.
 * expect: device
 * launches: 2
 */
#include <stdio.h>

#define N 200
typedef struct { double sum; int leaves; } tally;
static int rows[N][24];
static long results[N];

static int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int is_odd(unsigned n);
static int is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
static int is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

static tally integrate(double low, double high, double width)
{
    if (high - low <= width)
        return (tally){(high - low) * low * high, 1};
    tally left = integrate(low, (low + 2 * high) / 3, width), right = integrate((low + 2 * high) / 3, high, width);
    return (tally){left.sum + right.sum, left.leaves + right.leaves};
}

static int queens(int *columns, int row, int size)
{
    int found = row == size;
    for (int column = 0; column < size && row < size; column++) {
        int is_free = 1;
        for (int r = 0; r < row; r++)
            is_free &= columns[r] != column && (columns[r] - column) * (columns[r] - column) != (row - r) * (row - r);
        columns[row] = column;
        if (is_free)
            found += queens(columns, row + 1, size);
    }
    return found;
}

static void quicksort(int *items, int low, int high)
{
    if (low >= high)
        return;
    int split = low;
    for (int k = low; k <= high; k++)
        if (items[k] <= items[high]) {
            int kept = items[k];
            items[k] = items[split];
            items[split++] = kept;
        }
    quicksort(items, low, split - 2);
    quicksort(items, split, high);
}

int main(void)
{
    double area = 0;
    unsigned long hash = 0;
#pragma omp parallel for reduction(+ : area)
    for (int i = 0; i < N; i++) {
        int columns[6];
        tally part = integrate(0, 1 + i % 9, 0.3);
        area += part.sum + part.leaves;
        results[i] = gcd(i * 91, 546) + 1000 * fibonacci(i % 13) + 7 * is_even(i % 30) + 100000 * queens(columns, 0, i % 7);
    }
#pragma omp parallel for reduction(+ : hash)
    for (int i = 0; i < N; i++) {
        int row[24];
        for (int k = 0; k < 24; k++)
            row[k] = (i + k * k * 37) % 101;
        quicksort(row, 0, 23);
        for (int k = 0; k < 24; k++)
            hash += (rows[i][k] = row[k]) * (k + 1) + results[i];
    }
    printf("%.10e %lu %d\n", area, hash, rows[7][11]);
    return 0;
}
