// Each "//>" line is how replay must show the call before it.
#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "g"(&(value)) : "memory")

enum color { RED, GREEN, BLUE = 7, DARK = -3 };
enum rights { READ = 1, WRITE = 2, RUN = 4 };
struct point {
    int x, y;
};
struct mixed {
    double weight;
    char tag;
    float scale;
};
struct floats {
    float a, b, c;
};
struct box {
    struct point corner;
    long area;
    const char *name;
};
struct bits {
    unsigned low : 3;
    int middle : 5;
    bool on : 1;
};
struct huge {
    long words[20];
};
struct __attribute__((packed)) odd {
    char c;
    int i;
};
struct doubles {
    double parts[2];
    struct {
        double c, d;
    } rest;
};
struct wide {
    __int128 whole;
};
union either {
    long whole;
    double real;
};

KEPT double paint(const char *what, enum color color, double coats)
{
    USE(what);
    USE(color);
    return coats * 2;
}
KEPT int8_t narrow(int8_t a, uint8_t b, short c, unsigned d, uint64_t e)
{
    USE(b);
    USE(c);
    USE(d);
    USE(e);
    return a;
}
KEPT bool letters(char c, bool on, const char *text)
{
    USE(c);
    USE(text);
    return !on;
}
KEPT enum color tint(enum color color, enum rights rights)
{
    USE(rights);
    return color;
}
KEPT int twice(int n)
{
    return 2 * n;
}
KEPT int apply(int (*function)(int), void *context)
{
    USE(context);
    USE(function);
    return 0;
}
KEPT struct point move(struct point p, int by)
{
    return (struct point){p.x + by, p.y - by};
}
KEPT struct mixed blend(struct mixed m, struct floats f, int n)
{
    USE(m);
    USE(f);
    USE(n);
    return m;
}
KEPT struct box grow(int before, struct box b, int after)
{
    USE(before);
    b.area += after;
    return b;
}
KEPT int fields(struct bits b, struct odd o, int n)
{
    USE(b);
    USE(o);
    return n;
}
KEPT int skip(struct huge h, union either e, __int128 wide, int n, struct box last)
{
    USE(h);
    USE(e);
    USE(wide);
    USE(last);
    return n;
}
KEPT long spill(long a, long b, long c, long d, long e, struct point *p, char g, long h)
{
    USE(a);
    USE(b);
    USE(c);
    USE(d);
    USE(e);
    USE(p);
    USE(g);
    return h;
}
KEPT float reals(float a, double b, double c, double d, double e, double f, double g, double h,
                 double i, float j)
{
    USE(a);
    USE(b);
    USE(c);
    USE(d);
    USE(e);
    USE(f);
    USE(g);
    USE(h);
    USE(i);
    return j;
}
KEPT long double extended(int n, long double x, double complex z)
{
    USE(z);
    return x * n;
}
KEPT struct doubles turn(struct floats f, struct doubles first, struct doubles late, float last)
{
    USE(f);
    USE(late);
    USE(last);
    return first;
}
KEPT int aligned(int a, struct wide w, int b)
{
    USE(a);
    USE(w);
    return b;
}
KEPT struct box crowd(long a, long b, long c, long d, long e, long f, long g, struct mixed m,
                      char after, struct box last)
{
    USE(a);
    USE(b);
    USE(c);
    USE(d);
    USE(e);
    USE(f);
    USE(g);
    USE(after);
    USE(m);
    return last;
}
KEPT const char *echo(const char *text)
{
    USE(text);
    return text;
}
KEPT int sum(int count, ...)
{
    USE(count);
    return count;
}
KEPT int forward(int n)
{
    return twice(n + 1);
}

