// The benchmark's yardstick for cores on threads: the same hardware atomics, and nothing else.
#include <thread>
#include <vector>

extern "C" __attribute__((visibility("default"))) void bare_loop(int* bins, long cores, long rounds, long threads) {
    std::vector<std::thread> workers;
    for (long thread = 0; thread < threads; ++thread) {
        workers.emplace_back([=] {
            for (long core = thread; core < cores; core += threads) {
                for (long i = 0; i < rounds; ++i)
                    __atomic_fetch_add(bins + ((core * 16 + i) & 1023), 1, __ATOMIC_RELAXED);
            }
        });
    }
    for (std::thread& worker : workers) worker.join();
}
