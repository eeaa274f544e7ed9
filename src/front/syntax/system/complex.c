// <complex.h>, and the operators of C's complex types. This text is read twice: `real` is `double`
// and then `float`, and a name that ends in `_` ends in nothing and then in `f`.
typedef struct { real re, im; } __omp2gpu_complex_;

__omp2gpu_complex_ __omp2gpu_cmake_(real re, real im) { return (__omp2gpu_complex_){re, im}; }
__omp2gpu_complex_ __omp2gpu_cfrom_double_(__omp2gpu_complex z) { return (__omp2gpu_complex_){z.re, z.im}; }
__omp2gpu_complex __omp2gpu_cto_double_(__omp2gpu_complex_ z) { return (__omp2gpu_complex){z.re, z.im}; }
real creal_(__omp2gpu_complex_ z) { return z.re; }
real cimag_(__omp2gpu_complex_ z) { return z.im; }
real cabs_(__omp2gpu_complex_ z) { return hypot_(z.re, z.im); }
real carg_(__omp2gpu_complex_ z) { return atan2_(z.im, z.re); }
__omp2gpu_complex_ conj_(__omp2gpu_complex_ z) { return (__omp2gpu_complex_){z.re, -z.im}; }
__omp2gpu_complex_ __omp2gpu_cnegate_(__omp2gpu_complex_ z) { return (__omp2gpu_complex_){-z.re, -z.im}; }
int __omp2gpu_cequal_(__omp2gpu_complex_ a, __omp2gpu_complex_ b) { return a.re == b.re && a.im == b.im; }

__omp2gpu_complex_ __omp2gpu_cadd_(__omp2gpu_complex_ a, __omp2gpu_complex_ b)
{
    return (__omp2gpu_complex_){a.re + b.re, a.im + b.im};
}

__omp2gpu_complex_ __omp2gpu_csub_(__omp2gpu_complex_ a, __omp2gpu_complex_ b)
{
    return (__omp2gpu_complex_){a.re - b.re, a.im - b.im};
}

// A real operand has no imaginary part, not even a zero.
__omp2gpu_complex_ __omp2gpu_cadd_real_(__omp2gpu_complex_ a, real b) { return (__omp2gpu_complex_){a.re + b, a.im}; }
__omp2gpu_complex_ __omp2gpu_csub_real_(__omp2gpu_complex_ a, real b) { return (__omp2gpu_complex_){a.re - b, a.im}; }
__omp2gpu_complex_ __omp2gpu_cmul_real_(__omp2gpu_complex_ a, real b) { return (__omp2gpu_complex_){a.re * b, a.im * b}; }
__omp2gpu_complex_ __omp2gpu_cdiv_real_(__omp2gpu_complex_ a, real b) { return (__omp2gpu_complex_){a.re / b, a.im / b}; }
__omp2gpu_complex_ __omp2gpu_creal_add_(real a, __omp2gpu_complex_ b) { return (__omp2gpu_complex_){a + b.re, b.im}; }
__omp2gpu_complex_ __omp2gpu_creal_sub_(real a, __omp2gpu_complex_ b) { return (__omp2gpu_complex_){a - b.re, -b.im}; }
__omp2gpu_complex_ __omp2gpu_creal_mul_(real a, __omp2gpu_complex_ b) { return (__omp2gpu_complex_){a * b.re, a * b.im}; }

// The direction of an infinite number, or a finite one with zeros for its NaNs.
__omp2gpu_complex_ __omp2gpu_cdirection_(__omp2gpu_complex_ z)
{
    if (isinf(z.re) || isinf(z.im))
        return (__omp2gpu_complex_){copysign_(isinf(z.re) ? 1 : 0, z.re), copysign_(isinf(z.im) ? 1 : 0, z.im)};
    return (__omp2gpu_complex_){isnan(z.re) ? copysign_(0, z.re) : z.re, isnan(z.im) ? copysign_(0, z.im) : z.im};
}

// C keeps an infinity that the plain formulas would turn into two NaNs.
__omp2gpu_complex_ __omp2gpu_cmul_(__omp2gpu_complex_ a, __omp2gpu_complex_ b)
{
    real rr = a.re * b.re, ii = a.im * b.im, ri = a.re * b.im, ir = a.im * b.re;
    __omp2gpu_complex_ z = {rr - ii, ri + ir};
    if (isnan(z.re) && isnan(z.im)) {
        int is_infinite = isinf(a.re) || isinf(a.im) || isinf(b.re) || isinf(b.im);
        if (is_infinite || isinf(rr) || isinf(ii) || isinf(ri) || isinf(ir)) {
            __omp2gpu_complex_ p = __omp2gpu_cdirection_(a), q = __omp2gpu_cdirection_(b);
            z.re = __builtin_inf_() * (p.re * q.re - p.im * q.im);
            z.im = __builtin_inf_() * (p.re * q.im + p.im * q.re);
        }
    }
    return z;
}

