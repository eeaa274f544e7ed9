//! Each snippet calls `same(p, q)` for pointers that may meet, `apart(p, q)` for those that cannot,
//! and `shifted(p)` or `inside(p)` for those that may or may not lie below their object.

use super::graph::Attempt;
use super::{PointsTo, constraints};
use crate::front::sema::testing;
use crate::ir::{Node, Program};

const PRELUDE: &str = "
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
static void same(void *p, void *q) {}
static void apart(void *p, void *q) {}
static void shifted(void *p) {}
static void inside(void *p) {}
static double a[9], b[9];
struct pair { double *u, *v; };
";

#[track_caller]
fn check(snippet: &str) {
    check_with(PointsTo::new, snippet);
}

#[track_caller]
fn check_with(analyse: fn(&Program) -> PointsTo, snippet: &str) {
    let (program, sources) = testing::program(&format!("{PRELUDE}{snippet}"));
    let pointers = analyse(&program);
    let mut checked = 0;
    for definition in program.functions.iter().filter_map(|it| it.definition.as_ref()) {
        Node::Stmt(&definition.body).each_expr(|call| {
            let Some((function, args)) = call.as_call() else { return };
            let meet = || pointers.targets(&args[0]).may_overlap(&pointers.targets(&args[1]));
            let holds = match &*program[function].name {
                "same" => meet(),
                "apart" => !meet(),
                "shifted" => pointers.may_be_shifted(&args[0]),
                "inside" => !pointers.may_be_shifted(&args[0]),
                _ => return,
            };
            assert!(holds, "{}", sources.text(call.span()));
            checked += 1;
        });
    }
    assert!(checked > 0);
}

#[test]
fn tells_fields_apart_through_copies() {
    check(
        "static struct pair pass(struct pair p) { return p; }
        int main(void) {
            struct pair s = {a, b}, t = pass(s);
            same(t.u, a); apart(t.u, b); apart(t.u, t.v);
        }",
    );
}

#[test]
fn tells_apart_what_an_allocator_gives_through_a_pointer() {
    check(
        "static void *get(size_t bytes) { return malloc(bytes); }
        int main(void) {
            void *(*allocate)(size_t) = get;
            void *first = allocate(8), *second = allocate(8);
            apart(first, second); same(first, first);
        }",
    );
}

#[test]
fn shares_only_a_common_head_under_strict_aliasing() {
    check_with(
        |program| {
            PointsTo::solved_by(program, |program, survey| {
                constraints::attempt(program, survey, Attempt::StrictAliasing)
            })
        },
        "struct base { int kind; double *u; };
        struct derived { int kind; double *x, *y; };
        struct other { double weight; double *w; };
        int main(int argc, char **argv) {
            struct derived d = {1, a, a};
            struct other o = {1, b};
            void *handle = argc > 1 ? (void *)&d : (void *)&o;
            same(((struct base *)handle)->u, a); apart(((struct base *)handle)->u, b);
            apart(((struct other *)handle)->w, a); apart(d.x, b);
        }",
    );
}

#[test]
fn ignores_what_dead_code_passes() {
    check(
        "static double *kept;
        static void keep(double *p) { kept = p; }
        void unused(void) { keep(b); }
        int main(void) { keep(a); same(kept, a); apart(kept, b); }",
    );
}

#[test]
fn follows_pointers_through_other_types() {
    check(
        "struct other { double *w; };
        union both { long bits; double *p; };
        int main(void) {
            struct pair s = {a, a}, t, bytes;
            union both x = {.p = b}, y;
            same(((struct other *)&s)->w, a);
            memcpy(&t, &s, sizeof s); same(t.v, a);
            for (int i = 0; i < 16; i++) ((char *)&bytes)[i] = ((char *)&s)[i];
            same(bytes.u, a);
            y.bits = x.bits; same(y.p, b); apart(y.p, a);
            same((double *)(((unsigned long)b + 7) / 8 * 8), b);
        }",
    );
}

