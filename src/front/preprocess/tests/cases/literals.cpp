#define str(x) #x
#define R wrong
#define WIDTH "d"
#define _km wrong
auto raw = R"end(a )" /* no comment */ \
#define not_a_directive
)end" u8R"(x)";
1'000'000 0x1p-3 1.e+5f u8'a' "%"WIDTH "far"_km str(R"(a"b)") a->*b a.*b a<::b> ::c
#if true and not false and 1'0 == 10 and __cplusplus >= 201703L
#if __has_cpp_attribute(nodiscard) && __has_cpp_attribute(gnu::packed)
modern
#endif
#endif
