// The x87's `long double`, in integers. Each operation rounds to nearest, as the x87 does.
// `head` has the sign and the exponent in its 16 lowest bits, and anything in the others.
typedef struct { unsigned long digits, head; } __omp2gpu_long_double;

__omp2gpu_long_double __omp2gpu_ld_make(unsigned long digits, int head) { return (__omp2gpu_long_double){digits, head}; }
int __omp2gpu_ld_sign(__omp2gpu_long_double x) { return x.head >> 15 & 1; }
int __omp2gpu_ld_is_finite(__omp2gpu_long_double x) { return (x.head & 0x7fff) != 0x7fff; }
int __omp2gpu_ld_is_nan(__omp2gpu_long_double x) { return !__omp2gpu_ld_is_finite(x) && x.digits << 1 != 0; }
__omp2gpu_long_double __omp2gpu_ld_negate(__omp2gpu_long_double x) { return __omp2gpu_ld_make(x.digits, x.head ^ 0x8000); }
__omp2gpu_long_double __omp2gpu_ld_fabs(__omp2gpu_long_double x) { return __omp2gpu_ld_make(x.digits, x.head & 0x7fff); }
__omp2gpu_long_double __omp2gpu_ld_infinity(int sign) { return __omp2gpu_ld_make(0x8000000000000000ul, sign << 15 | 0x7fff); }
__omp2gpu_long_double __omp2gpu_ld_invalid(void) { return __omp2gpu_ld_make(0xc000000000000000ul, 0xffff); }

// A finite number is its digits times two to this power.
int __omp2gpu_ld_scale(__omp2gpu_long_double x)
{
    int exponent = x.head & 0x7fff;
    return (exponent ? exponent : 1) - 16446;
}

int __omp2gpu_ld_leading_zeros(unsigned long digits)
{
    int count = 0;
    for (int step = 32; digits >> 63 == 0; step /= 2)
        if (digits >> (64 - step) == 0) {
            digits <<= step;
            count += step;
        }
    return count;
}

// The next two give 128 bits, with the lower half in `head`. A bit that is shifted out sets the lowest.
__omp2gpu_long_double __omp2gpu_ld_shift(unsigned long high, unsigned long low, int count)
{
    if (count == 0)
        return (__omp2gpu_long_double){high, low};
    if (count < 64)
        return (__omp2gpu_long_double){high >> count, high << (64 - count) | low >> count | (low << (64 - count) != 0)};
    if (count == 64)
        return (__omp2gpu_long_double){0, high | (low != 0)};
    if (count < 128)
        return (__omp2gpu_long_double){0, high >> (count - 64) | ((high << (128 - count) | low) != 0)};
    return (__omp2gpu_long_double){0, (high | low) != 0};
}

__omp2gpu_long_double __omp2gpu_ld_product(unsigned long a, unsigned long b)
{
    unsigned long a_low = (unsigned)a, b_low = (unsigned)b;
    unsigned long first = (a >> 32) * b_low + (a_low * b_low >> 32), second = a_low * (b >> 32) + (unsigned)first;
    return (__omp2gpu_long_double){(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), a * b};
}

// `low` is the fraction that follows `high`.
unsigned long __omp2gpu_ld_rounds_up(unsigned long high, unsigned long low) { return (low | (high & 1)) > 0x8000000000000000ul; }

// The number that is nearest to `high.low` times two to the power of `scale`.
__omp2gpu_long_double __omp2gpu_ld_round(int sign, int scale, unsigned long high, unsigned long low)
{
    if (high == 0 && low == 0)
        return __omp2gpu_ld_make(0, sign << 15);
    if (high == 0) {
        high = low;
        low = 0;
        scale -= 64;
    }
    int zeros = __omp2gpu_ld_leading_zeros(high), exponent = scale + 16446 - zeros;
    if (zeros > 0) {
        high = high << zeros | low >> (64 - zeros);
        low <<= zeros;
    }
    if (exponent < 1) {
        __omp2gpu_long_double denormal = __omp2gpu_ld_shift(high, low, 1 - exponent);
        high = denormal.digits;
        low = denormal.head;
        exponent = 1;
    }
    if (__omp2gpu_ld_rounds_up(high, low) && ++high == 0) {
        high = 0x8000000000000000ul;
        exponent++;
    }
    if (exponent >= 0x7fff)
        return __omp2gpu_ld_infinity(sign);
    return __omp2gpu_ld_make(high, sign << 15 | (high >> 63 ? exponent : 0));
}

