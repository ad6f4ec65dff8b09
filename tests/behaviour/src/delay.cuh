// Keeps a kernel running for long enough that a race with it can show.

#pragma once

__device__ inline unsigned long long nanoseconds() {
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
    return now;
}

__device__ inline void delay(unsigned microseconds) {
    const unsigned long long end = nanoseconds() + 1000ULL * microseconds;
    while (nanoseconds() < end) __nanosleep(1000);
}
