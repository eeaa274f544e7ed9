/* SSE's floating-point intrinsics, with vectors from outside the loop and in memory.
 * launches: 2
 */
#include <emmintrin.h>
#include <math.h>
#include <stdio.h>

#define N 1024
static float x[N], y[N];
static double roots[N];
static __m128 kept[N / 4];
static int signs[N / 4];

static __m128 clamped(__m128 v, __m128 limit)
{
    __m128 is_large = _mm_cmpgt_ps(_mm_andnot_ps(_mm_set1_ps(-0.0f), v), limit);
    return _mm_or_ps(_mm_and_ps(is_large, limit), _mm_andnot_ps(is_large, v));
}

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = i == 77 ? NAN : i % 37 - 17.25f, y[i] = i % 11;
    __m128 weights = _mm_set_ps(4, 3, 2, 1);
#pragma omp parallel for
    for (int i = 0; i < N; i += 4) {
        __m128 v = _mm_add_ps(_mm_mul_ps(weights, _mm_loadu_ps(x + i)), _mm_load_ps1(&y[i + 1]));
        kept[i / 4] = _mm_min_ps(v, _mm_setr_ps(9, 8, 7, 6));
        signs[i / 4] = _mm_movemask_ps(_mm_max_ps(v, _mm_set1_ps(-3)));
        _mm_storeu_ps(y + i, clamped(_mm_div_ps(kept[i / 4], weights), _mm_set1_ps(5.5f)));
    }
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < N; i += 2) {
        __m128d v = _mm_sub_pd(_mm_sqrt_pd(_mm_set_pd(i, i * i)), _mm_setzero_pd());
        _mm_storeu_pd(&roots[i], v);
        total += _mm_cvtsd_f64(v);
    }
    double digest = 0;
    for (int i = 0; i < N; i++)
        digest += (i % 7) * (y[i] + roots[i] + signs[i / 4] + _mm_cvtss_f32(kept[i / 4]));
    printf("%.6f %.1f\n", digest, total);
    return 0;
}
