/* The compiler wrappers include this in each source, to tell at the link which conversion an
 * object was compiled from.
 * SPDX-License-Identifier: 0BSD
 */
#pragma GCC system_header
#if defined __cplusplus
extern "C" {
__attribute__((weak, used, visibility("default"))) char OMP2GPU_MARK = 0;
}
#elif !defined __ASSEMBLER__
__attribute__((weak, used, visibility("default"))) char OMP2GPU_MARK = 0;
#endif
