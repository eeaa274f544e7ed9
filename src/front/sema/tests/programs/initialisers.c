/* Designators, elided braces, strings and compound literals. */
#include <stdio.h>

struct point { int x, y; };
struct shape { char name[6]; struct point corner[2]; union { int i; float f; }; unsigned : 3, flag : 1; };
union either { char bytes[4]; int whole; };

void show(struct shape s)
{
    printf("%s %d %d %d %d %d %d\n", s.name, s.corner[0].x, s.corner[0].y, s.corner[1].x,
           s.corner[1].y, s.i, s.flag);
}

int main(void)
{
    struct point p = {.y = 2}, q = {y: 5, x: 4};
    struct shape flat = {"flat", 1, 2, 3, 4, 5, 1};
    struct shape mixed = {.corner[0].y = 7, 8, 9, .f = 1, 1, .name = {'a', 'b'}};
    struct shape nested[] = {{"one", p, q}, [2] = {{"two"}, {p}}, "three", 6};
    int grid[][3] = {1, 2, 3, {4}, [3][1] = 5, 6, 7};
    int sparse[] = {[4] = 1, [1 ... 2] = 9, 3, [1] = 8}, scalar = {3};
    static const double table[2][2] = {{1}, 2, 3};
    union either u = {.whole = 1, .bytes[1] = 2}, w = {1, 2};
    char text[] = "a\tb\x41\101\0" "c\u00e9", braced[] = {"xy"}, *words[] = {"p", "q"};
    char rows[][3] = {"ab", "cd"};
    show(flat), show(mixed);
    for (int i = 0; i < sizeof nested / sizeof *nested; i++) show(nested[i]);
    for (int i = 0; i < sizeof grid / sizeof(int); i++) printf("%d ", grid[i / 3][i % 3]);
    for (int i = 0; i < sizeof sparse / sizeof(int); i++) printf("%d ", sparse[i]);
    for (int i = 0; i < sizeof text; i++) printf("%d ", text[i]);
    printf("%zu %s %s %d\n", sizeof braced, words[1], rows[1], scalar);
    printf("%g %g %d %d\n", table[0][1], table[1][0], u.whole, w.whole);
    printf("%d %d %zu\n", (struct point){1, 2}.y, (int[]){4, 5, 6}[1], sizeof (int[]){1, 2});
    return 0;
}
