// <math.h> and <fenv.h>. The `double`, `float` and `long double` forms repeat one list.
typedef float float_t;
typedef double double_t;
extern int signgam;

// These take any floating type as it is.
int isnan(), isinf(), isfinite(), isnormal(), signbit(), fpclassify(), isgreater(),
    isgreaterequal(), isless(), islessequal(), islessgreater(), isunordered();
int isnanf(float), isnanl(long double), isinff(float), isinfl(long double);
int feclearexcept(int), feraiseexcept(int), fetestexcept(int), fegetround(void), fesetround(int);

double acos(double), asin(double), atan(double), cos(double), sin(double), tan(double),
    acosh(double), asinh(double), atanh(double), cosh(double), sinh(double), tanh(double),
    exp(double), exp2(double), exp10(double), expm1(double), log(double), log10(double),
    log1p(double), log2(double), logb(double), cbrt(double), fabs(double), sqrt(double),
    erf(double), erfc(double), lgamma(double), tgamma(double), gamma(double), ceil(double),
    floor(double), nearbyint(double), rint(double), round(double), trunc(double), j0(double),
    j1(double), y0(double), y1(double);
double atan2(double, double), hypot(double, double), pow(double, double), fmod(double, double),
    remainder(double, double), drem(double, double), copysign(double, double),
    nextafter(double, double), fdim(double, double), fmax(double, double), fmin(double, double);
double fma(double, double, double);
double frexp(double, int *);
double ldexp(double, int), scalbn(double, int);
double scalbln(double, long);
double modf(double, double *);
double remquo(double, double, int *);
double nexttoward(double, long double);
double jn(int, double), yn(int, double);
double nan(const char *), __builtin_nan(const char *);
double __builtin_inf(void), __builtin_huge_val(void);
int ilogb(double), finite(double);
long lrint(double), llrint(double), lround(double), llround(double);
void sincos(double, double *, double *);

float acosf(float), asinf(float), atanf(float), cosf(float), sinf(float), tanf(float),
    acoshf(float), asinhf(float), atanhf(float), coshf(float), sinhf(float), tanhf(float),
    expf(float), exp2f(float), exp10f(float), expm1f(float), logf(float), log10f(float),
    log1pf(float), log2f(float), logbf(float), cbrtf(float), fabsf(float), sqrtf(float),
    erff(float), erfcf(float), lgammaf(float), tgammaf(float), gammaf(float), ceilf(float),
    floorf(float), nearbyintf(float), rintf(float), roundf(float), truncf(float), j0f(float),
    j1f(float), y0f(float), y1f(float);
float atan2f(float, float), hypotf(float, float), powf(float, float), fmodf(float, float),
    remainderf(float, float), dremf(float, float), copysignf(float, float),
    nextafterf(float, float), fdimf(float, float), fmaxf(float, float), fminf(float, float);
float fmaf(float, float, float);
float frexpf(float, int *);
float ldexpf(float, int), scalbnf(float, int);
float scalblnf(float, long);
float modff(float, float *);
float remquof(float, float, int *);
float nexttowardf(float, long double);
float jnf(int, float), ynf(int, float);
float nanf(const char *), __builtin_nanf(const char *);
float __builtin_inff(void), __builtin_huge_valf(void);
int ilogbf(float), finitef(float);
long lrintf(float), llrintf(float), lroundf(float), llroundf(float);
void sincosf(float, float *, float *);

long double acosl(long double), asinl(long double), atanl(long double), cosl(long double),
    sinl(long double), tanl(long double), acoshl(long double), asinhl(long double),
    atanhl(long double), coshl(long double), sinhl(long double), tanhl(long double),
    expl(long double), exp2l(long double), exp10l(long double), expm1l(long double),
    logl(long double), log10l(long double), log1pl(long double), log2l(long double),
    logbl(long double), cbrtl(long double), fabsl(long double), sqrtl(long double),
    erfl(long double), erfcl(long double), lgammal(long double), tgammal(long double),
    gammal(long double), ceill(long double), floorl(long double), nearbyintl(long double),
    rintl(long double), roundl(long double), truncl(long double), j0l(long double),
    j1l(long double), y0l(long double), y1l(long double);
long double atan2l(long double, long double), hypotl(long double, long double),
    powl(long double, long double), fmodl(long double, long double),
    remainderl(long double, long double), dreml(long double, long double),
    copysignl(long double, long double), nextafterl(long double, long double),
    fdiml(long double, long double), fmaxl(long double, long double),
    fminl(long double, long double);
long double fmal(long double, long double, long double);
long double frexpl(long double, int *);
long double ldexpl(long double, int), scalbnl(long double, int);
long double scalblnl(long double, long);
long double modfl(long double, long double *);
long double remquol(long double, long double, int *);
long double nexttowardl(long double, long double);
long double jnl(int, long double), ynl(int, long double);
long double nanl(const char *), __builtin_nanl(const char *);
long double __builtin_infl(void), __builtin_huge_vall(void);
int ilogbl(long double), finitel(long double);
long lrintl(long double), llrintl(long double), lroundl(long double), llroundl(long double);
void sincosl(long double, long double *, long double *);
