// What stands for std::complex, whose own arithmetic is built into the compiler. clang reads this
// after each unit that includes <complex>.
template <class _T> struct __omp2gpu_complex {
    typedef __omp2gpu_complex _Z;
    _T _re, _im;
    _Z &operator+=(_T x) { _re += x; return *this; }
    _Z &operator-=(_T x) { _re -= x; return *this; }
    _Z &operator*=(_T x) { _re *= x; _im *= x; return *this; }
    _Z &operator/=(_T x) { _re /= x; _im /= x; return *this; }
    _Z &operator+=(_Z w) { _re += w._re; _im += w._im; return *this; }
    _Z &operator-=(_Z w) { _re -= w._re; _im -= w._im; return *this; }
    // Products and quotients follow Annex G of the C standard, in the way of libgcc.
    _Z &operator*=(_Z w) {
        _T a = _re, b = _im, c = w._re, d = w._im;
        _re = a * c - b * d;
        _im = a * d + b * c;
        if (__builtin_isnan(_re) & __builtin_isnan(_im))
            __multiply_infinite(a, b, c, d);
        return *this;
    }
    _Z &operator/=(_Z w) {
        _T a = _re, b = _im, c = w._re, d = w._im;
        if (sizeof(_T) < sizeof(double)) {
            double scale = double(c) * c + double(d) * d;
            _re = (double(a) * c + double(b) * d) / scale;
            _im = (double(b) * c - double(a) * d) / scale;
        } else {
            _T by = __scale(__builtin_fabs(a), __builtin_fabs(b), __builtin_fabs(c) < __builtin_fabs(d) ? __builtin_fabs(d) : __builtin_fabs(c));
            a *= by, b *= by, c *= by, d *= by;
            if (__builtin_fabs(c) < __builtin_fabs(d))
                __divide(b, -a, d, -c);
            else
                __divide(a, b, c, d);
        }
        if (__builtin_isnan(_re) & __builtin_isnan(_im))
            __divide_infinite(a, b, c, d);
        return *this;
    }
    static _T abs(_Z z) { return __builtin_hypot(z._re, z._im); }
    static _T arg(_Z z) { return __builtin_atan2(z._im, z._re); }
    static _Z exp(_Z z) {
        _T size = __builtin_exp(z._re), angle = z._im;
        z._re = bool(angle) ? size * __builtin_cos(angle) : size;
        z._im = bool(angle) ? size * __builtin_sin(angle) : angle;
        return z;
    }
    static _T __direction(_T x) { return __builtin_copysign(_T(__builtin_isinf(x)), x); }
    static _T __number(_T x) { return __builtin_isnan(x) ? __builtin_copysign(_T(0), x) : x; }
    void __multiply_infinite(_T a, _T b, _T c, _T d) {
        bool left = __builtin_isinf(a) | __builtin_isinf(b), right = __builtin_isinf(c) | __builtin_isinf(d);
        if (left | right | __builtin_isinf(a * c) | __builtin_isinf(b * d) | __builtin_isinf(a * d) | __builtin_isinf(b * c)) {
            a = left ? __direction(a) : __number(a);
            b = left ? __direction(b) : __number(b);
            c = right ? __direction(c) : __number(c);
            d = right ? __direction(d) : __number(d);
            _re = _T(__builtin_inf()) * (a * c - b * d);
            _im = _T(__builtin_inf()) * (a * d + b * c);
        }
    }
    // What brings tiny or huge operands into range, given the larger part of the divisor.
    static _T __scale(_T a, _T b, _T c) {
        double least = __builtin_ldexp(double(1), -1022), large = __builtin_ldexp(double(1), 971);
        bool has_tiny = (a < least) & (b < large) | (b < least) & (a < large);
        if ((c < __builtin_ldexp(double(1), -52)) | has_tiny & (c < large))
            return __builtin_ldexp(double(1), 52);
        return c > __builtin_ldexp(double(1), 1023) ? _T(1) / 2 : 1;
    }
    // Smith's method, for a `c` that is at least as large as `d`.
    void __divide(_T a, _T b, _T c, _T d) {
        double least = __builtin_ldexp(double(1), -1022);
        _T ratio = d / c, scale = d * ratio + c;
        _re = (__builtin_fabs(ratio) > least ? b * ratio + a : a + d * (b / c)) / scale;
        _im = (__builtin_fabs(ratio) > least ? b - a * ratio : b - d * (a / c)) / scale;
    }
    void __divide_infinite(_T a, _T b, _T c, _T d) {
        _T infinity = __builtin_inf();
        if (!(bool(c) | bool(d)) & !(__builtin_isnan(a) & __builtin_isnan(b))) {
            _re = __builtin_copysign(infinity, c) * a;
            _im = __builtin_copysign(infinity, c) * b;
        } else if ((__builtin_isinf(a) | __builtin_isinf(b)) & __builtin_isfinite(c) & __builtin_isfinite(d)) {
            _re = infinity * (__direction(a) * c + __direction(b) * d);
            _im = infinity * (__direction(b) * c - __direction(a) * d);
        } else if ((__builtin_isinf(c) | __builtin_isinf(d)) & __builtin_isfinite(a) & __builtin_isfinite(b)) {
            _re = 0 * (a * __direction(c) + b * __direction(d));
            _im = 0 * (b * __direction(c) - a * __direction(d));
        }
    }
};

template struct __omp2gpu_complex<float>;
template struct __omp2gpu_complex<double>;
