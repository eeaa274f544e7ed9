/* Inner loops whose length the data decides, in every place that a lane can be refilled from: in a callee
 * that returns from them, under a branch, inside another loop, and in a nest of two spread loops.
 * mapping: i on x, idle lanes refilled
 * mapping: i on x, idle lanes refilled
 * mapping: i on x, idle lanes refilled
 * mapping: column on x, row on y, idle lanes refilled
 */
#include <stdio.h>

#define N 3001

typedef struct {
    unsigned seed;
    int place[2];
} Walker;

static unsigned draw(unsigned *seed)
{
    *seed = *seed * 741103597u + 12347u;
    return *seed >> 16;
}

static int escapes(Walker *w, int radius)
{
    if (radius == 0)
        return 0;
    for (int steps = 1;; steps++) {
        switch (draw(&w->seed) % 5) {
        case 0:
            continue;
        case 1:
            if (draw(&w->seed) % 16 == 0)
                return -steps;
            break;
        default:
            for (int axis = 0; axis < 2; axis++) {
                w->place[axis] += (int)(draw(&w->seed) % 3) - 1;
                if (w->place[axis] * w->place[axis] > radius * radius)
                    return steps;
            }
        }
    }
}

int length[N], tries[N], grid[41][153];

int main(void)
{
    long escaped = 0, moved = 0, sum = 0;
    int tally[8] = {0};

#pragma omp parallel for reduction(+ : escaped, moved, tally[:8])
    for (int i = 0; i < N; i++) {
        Walker w = {i * 2654435761u, {i % 2}};
        if (escapes(&w, i % 7) > 0)
            escaped++;
        moved += w.place[0] + 3 * w.place[1];
        tally[w.seed >> 29]++;
    }

#pragma omp parallel for
    for (unsigned long i = 5; i <= N + 4; i++) {
        unsigned long x = i;
        int seen[3] = {1}, steps = 0;
        length[i - 5] = -1;
        if (i % 11 == 0)
            continue;
        if (i % 3) {
            while (x != 1) {
                x = x % 2 ? 3 * x + 1 : x / 2;
                seen[x % 3]++;
                if (++steps == 100)
                    break;
            }
            if (steps % 13 == 0)
                continue;
        } else {
            steps = 1000;
        }
        length[i - 5] = steps + seen[0] * seen[2] - seen[1];
    }

#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        unsigned seed = i;
        int total = 0, sample;
        for (sample = 0; sample < 12; sample++) {
            unsigned value;
            if (sample % 4 == i % 4)
                continue;
            do
                value = draw(&seed) % 100, total++;
            while (value > 20);
            if (value == 0)
                break;
            if (value == 1)
                continue;
            total += value;
        }
        tries[i] = total * 32 + sample;
    }

#pragma omp parallel for
    for (int row = 40; row >= 1; row--) {
        unsigned start = row * row;
        for (int column = 2; column < 153; column += 3) {
            unsigned seed = start + column * 977;
            int count = 0;
            while (draw(&seed) % 9)
                count++;
            grid[row][column] = count;
        }
    }

    for (int i = 0; i < N; i++)
        sum += (length[i] + 3L * tries[i] + 7 * grid[i % 41][i % 153]) * (1 + i % 61);
    printf("%ld %ld %d %d %ld\n", escaped, moved, tally[0], tally[7], sum);
    return 0;
}