// Whether the size of `a` is less than that of `b`.
int __omp2gpu_ld_is_smaller(__omp2gpu_long_double a, __omp2gpu_long_double b)
{
    int first = a.head & 0x7fff, second = b.head & 0x7fff;
    return first < second || (first == second && a.digits < b.digits);
}

int __omp2gpu_ld_equal(__omp2gpu_long_double a, __omp2gpu_long_double b)
{
    return a.digits == b.digits && (a.digits == 0 || ((a.head ^ b.head) & 0xffff) == 0) && !__omp2gpu_ld_is_nan(a);
}

int __omp2gpu_ld_less(__omp2gpu_long_double a, __omp2gpu_long_double b)
{
    if (__omp2gpu_ld_is_nan(a) || __omp2gpu_ld_is_nan(b) || (a.digits | b.digits) == 0)
        return 0;
    if (__omp2gpu_ld_sign(a) != __omp2gpu_ld_sign(b))
        return __omp2gpu_ld_sign(a);
    return __omp2gpu_ld_sign(a) ? __omp2gpu_ld_is_smaller(b, a) : __omp2gpu_ld_is_smaller(a, b);
}

int __omp2gpu_ld_at_most(__omp2gpu_long_double a, __omp2gpu_long_double b) { return __omp2gpu_ld_less(a, b) || __omp2gpu_ld_equal(a, b); }

__omp2gpu_long_double __omp2gpu_ld_add(__omp2gpu_long_double x, __omp2gpu_long_double y)
{
    int swaps = __omp2gpu_ld_is_smaller(x, y), subtracts = __omp2gpu_ld_sign(x) != __omp2gpu_ld_sign(y);
    __omp2gpu_long_double a = swaps ? y : x, b = swaps ? x : y;
    if (!__omp2gpu_ld_is_finite(a))
        return subtracts && !__omp2gpu_ld_is_nan(a) && !__omp2gpu_ld_is_finite(b) ? __omp2gpu_ld_invalid() : a;
    int scale = __omp2gpu_ld_scale(a);
    __omp2gpu_long_double term = __omp2gpu_ld_shift(b.digits, 0, scale - __omp2gpu_ld_scale(b));
    if (subtracts) {
        unsigned long high = a.digits - term.digits - (term.head != 0);
        return __omp2gpu_ld_round((high | term.head) != 0 && __omp2gpu_ld_sign(a), scale, high, -term.head);
    }
    term.digits += a.digits;
    if (term.digits < a.digits) {
        term = __omp2gpu_ld_shift(term.digits, term.head, 1);
        term.digits |= 0x8000000000000000ul;
        scale++;
    }
    return __omp2gpu_ld_round(__omp2gpu_ld_sign(a), scale, term.digits, term.head);
}

__omp2gpu_long_double __omp2gpu_ld_sub(__omp2gpu_long_double a, __omp2gpu_long_double b)
{
    return __omp2gpu_ld_add(a, __omp2gpu_ld_is_nan(b) ? b : __omp2gpu_ld_negate(b));
}

