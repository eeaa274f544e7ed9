/* Bytes that the host may change at any moment, such as the buffer of a pending receive.
 *
 * A correct loop leaves them alone, but the ranges of its launch may still take them in. So they
 * return to the host, without a copy, as soon as a launch has taken its memory over.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_HELD_H
#define OMP2GPU_HELD_H

#include "block.h"

typedef struct {
    omp2gpu_spans bytes;
    /* Otherwise a loop may rightly write to them: they are too many, or the hold may be over. */
    bool is_certain;
} omp2gpu_hold;

/* These need the lock. The bytes must be current on the host when the hold begins. */
void omp2gpu_hold_begin(omp2gpu_hold *hold);
void omp2gpu_hold_end(omp2gpu_hold *hold);

/* Holds that are not certain: whether there are any, and whether one has any of these bytes. */
bool omp2gpu_has_doubtful_holds(void);
bool omp2gpu_is_doubtfully_held(omp2gpu_span bytes);

void omp2gpu_holds_restore(omp2gpu_site site);
void omp2gpu_holds_remove_from(omp2gpu_spans *set);

/* Code is about to run that could end a hold unnoticed. It takes the lock itself. */
void omp2gpu_holds_doubt(void);

#endif
