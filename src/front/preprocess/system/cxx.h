/* The headers of the C++ library, each with the C headers whose macros libstdc++ brings in. */

#pragma header cctype
#include <ctype.h>

#pragma header cerrno
#include <errno.h>

#pragma header cfenv
#include <fenv.h>

#pragma header cfloat
#include <float.h>

#pragma header cinttypes
#include <inttypes.h>

#pragma header climits
#include <limits.h>

#pragma header clocale
#include <locale.h>

#pragma header cmath
#include <bits/math.h>
#include <bits/stdlib.h>

#pragma header csetjmp
#include <setjmp.h>

#pragma header csignal
#include <signal.h>

#pragma header cstdarg
#include <stdarg.h>

#pragma header cstdbool
#include <stdbool.h>

#pragma header cstddef
#include <stddef.h>

#pragma header cstdint
#include <stdint.h>

#pragma header cstdio
#include <stdio.h>

#pragma header cstdlib
#include <bits/stdlib.h>

#pragma header cstring
#include <string.h>

#pragma header ctime
#include <time.h>

#pragma header cwchar
#include <wchar.h>

#pragma header cwctype
#include <wctype.h>

#pragma header algorithm functional
#include <bits/stdlib.h>

#pragma header any array deque forward_list initializer_list limits list

#pragma header map new numeric queue set stack tuple

#pragma header type_traits typeindex typeinfo unordered_map unordered_set utility variant

#pragma header vector

#pragma header atomic ratio
#include <stdint.h>

#pragma header bitset string
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <errno.h>

#pragma header charconv
#include <errno.h>

#pragma header chrono
#include <stdint.h>
#include <time.h>

#pragma header complex
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <bits/math.h>
#include <time.h>
#include <errno.h>
#include <stddef.h>

#pragma header condition_variable execution filesystem fstream future iomanip ios
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <time.h>
#include <errno.h>
#include <stddef.h>

#pragma header iostream istream iterator locale mutex ostream regex
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <time.h>
#include <errno.h>
#include <stddef.h>

#pragma header shared_mutex sstream streambuf
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <time.h>
#include <errno.h>
#include <stddef.h>

#pragma header exception optional
#include <stddef.h>

#pragma header iosfwd
#include <bits/null.h>

#pragma header memory
#include <stdint.h>
#include <time.h>
#include <stddef.h>

#pragma header random
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <bits/math.h>
#include <errno.h>

#pragma header stdexcept system_error
#include <stdio.h>
#include <bits/stdlib.h>
#include <stdint.h>
#include <errno.h>
#include <stddef.h>

#pragma header string_view
#include <stdint.h>
#include <bits/null.h>

#pragma header thread
#include <stdint.h>
#include <time.h>
#include <errno.h>

#pragma header valarray
#include <bits/stdlib.h>
#include <bits/math.h>

#pragma header bits/stdc++.h
#include <cassert>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstddef>
#include <ctime>
#include <iostream>
