#include "check.h"

static struct {
    const char *name;
    void (*run)(void);
} cases[128];
static size_t case_count;

void add_case(const char *name, void (*run)(void)) {
    CHECK(case_count < OMP2GPU_COUNT(cases));
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

long *counting(long count) {
    long *values = malloc(LONGS(count));
    for (long index = 0; index < count; index++) {
        values[index] = index;
    }
    return values;
}

bool counts_from(const long *values, long count, long first) {
    omp2gpu_host_reads(values, count);
    for (long index = 0; index < count; index++) {
        if (values[index] != first + index) {
            return false;
        }
    }
    return true;
}

int main(int count, char **arguments) {
    for (size_t index = 0; index < case_count; index++) {
        if (count == 1) {
            puts(cases[index].name);
        } else if (strcmp(cases[index].name, arguments[1]) == 0) {
            cases[index].run();
            return 0;
        }
    }
    return count > 1;
}
