/* For `omp2gpu doctor`: says so if a target region leaves the host. */
#include <omp.h>
#include <stdio.h>

int main(void) {
    int is_host = 1;
#pragma omp target map(from : is_host)
    is_host = omp_is_initial_device();
    if (!is_host) {
        puts("a test program runs on a device");
    }
    return 0;
}
