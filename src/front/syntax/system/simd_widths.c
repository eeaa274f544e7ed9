// The intrinsics that differ from one type of vector to the next.
__m128 _mm_setr_ps(float a, float b, float c, float d) { return (__m128){{a, b, c, d}}; }
__m128 _mm_set_ps(float d, float c, float b, float a) { return (__m128){{a, b, c, d}}; }
__m128d _mm_setr_pd(double a, double b) { return (__m128d){{a, b}}; }
__m128d _mm_set_pd(double b, double a) { return (__m128d){{a, b}}; }
__m256d _mm256_setr_pd(double a, double b, double c, double d) { return (__m256d){{a, b, c, d}}; }
__m256d _mm256_set_pd(double d, double c, double b, double a) { return (__m256d){{a, b, c, d}}; }
__m256 _mm256_setr_ps(float a, float b, float c, float d, float e, float f, float g, float h) { return (__m256){{a, b, c, d, e, f, g, h}}; }
__m256 _mm256_set_ps(float h, float g, float f, float e, float d, float c, float b, float a) { return (__m256){{a, b, c, d, e, f, g, h}}; }

__m128 _mm_set_ps1(float x) { return _mm_set1_ps(x); }
__m128d _mm_set_pd1(double x) { return _mm_set1_pd(x); }
__m128 _mm_load_ps1(const float *at) { return _mm_set1_ps(*at); }
__m128d _mm_load_pd1(const double *at) { return _mm_set1_pd(*at); }
__m256 _mm256_broadcast_ss(const float *at) { return _mm256_set1_ps(*at); }
__m256d _mm256_broadcast_sd(const double *at) { return _mm256_set1_pd(*at); }

float _mm_cvtss_f32(__m128 a) { return a.lane[0]; }
double _mm_cvtsd_f64(__m128d a) { return a.lane[0]; }
void _mm_store_ss(float *at, __m128 a) { *at = a.lane[0]; }
void _mm_store_sd(double *at, __m128d a) { *at = a.lane[0]; }
