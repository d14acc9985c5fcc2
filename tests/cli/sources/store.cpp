// Classes, templates and callbacks from the standard library.
#include <algorithm>
#include <string>
#include <vector>

namespace db
{
namespace inner
{
struct Log {
    void Add()
    {
    }
    void Sync()
    {
    }
};
} // namespace inner

template <typename T> struct Table {
    void Insert(T)
    {
    }
};

__attribute__((always_inline, no_instrument_function)) inline void Check(inner::Log &log)
{
    log.Sync();
}

struct Impl {
    inner::Log log;
    void Write()
    {
        log.Add();
        Check(log);
    }
    std::string Name()
    {
        return "impl";
    }
};

bool Less(int a, int b)
{
    return a < b;
}
} // namespace db

int main()
{
    db::Impl impl;
    for (int i = 0; i < 3; i++)
        impl.Write();
    db::Table<int>().Insert(1);
    db::Table<char>().Insert('a');
    std::vector<int> numbers = {2, 1};
    std::sort(numbers.begin(), numbers.end(), db::Less);
    return impl.Name().empty();
}
