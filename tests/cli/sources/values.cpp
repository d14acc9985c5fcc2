// Each "//>" line is how replay must show the call before it, with addresses as "ADDRESS".
#include <memory>
#include <string>
#include <string_view>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "g"(&(value)) : "memory")

namespace app
{

enum class Mode : unsigned char { quiet, loud = 200 };

struct Plain {
    Plain(const Plain &) = default;
    explicit Plain(int from) : n(from)
    {
    }
    int n;
};

struct Owner {
    ~Owner()
    {
        USE(n);
    }
    int n;
};

struct Empty {
};

struct Shape {
    virtual ~Shape() = default;
};

struct Square : Shape {
    KEPT explicit Square(int from) : side(from)
    {
    }
    KEPT int area(int times) const
    {
        return side * side * times;
    }
    int side;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): that way of passing is the point
KEPT std::string greet(std::string name, const std::string &how, int n)
{
    USE(n);
    return how + name;
}
KEPT std::string_view trim(std::string_view text, Mode mode)
{
    USE(mode);
    return text.substr(1);
}
KEPT int copies(Plain plain, Empty, Owner owner, std::unique_ptr<int> held, int n)
{
    USE(plain);
    USE(owner);
    USE(held);
    return n;
}
template <typename... Types> KEPT int count(Types... values)
{
    return (values + ...);
}
KEPT int fail(int n)
{
    throw n;
}

} // namespace app

// clang-format off
int main()
{
    static volatile size_t sink;
    sink =
        app::greet("a name too long to be held inside", std::string("hi\0", 3), 3).size();
    //> app::greet("a name too long to be held inside", "hi\0", 3) = "hi\0a name too long to be held inside";
    sink = app::trim(std::string_view("-view and more", 5), app::Mode::loud).size();
    //> app::trim("-view", loud) = "view";
    sink = app::copies(app::Plain(1), {}, {2}, nullptr, 5);
    //> app::copies({n = 1}, {...}, {...}, {...}, 5) = 5;
    sink = app::count(1, 'a', 2L);
    //> app::count<int, char, long>(1, 'a', 2) = 100;
    sink = app::Square(3).area(2);
    //> app::Square::Square(ADDRESS, 3);
    //> app::Square::area(ADDRESS, 2) = 18;
    try {
        app::fail(9);
        //> app::fail(9); /* left without returning */
    } catch (int) {
    }
    return sink == 0;
}