__omp2gpu_long_double __omp2gpu_ld_mul(__omp2gpu_long_double a, __omp2gpu_long_double b)
{
    int sign = __omp2gpu_ld_sign(a) ^ __omp2gpu_ld_sign(b);
    if (__omp2gpu_ld_is_nan(a) || __omp2gpu_ld_is_nan(b))
        return __omp2gpu_ld_is_nan(a) ? a : b;
    if (!__omp2gpu_ld_is_finite(a) || !__omp2gpu_ld_is_finite(b))
        return a.digits == 0 || b.digits == 0 ? __omp2gpu_ld_invalid() : __omp2gpu_ld_infinity(sign);
    __omp2gpu_long_double whole = __omp2gpu_ld_product(a.digits, b.digits);
    return __omp2gpu_ld_round(sign, __omp2gpu_ld_scale(a) + __omp2gpu_ld_scale(b) + 64, whole.digits, whole.head);
}

__omp2gpu_long_double __omp2gpu_ld_square(__omp2gpu_long_double x) { return __omp2gpu_ld_mul(x, x); }

// The next 32 bits of `rest / divisor`, which is below one. The divisor's highest bit is set.
unsigned long __omp2gpu_ld_next_digit(unsigned long rest, unsigned long divisor)
{
    unsigned long upper = divisor >> 32, digit = rest / upper, left = rest - digit * upper;
    while (left >> 32 == 0 && (digit >> 32 != 0 || digit * (unsigned)divisor > left << 32)) {
        digit--;
        left += upper;
    }
    return digit;
}

__omp2gpu_long_double __omp2gpu_ld_div(__omp2gpu_long_double a, __omp2gpu_long_double b)
{
    int sign = __omp2gpu_ld_sign(a) ^ __omp2gpu_ld_sign(b);
    if (__omp2gpu_ld_is_nan(a) || __omp2gpu_ld_is_nan(b))
        return __omp2gpu_ld_is_nan(a) ? a : b;
    int is_huge = !__omp2gpu_ld_is_finite(a) || b.digits == 0, is_zero = !__omp2gpu_ld_is_finite(b) || a.digits == 0;
    if (is_huge)
        return is_zero ? __omp2gpu_ld_invalid() : __omp2gpu_ld_infinity(sign);
    if (is_zero)
        return __omp2gpu_ld_make(0, sign << 15);
    int above = __omp2gpu_ld_leading_zeros(a.digits), below = __omp2gpu_ld_leading_zeros(b.digits);
    unsigned long rest = a.digits << above, divisor = b.digits << below, whole = rest >= divisor, fraction = 0;
    rest -= whole * divisor;
    for (int half = 0; half < 2; half++) {
        unsigned long digit = __omp2gpu_ld_next_digit(rest, divisor);
        fraction = fraction << 32 | digit;
        rest = (rest << 32) - digit * divisor;
    }
    // Only whether the rest is nothing, or less or more than half, matters. It is never exactly half.
    unsigned long low = rest > divisor - rest ? 0xc000000000000000ul : rest != 0;
    __omp2gpu_long_double all = __omp2gpu_ld_shift(fraction, low, whole);
    int scale = __omp2gpu_ld_scale(a) - above - __omp2gpu_ld_scale(b) + below - 64 + (int)whole;
    return __omp2gpu_ld_round(sign, scale, all.digits | whole << 63, all.head);
}

__omp2gpu_long_double __omp2gpu_ld_sqrt(__omp2gpu_long_double x)
{
    if (x.digits == 0 || __omp2gpu_ld_is_nan(x))
        return x;
    if (__omp2gpu_ld_sign(x) || !__omp2gpu_ld_is_finite(x))
        return __omp2gpu_ld_sign(x) ? __omp2gpu_ld_invalid() : x;
    int zeros = __omp2gpu_ld_leading_zeros(x.digits), scale = __omp2gpu_ld_scale(x) - zeros - 64, is_odd = scale & 1;
    __omp2gpu_long_double wanted = __omp2gpu_ld_shift(x.digits << zeros, 0, is_odd), square;
    // A `double` gives all but the last 16 bits.
    unsigned long root = (unsigned long)(sqrt((double)wanted.digits) * 4294967296.0 - 16384.0);
    for (unsigned long step = 1 << 15; step > 0; step /= 2) {
        square = __omp2gpu_ld_product(root + step, root + step);
        if (root + step > root && (square.digits < wanted.digits || (square.digits == wanted.digits && square.head <= wanted.head)))
            root += step;
    }
    square = __omp2gpu_ld_product(root, root);
    int is_above_half = wanted.digits - square.digits - (wanted.head < square.head) != 0 || wanted.head - square.head > root;
    return __omp2gpu_ld_round(0, (scale + is_odd) / 2, root, is_above_half ? 0xc000000000000000ul : 0);
}

