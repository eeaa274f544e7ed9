/* Fixed, so that a conversion does not depend on the clock. */
#define __DATE__ "Jan  1 1970"
#define __TIME__ "00:00:00"
#define __TIMESTAMP__ "Thu Jan  1 00:00:00 1970"

/* The keywords of C23, as the older words that they replace. */
#if __STDC_VERSION__ > 201710L
#define bool _Bool
#define true 1
#define false 0
#define nullptr ((void *)0)
#define alignas _Alignas
#define alignof _Alignof
#define static_assert _Static_assert
#define thread_local _Thread_local
#endif
