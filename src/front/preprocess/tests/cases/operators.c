#define str(x) #x
#define xstr(x) str(x)
#define cat(a, b) a ## b
#define xcat(a, b) cat(a, b)
#define three(a, b, c) a ## b ## c
#define N 12
#define nothing
#define hashes # ## #
str(  a   +b /* gap */c
d ) str("q\"\n" '\'' \n) str() xstr(N) xstr(a nothing+b) xstr(-N) xstr(hashes) str(<: %:%:)
cat(N, 1) xcat(N, 1) cat(,) cat(a,) cat(,N) cat(+,=) cat(1e,+) cat(L,"w") cat(a b, c d) cat(., 5)
three(,,) three(1,,3) three(,2,3) three(x,str,) three(s,t,r)(late)
#define log(format, ...) print(format, ## __VA_ARGS__)
#define only(...) print(0, ## __VA_ARGS__)
#define named(first, rest...) f(first, rest) #rest
log(a) log(a,) log(a, N, 2) only() only(N) named(1) named(1, 2 ,3)
#define opt(a, ...) [a __VA_OPT__(, (__VA_ARGS__))] a ## __VA_OPT__(x y) ## z #__VA_OPT__(a  a)
opt(1) opt(1,) opt(1, nothing) opt(N, 2, 3) opt(, 1)
%:define digraph(a) %:a a %:%: 1 <% <: :> %>
digraph(b)