// Smith's method, in `double`. Operands near overflow are halved first.
__omp2gpu_complex_ __omp2gpu_cdiv_(__omp2gpu_complex_ a, __omp2gpu_complex_ b)
{
    double scale = fmax(fabs(b.re), fabs(b.im)) > 8e307 ? 0.5 : 1;
    double are = a.re * scale, aim = a.im * scale, bre = b.re * scale, bim = b.im * scale;
    __omp2gpu_complex_ z;
    if (fabs(bre) < fabs(bim)) {
        double ratio = bre / bim, size = bre * ratio + bim;
        z.re = ((ratio == 0 ? bre * (are / bim) : are * ratio) + aim) / size;
        z.im = ((ratio == 0 ? bre * (aim / bim) : aim * ratio) - are) / size;
    } else {
        double ratio = bim / bre, size = bim * ratio + bre;
        z.re = (are + (ratio == 0 ? bim * (aim / bre) : aim * ratio)) / size;
        z.im = (aim - (ratio == 0 ? bim * (are / bre) : are * ratio)) / size;
    }
    if (isnan(z.re) && isnan(z.im)) {
        __omp2gpu_complex_ p = __omp2gpu_cdirection_(a), q = __omp2gpu_cdirection_(b);
        __omp2gpu_complex_ way = {p.re * q.re + p.im * q.im, p.im * q.re - p.re * q.im};
        if (b.re == 0 && b.im == 0 && !(isnan(a.re) && isnan(a.im)))
            return __omp2gpu_cmul_real_(a, copysign_(__builtin_inf_(), b.re));
        if ((isinf(a.re) || isinf(a.im)) && isfinite(b.re) && isfinite(b.im))
            return __omp2gpu_cmul_real_(way, __builtin_inf_());
        if ((isinf(b.re) || isinf(b.im)) && isfinite(a.re) && isfinite(a.im))
            return __omp2gpu_cmul_real_(way, 0);
    }
    return z;
}

__omp2gpu_complex_ __omp2gpu_creal_div_(real a, __omp2gpu_complex_ b)
{
    return __omp2gpu_cdiv_((__omp2gpu_complex_){a, 0}, b);
}

// `size * factor`, where a zero stays one beside an infinity or a NaN.
real __omp2gpu_cscale_(real size, real factor)
{
    return factor == 0 && !isfinite(size) ? (size < 0 ? -factor : factor) : size * factor;
}

__omp2gpu_complex_ cexp_(__omp2gpu_complex_ z)
{
    if (isinf(z.re) && !isfinite(z.im))
        return z.re < 0 ? (__omp2gpu_complex_){0, copysign_(0, z.im)} : (__omp2gpu_complex_){z.re, z.im - z.im};
    real size = exp_(z.re);
    if (isinf(size) && isfinite(z.re)) {
        real root = exp_(z.re / 2);
        return (__omp2gpu_complex_){root * cos_(z.im) * root, __omp2gpu_cscale_(root, __omp2gpu_cscale_(root, sin_(z.im)))};
    }
    return (__omp2gpu_complex_){size * cos_(z.im), __omp2gpu_cscale_(size, sin_(z.im))};
}

// Near the unit circle, the logarithm of the size would lose its digits.
__omp2gpu_complex_ clog_(__omp2gpu_complex_ z)
{
    double big = fmax(fabs(z.re), fabs(z.im)), small = fmin(fabs(z.re), fabs(z.im)), size = hypot(z.re, z.im);
    if (size > 0.5 && size < 2) {
        double p = big * big, q = small * small, sum = p + q;
        double lost = (q - (sum - p)) + fma(big, big, -p) + fma(small, small, -q);
        return (__omp2gpu_complex_){log1p((sum - 1) + lost) / 2, carg_(z)};
    }
    return (__omp2gpu_complex_){isinf(size) ? log(hypot(z.re / 2, z.im / 2)) + log(2) : log(size), carg_(z)};
}

__omp2gpu_complex_ csqrt_(__omp2gpu_complex_ z)
{
    if (isinf(z.im))
        return (__omp2gpu_complex_){__builtin_inf_(), z.im};
    if (z.re == 0 && z.im == 0)
        return (__omp2gpu_complex_){0, z.im};
    double scale = fmax(fabs(z.re), fabs(z.im)) > 1 ? 0.25 : 4;
    double root = sqrt((hypot(z.re * scale, z.im * scale) + fabs(z.re * scale)) / 2) / sqrt(scale);
    double other = fabs(z.im) / root / 2;
    if (z.re < 0)
        return (__omp2gpu_complex_){other, copysign(root, z.im)};
    return (__omp2gpu_complex_){root, copysign(other, z.im)};
}

__omp2gpu_complex_ cpow_(__omp2gpu_complex_ z, __omp2gpu_complex_ power)
{
    return cexp_(__omp2gpu_cmul_(power, clog_(z)));
}

__omp2gpu_complex_ csin_(__omp2gpu_complex_ z)
{
    return (__omp2gpu_complex_){__omp2gpu_cscale_(cosh_(z.im), sin_(z.re)), __omp2gpu_cscale_(cos_(z.re), sinh_(z.im))};
}

__omp2gpu_complex_ ccos_(__omp2gpu_complex_ z)
{
    return (__omp2gpu_complex_){cos_(z.re) * cosh_(z.im), -__omp2gpu_cscale_(sinh_(z.im), sin_(z.re))};
}
