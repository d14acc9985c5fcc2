// Waits with known causes, through the standard library.
#include <atomic>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <unistd.h>

#define OWN __attribute__((noinline))

namespace db
{
struct Table {
    long rows = 0;
    std::mutex mutex;
};

Table tables[2];
std::atomic<int> stage;
std::atomic<int> flag;
std::mutex guard;

static void await_sleep()
{
    std::string path = "/proc/self/task/" + std::to_string(getpid()) + "/stat";
    for (int times = 0; times < 20; usleep(1000)) {
        std::string text;
        std::getline(std::ifstream(path), text);
        times = text.find(") S") == std::string::npos ? 0 : times + 1;
    }
}

OWN void writer()
{
    {
        std::lock_guard<std::mutex> held(tables[1].mutex);
        stage = 1;
        await_sleep();
    }
    stage++;
}

OWN void reader()
{
    while (!stage)
        std::this_thread::yield();
    std::lock_guard<std::mutex> held(tables[1].mutex);
    tables[1].rows++;
    stage++;
}

OWN void sleeper(std::condition_variable &bell)
{
    std::unique_lock<std::mutex> held(guard);
    bell.wait(held);
}

OWN void ringer(std::condition_variable &bell)
{
    await_sleep();
    bell.notify_one();
    stage++;
}

OWN void spinner()
{
    flag.wait(0);
    stage++;
}

OWN void setter()
{
    await_sleep();
    flag = 1;
    flag.notify_one();
    stage++;
}
} // namespace db

int main()
{
    std::condition_variable bell;
    std::thread other([&] { db::writer(), db::ringer(bell), db::setter(); });
    db::reader(), db::sleeper(bell), db::spinner();
    other.join();
}
