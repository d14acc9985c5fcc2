// One thread makes pages of text, and three others index them.
// Build: g++ -O1 -g -pg -fno-inline-functions-called-once pipeline.cpp -o pipeline
#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace pipeline
{

class Queue
{
  public:
    void push(std::string page)
    {
        std::lock_guard lock(mutex);
        pages.push_back(std::move(page));
        changed.notify_one();
    }

    void close()
    {
        std::lock_guard lock(mutex);
        closed = true;
        changed.notify_all();
    }

    std::optional<std::string> pop()
    {
        std::unique_lock lock(mutex);
        changed.wait(lock, [this] { return closed || !pages.empty(); });
        if (pages.empty())
            return std::nullopt;
        std::string page = std::move(pages.front());
        pages.pop_front();
        return page;
    }

  private:
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::string> pages;
    bool closed = false;
};

std::string fetch(std::mt19937 &random)
{
    std::this_thread::sleep_for(std::chrono::microseconds(300));
    std::string page(2000 + random() % 20000, ' ');
    for (char &letter : page)
        letter = " etaoin "[random() % 8];
    return page;
}

std::vector<std::string> split(const std::string &page)
{
    std::vector<std::string> words;
    for (size_t at = 0, end; (end = page.find(' ', at)) != std::string::npos; at = end + 1)
        if (end > at)
            words.push_back(page.substr(at, end - at));
    return words;
}

void rank(std::vector<std::string> &words)
{
    std::sort(words.begin(), words.end());
    words.erase(std::unique(words.begin(), words.end()), words.end());
}

void merge(const std::vector<std::string> &words, std::map<std::string, int> &index)
{
    for (const std::string &word : words)
        index[word]++;
}

void work(Queue &queue, int number)
{
    pthread_setname_np(pthread_self(), ("indexer " + std::to_string(number)).c_str());
    std::map<std::string, int> index;
    while (auto page = queue.pop()) {
        std::vector<std::string> words = split(*page);
        rank(words);
        merge(words, index);
    }
    std::printf("indexer %d saw %zu words\n", number, index.size());
}

} // namespace pipeline

int main()
{
    pipeline::Queue queue;
    std::vector<std::thread> workers;
    for (int number = 1; number <= 3; number++)
        workers.emplace_back(pipeline::work, std::ref(queue), number);
    std::mt19937 random(1);
    for (int i = 0; i < 40; i++)
        queue.push(pipeline::fetch(random));
    queue.close();
    for (std::thread &worker : workers)
        worker.join();
}
