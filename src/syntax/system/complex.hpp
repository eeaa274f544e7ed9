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
    complex &operator*=(complex w) {
        _T x = re * w.re - im * w.im;
        im = re * w.im + im * w.re;
        re = x;
        return *this;
    }
    // Smith's method, which does not overflow where the quotient is finite.
    complex &operator/=(complex w) {
        _T x = re, y = im;
        if (fabs(w.re) < fabs(w.im)) {
            _T ratio = w.re / w.im, scale = w.re * ratio + w.im;
            re = (x * ratio + y) / scale;
            im = (y * ratio - x) / scale;
        } else {
            _T ratio = w.im / w.re, scale = w.im * ratio + w.re;
            re = (y * ratio + x) / scale;
            im = (y - x * ratio) / scale;
        }
        return *this;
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
template <class _T> complex<_T> exp(complex<_T> z) { return polar(_T(exp(z.re)), z.im); }

}
