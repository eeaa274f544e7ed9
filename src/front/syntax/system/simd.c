// The floating-point intrinsics of SSE and AVX, lane by lane. This text is read for each type of
// vector, and its names are changed to suit. `word` is the unsigned integer of the size of `real`.
typedef union { real lane[lanes]; word bits[lanes]; } __m128;

__m128 _mm_set1_ps(real x) { __m128 r; for (int k = 0; k < lanes; k++) r.lane[k] = x; return r; }
__m128 _mm_setzero_ps(void) { return _mm_set1_ps(0); }
__m128 _mm_load1_ps(const real *at) { return _mm_set1_ps(*at); }
__m128 _mm_loadu_ps(const real *at) { __m128 r; for (int k = 0; k < lanes; k++) r.lane[k] = at[k]; return r; }
__m128 _mm_load_ps(const real *at) { return _mm_loadu_ps(at); }
void _mm_storeu_ps(real *at, __m128 a) { for (int k = 0; k < lanes; k++) at[k] = a.lane[k]; }
void _mm_store_ps(real *at, __m128 a) { _mm_storeu_ps(at, a); }
void _mm_stream_ps(real *at, __m128 a) { _mm_storeu_ps(at, a); }

__m128 _mm_add_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.lane[k] += b.lane[k]; return a; }
__m128 _mm_sub_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.lane[k] -= b.lane[k]; return a; }
__m128 _mm_mul_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.lane[k] *= b.lane[k]; return a; }
__m128 _mm_div_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.lane[k] /= b.lane[k]; return a; }
__m128 _mm_sqrt_ps(__m128 a) { for (int k = 0; k < lanes; k++) a.lane[k] = real_sqrt(a.lane[k]); return a; }
__m128 _mm_fmadd_ps(__m128 a, __m128 b, __m128 c) { for (int k = 0; k < lanes; k++) c.lane[k] = real_fma(a.lane[k], b.lane[k], c.lane[k]); return c; }
__m128 _mm_fmsub_ps(__m128 a, __m128 b, __m128 c) { for (int k = 0; k < lanes; k++) c.lane[k] = real_fma(a.lane[k], b.lane[k], -c.lane[k]); return c; }
__m128 _mm_fnmadd_ps(__m128 a, __m128 b, __m128 c) { for (int k = 0; k < lanes; k++) c.lane[k] = real_fma(-a.lane[k], b.lane[k], c.lane[k]); return c; }

// These give the second operand for a NaN, and for two zeros.
__m128 _mm_min_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) b.bits[k] = a.lane[k] < b.lane[k] ? a.bits[k] : b.bits[k]; return b; }
__m128 _mm_max_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) b.bits[k] = a.lane[k] > b.lane[k] ? a.bits[k] : b.bits[k]; return b; }

// Each 16 bytes of the result have the sums of the pairs in those bytes of `a`, and then of `b`.
__m128 _mm_hadd_ps(__m128 a, __m128 b)
{
    __m128 r;
    int pairs = 8 / sizeof(real);
    for (int k = 0; k < lanes; k++) {
        int first = k / (2 * pairs) * 2 * pairs + k % pairs * 2;
        r.lane[k] = k / pairs % 2 ? b.lane[first] + b.lane[first + 1] : a.lane[first] + a.lane[first + 1];
    }
    return r;
}

__m128 _mm_addsub_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.lane[k] = k % 2 ? a.lane[k] + b.lane[k] : a.lane[k] - b.lane[k]; return a; }

__m128 _mm_and_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.bits[k] &= b.bits[k]; return a; }
__m128 _mm_andnot_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) b.bits[k] &= ~a.bits[k]; return b; }
__m128 _mm_or_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.bits[k] |= b.bits[k]; return a; }
__m128 _mm_xor_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.bits[k] ^= b.bits[k]; return a; }
__m128 _mm_cmpeq_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.bits[k] = -(word)(a.lane[k] == b.lane[k]); return a; }
__m128 _mm_cmplt_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.bits[k] = -(word)(a.lane[k] < b.lane[k]); return a; }
__m128 _mm_cmple_ps(__m128 a, __m128 b) { for (int k = 0; k < lanes; k++) a.bits[k] = -(word)(a.lane[k] <= b.lane[k]); return a; }
__m128 _mm_cmpgt_ps(__m128 a, __m128 b) { return _mm_cmplt_ps(b, a); }
__m128 _mm_cmpge_ps(__m128 a, __m128 b) { return _mm_cmple_ps(b, a); }

// These two look only at the signs of a mask.
__m128 _mm_blendv_ps(__m128 a, __m128 b, __m128 mask) { for (int k = 0; k < lanes; k++) a.bits[k] = mask.bits[k] >> (8 * sizeof(word) - 1) ? b.bits[k] : a.bits[k]; return a; }
int _mm_movemask_ps(__m128 mask) { int r = 0; for (int k = 0; k < lanes; k++) r |= (int)(mask.bits[k] >> (8 * sizeof(word) - 1)) << k; return r; }