__omp2gpu_long_double __omp2gpu_ld_trunc(__omp2gpu_long_double x)
{
    int dropped = -__omp2gpu_ld_scale(x);
    if (dropped >= 64)
        return __omp2gpu_ld_make(0, x.head & 0x8000);
    return dropped <= 0 ? x : __omp2gpu_ld_make(x.digits >> dropped << dropped, x.head);
}

__omp2gpu_long_double __omp2gpu_ld_floor(__omp2gpu_long_double x)
{
    __omp2gpu_long_double whole = __omp2gpu_ld_trunc(x);
    return __omp2gpu_ld_less(x, whole) ? __omp2gpu_ld_add(whole, __omp2gpu_ld_make(0x8000000000000000ul, 0xbfff)) : whole;
}

__omp2gpu_long_double __omp2gpu_ld_ceil(__omp2gpu_long_double x) { return __omp2gpu_ld_negate(__omp2gpu_ld_floor(__omp2gpu_ld_negate(x))); }

__omp2gpu_long_double __omp2gpu_ld_from_unsigned(unsigned long n) { return __omp2gpu_ld_round(0, 0, n, 0); }
__omp2gpu_long_double __omp2gpu_ld_from_signed(long n) { return __omp2gpu_ld_round(n < 0, 0, n < 0 ? -(unsigned long)n : (unsigned long)n, 0); }

__omp2gpu_long_double __omp2gpu_ld_from_double(double x)
{
    union { double real; unsigned long bits; } both = {x};
    unsigned long fraction = both.bits & 0xffffffffffffful;
    int sign = both.bits >> 63, exponent = both.bits >> 52 & 0x7ff;
    if (exponent == 0)
        return __omp2gpu_ld_round(sign, -1074, fraction, 0);
    return __omp2gpu_ld_make(0x8000000000000000ul | fraction << 11, sign << 15 | (exponent == 0x7ff ? 0x7fff : exponent + 15360));
}

unsigned long __omp2gpu_ld_to_integer(__omp2gpu_long_double x)
{
    int dropped = -__omp2gpu_ld_scale(x);
    unsigned long size = dropped < 0 ? 0x8000000000000000ul : dropped < 64 ? x.digits >> dropped : 0;
    return __omp2gpu_ld_sign(x) ? -size : size;
}

// Rounds to so many bits, of which none is worth less than two to the power of `least`.
double __omp2gpu_ld_narrow(__omp2gpu_long_double x, int bits, int least)
{
    int scale = __omp2gpu_ld_scale(x), dropped = least - scale > 64 - bits ? least - scale : 64 - bits;
    __omp2gpu_long_double kept = __omp2gpu_ld_shift(x.digits, 0, dropped);
    double size = ldexp((double)(kept.digits + __omp2gpu_ld_rounds_up(kept.digits, kept.head)), scale + dropped);
    union { double real; unsigned long bits; } both = {size};
    both.bits |= (unsigned long)__omp2gpu_ld_sign(x) << 63 | (__omp2gpu_ld_is_nan(x) ? 0x7ff8000000000000ul : 0);
    return both.real;
}

double __omp2gpu_ld_to_double(__omp2gpu_long_double x) { return __omp2gpu_ld_narrow(x, 53, -1074); }
float __omp2gpu_ld_to_float(__omp2gpu_long_double x) { return __omp2gpu_ld_narrow(x, 24, -149); }