// clang-format off
int main(void)
{
    static volatile double sink;
    sink = paint("wall", BLUE, 1.25);
    //> paint("wall", BLUE, 1.25) = 2.5;
    sink = narrow(-5, 200, -300, 4000000000U, UINT64_MAX);
    //> narrow(-5, 200, -300, 4000000000, 18446744073709551615) = -5;
    sink = letters('\'', true, "a\"b\\\n\033[2J\xff\xc3\xa9");
    //> letters('\'', true, "a\"b\\\n\x1b[2J\xffé") = false;
    sink = tint(DARK, READ | RUN);
    //> tint(DARK, READ|RUN) = DARK;
    sink = tint(5, 64);
    //> tint(5, 64) = 5;
    sink = apply(twice, NULL) + apply((int (*)(int))16, (void *)255);
    //> apply(&twice, NULL) = 0;
    //> apply(0x10, 0xff) = 0;
    sink = move((struct point){1, -2}, 10).x;
    //> move({x = 1, y = -2}, 10) = {x = 11, y = -12};
    sink = blend((struct mixed){0.5, 'm', 0.1F}, (struct floats){1, 2, 3}, 4).scale;
    //> blend({weight = 0.5, tag = 'm', scale = 0.1}, {a = 1.0, b = 2.0, c = 3.0}, 4) = {weight = 0.5, tag = 'm', scale = 0.1};
    struct box box = {{1, 2}, 3, "lid"};
    sink = grow(8, box, 9).corner.x;
    //> grow(8, {corner = {x = 1, y = 2}, area = 3, name = "lid"}, 9) = {corner = {x = 1, y = 2}, area = 12, name = "lid"};
    sink = fields((struct bits){5, -7, true}, (struct odd){'o', 70000}, 6);
    //> fields({low = 5, middle = -7, on = true}, {c = 'o', i = 70000}, 6) = 6;
    sink = skip((struct huge){{1}}, (union either){2}, 3, 4, box);
    //> skip({...}, {...}, ..., 4, {corner = {x = 1, y = 2}, area = 3, name = "lid"}) = 4;
    sink = (int)spill(1, 2, 3, 4, 5, NULL, 'g', -8);
    //> spill(1, 2, 3, 4, 5, NULL, 'g', -8) = -8;
    sink = reals(0.1F, 0.1, 1e300, -0.0, 5, 6, 7, 8, 9, 10);
    //> reals(0.1, 0.1, 1e+300, -0.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0) = 10.0;
    sink = (double)extended(3, 1.5L, __builtin_complex(1.0, 2.0));
    //> extended(3, 1.5, {1.0, 2.0}) = 4.5;
    struct doubles four = {{1, 2}, {3, 4}};
    sink = turn((struct floats){7, 8, 9}, four, (struct doubles){{5, 6}, {7, 8}}, 0.5F).rest.d;
    //> turn({a = 7.0, b = 8.0, c = 9.0}, {parts = {1.0, 2.0}, rest = {c = 3.0, d = 4.0}}, {parts = {5.0, 6.0}, rest = {c = 7.0, d = 8.0}}, 0.5) = {parts = {1.0, 2.0}, rest = {c = 3.0, d = 4.0}};
    sink = aligned(1, (struct wide){2}, 3);
    //> aligned(1, {whole = ...}, 3) = 3;
    sink = crowd(1, 2, 3, 4, 5, 6, 7, (struct mixed){0.5, 'm', 2}, 'z', box).corner.y;
    //> crowd(1, 2, 3, 4, 5, 6, 7, {weight = 0.5, tag = 'm', scale = 2.0}, 'z', {corner = {x = 1, y = 2}, area = 3, name = "lid"}) = {corner = {x = 1, y = 2}, area = 3, name = "lid"};
    sink = sum(2, 3, 4) + forward(20);
    //> sum(2, ...) = 2;
    //> forward(20) {
    //>   twice(21) = 42;
    //> } = 42; /* forward */

    size_t size = sysconf(_SC_PAGESIZE);
    char *page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(page, 'x', size);
    mprotect(page + size, size, PROT_NONE);
    const char *volatile texts[] = {NULL, "", (const char *)8, page + size - 3};
    for (int i = 0; i < 4; i++)
        texts[i] = echo(texts[i]);
    //> echo(NULL) = NULL;
    //> echo("") = "";
    //> echo(0x8) = 0x8;
    //> echo("xxx"...) = "xxx"...;
    return sink == 0;
}
