#define self self + 1
#define ping pong ping
#define pong ping pong
#define id(x) x
#define apply(f, x) f(x)
#define later id
#define open id(
#define nothing
#define defer(f) f nothing
#define chain(a) a * link
#define link(a) chain(a)
self; ping; id(self); id(id)(1); apply(id, id(2)); later(3); later + 4;
open 5); defer(id)(6); id(defer(id)(7)); chain(2)(9);
id
(8) id
#define between 1
(9)
id(
#ifdef between
  kept
#else
  dropped
#endif
)
id((a, b)) id() apply(,)
#define none() empty
none() none( ) none
__LINE__ id(
__LINE__
) __COUNTER__ id(__COUNTER__) __COUNTER__ __INCLUDE_LEVEL__ __FILE__
#define here __LINE__
#define twice(x) x x here
twice(
__COUNTER__)
#line 500 "other\\name.c"
__LINE__ __FILE__ __FILE_NAME__
# 7 "marker.c"
here __FILE__
#define value 1
#pragma push_macro("value")
#undef value
value
#pragma pop_macro("value")
value
