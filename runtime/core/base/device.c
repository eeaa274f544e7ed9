/* What is known of the device.
 * SPDX-License-Identifier: 0BSD
 */
#include "device.h"

omp2gpu_device_facts omp2gpu_facts;

__attribute__((weak)) void omp2gpu_device_expect(double work) { (void)work; }

__attribute__((weak)) void omp2gpu_device_flush(void) {}

const char *omp2gpu_limit_problem(const char *what, size_t bytes, size_t limit) {
    return bytes <= limit ? NULL
                          : omp2gpu_problem("it needs %zu bytes of %s, and the device allows %zu",
                                            bytes, what, limit);
}
