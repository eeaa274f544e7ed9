/* The compiler wrappers include this in each source, to tell at the link which conversion an
 * object was compiled from.
 * SPDX-License-Identifier: 0BSD
 */
#pragma GCC system_header
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak, used)) char OMP2GPU_MARK = 0;
#ifdef __cplusplus
}
#endif
