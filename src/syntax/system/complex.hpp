// A model of std::complex, parsed with each unit that includes <complex>. Like the other texts
// here it needs no preprocessor, and its only operators of two bytes end in `=`.
namespace __std {

template <class _T> struct complex {
    typedef _T value_type;
    _T re, im;
    complex(_T re = 0, _T im = 0) : re(re), im(im) {}
    _T real() const { return re; }
    _T imag() const { return im; }
    complex &operator+=(_T x) { re += x; return *this; }
    complex &operator-=(_T x) { re -= x; return *this; }
    complex &operator*=(_T x) { re *= x; im *= x; return *this; }
    complex &operator/=(_T x) { re /= x; im /= x; return *this; }
    complex &operator+=(complex w) { re += w.re; im += w.im; return *this; }
    complex &operator-=(complex w) { re -= w.re; im -= w.im; return *this; }
    // Products and quotients follow Annex G of the C standard, in the way of libgcc.
    complex &operator*=(complex w) {
        _T a = re, b = im, c = w.re, d = w.im;
        re = a * c - b * d;
        im = a * d + b * c;
        if (isnan(re) & isnan(im))
            __multiply_infinite(a, b, c, d);
        return *this;
    }
    complex &operator/=(complex w) {
        _T a = re, b = im, c = w.re, d = w.im;
        if (sizeof(_T) < sizeof(double)) {
            double scale = double(c) * c + double(d) * d;
            re = (double(a) * c + double(b) * d) / scale;
            im = (double(b) * c - double(a) * d) / scale;
        } else {
            _T by = __scale(fabs(a), fabs(b), fabs(c) < fabs(d) ? fabs(d) : fabs(c));
            a *= by, b *= by, c *= by, d *= by;
            if (fabs(c) < fabs(d))
                __divide(b, -a, d, -c);
            else
                __divide(a, b, c, d);
        }
        if (isnan(re) & isnan(im))
            __divide_infinite(a, b, c, d);
        return *this;
    }
    static _T __direction(_T x) { return copysign(_T(isinf(x)), x); }
    static _T __number(_T x) { return isnan(x) ? copysign(_T(0), x) : x; }
    void __multiply_infinite(_T a, _T b, _T c, _T d) {
        bool left = isinf(a) | isinf(b), right = isinf(c) | isinf(d);
        if (left | right | isinf(a * c) | isinf(b * d) | isinf(a * d) | isinf(b * c)) {
            a = left ? __direction(a) : __number(a);
            b = left ? __direction(b) : __number(b);
            c = right ? __direction(c) : __number(c);
            d = right ? __direction(d) : __number(d);
            re = _T(__builtin_inf()) * (a * c - b * d);
            im = _T(__builtin_inf()) * (a * d + b * c);
        }
    }
    // What brings tiny or huge operands into range, given the larger part of the divisor.
    static _T __scale(_T a, _T b, _T c) {
        double least = ldexp(double(1), -1022), large = ldexp(double(1), 971);
        bool has_tiny = (a < least) & (b < large) | (b < least) & (a < large);
        if ((c < ldexp(double(1), -52)) | has_tiny & (c < large))
            return ldexp(double(1), 52);
        return c > ldexp(double(1), 1023) ? _T(1) / 2 : 1;
    }
    // Smith's method, for a `c` that is at least as large as `d`.
    void __divide(_T a, _T b, _T c, _T d) {
        double least = ldexp(double(1), -1022);
        _T ratio = d / c, scale = d * ratio + c;
        re = (fabs(ratio) > least ? b * ratio + a : a + d * (b / c)) / scale;
        im = (fabs(ratio) > least ? b - a * ratio : b - d * (a / c)) / scale;
    }
    void __divide_infinite(_T a, _T b, _T c, _T d) {
        _T infinity = __builtin_inf();
        if (!(bool(c) | bool(d)) & !(isnan(a) & isnan(b))) {
            re = copysign(infinity, c) * a;
            im = copysign(infinity, c) * b;
        } else if ((isinf(a) | isinf(b)) & isfinite(c) & isfinite(d)) {
            re = infinity * (__direction(a) * c + __direction(b) * d);
            im = infinity * (__direction(b) * c - __direction(a) * d);
        } else if ((isinf(c) | isinf(d)) & isfinite(a) & isfinite(b)) {
            re = 0 * (a * __direction(c) + b * __direction(d));
            im = 0 * (b * __direction(c) - a * __direction(d));
        }
    }
};

template <class _T> complex<_T> operator-(complex<_T> z) { return complex<_T>(-z.re, -z.im); }
template <class _T> complex<_T> operator+(complex<_T> z, complex<_T> w) { return z += w; }
template <class _T> complex<_T> operator-(complex<_T> z, complex<_T> w) { return z -= w; }
template <class _T> complex<_T> operator*(complex<_T> z, complex<_T> w) { return z *= w; }
template <class _T> complex<_T> operator/(complex<_T> z, complex<_T> w) { return z /= w; }
template <class _T> complex<_T> operator+(complex<_T> z, _T x) { return z += x; }
template <class _T> complex<_T> operator-(complex<_T> z, _T x) { return z -= x; }
template <class _T> complex<_T> operator*(complex<_T> z, _T x) { return z *= x; }
template <class _T> complex<_T> operator/(complex<_T> z, _T x) { return z /= x; }
template <class _T> complex<_T> operator+(_T x, complex<_T> z) { return z += x; }
template <class _T> complex<_T> operator-(_T x, complex<_T> z) { return complex<_T>(x - z.re, -z.im); }
template <class _T> complex<_T> operator*(_T x, complex<_T> z) { return z *= x; }
template <class _T> complex<_T> operator/(_T x, complex<_T> z) { return complex<_T>(x) / z; }

template <class _T> _T real(complex<_T> z) { return z.re; }
template <class _T> _T imag(complex<_T> z) { return z.im; }
template <class _T> _T abs(complex<_T> z) { return hypot(z.re, z.im); }
template <class _T> _T arg(complex<_T> z) { return atan2(z.im, z.re); }
template <class _T> _T norm(complex<_T> z) { return z.re * z.re + z.im * z.im; }
template <class _T> complex<_T> conj(complex<_T> z) { return complex<_T>(z.re, -z.im); }
template <class _T> complex<_T> polar(_T r, _T angle) { return complex<_T>(r * cos(angle), r * sin(angle)); }
template <class _T> complex<_T> exp(complex<_T> z) {
    return bool(z.im) ? polar(_T(exp(z.re)), z.im) : complex<_T>(exp(z.re), z.im);
}

}