#[test]
fn keeps_fields_apart_behind_their_addresses_and_under_a_common_head() {
    check(
        "struct base { char name[4]; double *u; };
        struct derived { char name[4]; double *u, *v; };
        struct spread { double *u, *v; };
        static void set(double **slot) { *slot = b; }
        static void set_next(double **slot) { *++slot = b; }
        int main(void) {
            struct pair s = {a, a};
            struct spread t = {a, a};
            struct derived d = {\"\", a, b};
            set(&s.u); same(s.u, b); apart(s.v, b);
            set_next(&t.u); same(t.v, b);
            same(((struct base *)&d)->u, a); apart(((struct base *)&d)->u, b);
        }",
    );
}

#[test]
fn follows_a_struct_that_is_laid_over_the_middle_of_another() {
    check(
        "struct tail { double *w; };
        struct moved { double *w; };
        struct row { double *w; };
        int main(void) {
            struct pair s = {a, b}, t = {a, b}, r = {a, b};
            same(((struct tail *)&s.v)->w, b);
            same(((struct moved *)((char *)&t + 8))->w, b);
            same(((struct row *)&r)[1].w, b);
        }",
    );
}

#[test]
fn follows_pointers_through_unions_of_structs_and_past_array_members() {
    for snippet in [
        "struct wide { double *x; struct pair in; };
        union both { struct pair p; struct wide w; } s;
        int main(void) { s.p.u = a; s.p.v = b; same(s.w.x, a); same(s.w.in.u, b); }",
        "struct wide { double *x; struct pair in; } w = {a};
        int main(void) { void *any = &w; same(((struct pair *)any)->u, a); }",
        "struct head { double *aux; char data[8]; } h = {a};
        int main(void) { char *data = h.data; same(*(double **)(data - 8), a); }",
        "struct tagged { char tag[8]; double *p; } x = {\"\", a}, y;
        int main(void) {
            char *from = x.tag, *to = y.tag;
            for (int i = 0; i < 16; i++) to[i] = from[i];
            same(y.p, a);
        }",
        "static int order(const void *p, const void *q) { return 0; }
        int main(void) { struct pair s = {a, b}; qsort(&s, 2, 8, order); same(s.v, a); }",
    ] {
        check(snippet);
    }
}

#[test]
fn members_of_two_struct_types_leave_those_of_their_owner_apart() {
    check(
        "struct other { double *w; };
        struct owner { struct pair p; struct other o; double *own; } s;
        int main(void) { s.p.u = s.o.w = a; s.own = b; apart(s.own, a); apart(s.p.u, b); }",
    );
}

#[test]
fn gives_each_call_of_a_wrapper_its_own_objects() {
    check(
        "static void *checked(void *p) { if (!p) exit(1); return p; }
        static void *get(int n) { return checked(malloc(n)); }
        static void make(double **out) { *out = get(8); }
        static double **table(void) { double **t = get(8); t[0] = get(8); return t; }
        int main(void) {
            double *p = get(8), *q = get(8), *r, *s, **t = table();
            make(&r); make(&s);
            apart(p, q); apart(r, s); same(r, r); apart(t, t[0]);
            same(realloc(p, 16), p);
        }",
    );
}

#[test]
fn follows_function_pointers_and_variadic_arguments() {
    check(
        "static void hook(double *p) { same(p, a); apart(p, b); }
        static int compare(const void *p, const void *q) { same((void *)p, b); return 0; }
        static void many(int n, ...) {
            va_list list; va_start(list, n); same(va_arg(list, double *), a); va_end(list);
        }
        int main(void) {
            void (*hooks[])(double *) = {hook};
            hooks[0](a); qsort(b, 9, 8, compare); many(1, a);
        }",
    );
}

#[test]
fn unseen_code_reaches_only_what_escaped() {
    check(
        "double open[9], *unseen(struct pair *);
        void called_back(double *p) { same(p, a); apart(p, b); }
        int main(void) {
            struct pair s = {a, 0};
            double *p = unseen(&s);
            same(p, a); same(p, open); same(s.v, a); apart(p, b);
        }",
    );
}

#[test]
fn numbers_from_input_lead_only_to_exposed_objects() {
    check(
        "#include <stdio.h>
        int main(void) {
            char text[32]; void *found; struct sized { long count; double *u; } s = {0, b};
            sprintf(text, \"%p\", a); sscanf(text, \"%p %ld\", &found, &s.count);
            same(found, a); apart(found, b); apart(s.u, a);
        }",
    );
}

#[test]
fn an_offset_from_input_may_be_negative_unless_it_is_a_size() {
    check(
        "int main(int count, char **argv) {
            int n = atoi(argv[1]), low = atoi(argv[2]);
            double *arena = malloc(2 * n * sizeof *arena);
            inside(arena + n); shifted(arena + low);
        }",
    );
}

#[test]
fn notices_pointers_below_their_object() {
    check(
        "static double *from(int low) { return (double *)malloc(80) - low; }
        int main(int n, char **argv) {
            struct pair s = {from(1), a + n};
            int back = -n;
            shifted(s.u); shifted(s.u + 1); shifted(&a[n - 2]); shifted(b + back);
            inside(s.v); inside(&b[2 * n]); inside(argv);
        }",
    );
}
