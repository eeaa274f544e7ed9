// What stands for __int128. clang reads this after each unit that may use it.
template <bool _Signed> struct __omp2gpu_int128 {
    typedef __omp2gpu_int128 _W;
    typedef unsigned long _U;
    _U __low, __high;
    static _W __of_signed(long x) { return _W{_U(x), x < 0 ? ~0UL : 0UL}; }
    static _W __of_unsigned(_U x) { return _W{x, 0}; }
    static bool __is_true(_W x) { return (x.__low | x.__high) != 0; }
    bool __is_negative() const { return _Signed && long(__high) < 0; }
    bool __is_below(_W y) const { return __high != y.__high ? __high < y.__high : __low < y.__low; }
    bool operator<(_W y) const { return __is_negative() != y.__is_negative() ? __is_negative() : __is_below(y); }
    bool operator>(_W y) const { return y < *this; }
    bool operator<=(_W y) const { return !(y < *this); }
    bool operator>=(_W y) const { return !(*this < y); }
    bool operator==(_W y) const { return __low == y.__low && __high == y.__high; }
    bool operator!=(_W y) const { return !(*this == y); }
    _W operator~() const { return _W{~__low, ~__high}; }
    _W operator-() const { return _W{-__low, -__high - (__low != 0)}; }
    _W operator&(_W y) const { return _W{__low & y.__low, __high & y.__high}; }
    _W operator|(_W y) const { return _W{__low | y.__low, __high | y.__high}; }
    _W operator^(_W y) const { return _W{__low ^ y.__low, __high ^ y.__high}; }
    _W operator+(_W y) const { return _W{__low + y.__low, __high + y.__high + (__low + y.__low < __low)}; }
    _W operator-(_W y) const { return _W{__low - y.__low, __high - y.__high - (__low < y.__low)}; }
    _W operator*(_W y) const {
        _U a = __low >> 32, b = unsigned(__low), c = y.__low >> 32, d = unsigned(y.__low);
        _U first = a * d + (b * d >> 32), second = b * c + unsigned(first);
        _U carried = a * c + (first >> 32) + (second >> 32);
        return _W{__low * y.__low, carried + __low * y.__high + __high * y.__low};
    }
    _W operator<<(_W y) const {
        _U by = y.__low & 63;
        return y.__low & 64 ? _W{0, __low << by} : _W{__low << by, __high << by | __low >> 1 >> (63 - by)};
    }
    _W operator>>(_W y) const {
        _U by = y.__low & 63, top = _Signed ? _U(long(__high) >> by) : __high >> by;
        return y.__low & 64 ? _W{top, __is_negative() ? ~0UL : 0UL} : _W{__low >> by | __high << 1 << (63 - by), top};
    }
    // Long division of the magnitudes, a bit at a time.
    _W __divide(_W y, bool gives_rest) const {
        _W x = *this, rest = _W{0, 0};
        bool is_negative = __is_negative() != (y.__is_negative() && !gives_rest);
        if (x.__is_negative())
            x = -x;
        if (y.__is_negative())
            y = -y;
        if ((x.__high | y.__high) == 0) {
            rest.__low = x.__low % y.__low;
            x.__low /= y.__low;
        } else {
            for (int bit = 0; bit < 128; bit++) {
                bool overflows = rest.__high >> 63;
                rest = rest + rest;
                rest.__low |= x.__high >> 63;
                x = x + x;
                if (overflows || !rest.__is_below(y)) {
                    rest = rest - y;
                    x.__low |= 1;
                }
            }
        }
        if (gives_rest)
            x = rest;
        if (is_negative)
            x = -x;
        return x;
    }
    _W operator/(_W y) const { return __divide(y, false); }
    _W operator%(_W y) const { return __divide(y, true); }
    _W &operator+=(_W y) { return *this = *this + y; }
    _W &operator-=(_W y) { return *this = *this - y; }
    _W &operator*=(_W y) { return *this = *this * y; }
    _W &operator/=(_W y) { return *this = *this / y; }
    _W &operator%=(_W y) { return *this = *this % y; }
    _W &operator&=(_W y) { return *this = *this & y; }
    _W &operator|=(_W y) { return *this = *this | y; }
    _W &operator^=(_W y) { return *this = *this ^ y; }
    _W &operator<<=(_W y) { return *this = *this << y; }
    _W &operator>>=(_W y) { return *this = *this >> y; }
    _W &operator++() { return *this += _W{1, 0}; }
    _W &operator--() { return *this -= _W{1, 0}; }
    _W operator++(int) { return ++*this - _W{1, 0}; }
    _W operator--(int) { return --*this + _W{1, 0}; }
};

template struct __omp2gpu_int128<false>;
template struct __omp2gpu_int128<true>;
