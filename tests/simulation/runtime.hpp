// The simulation's stand-ins for the event loop, the clocks, threads, randomness and the log.
//
// Time jumps to the next timer whenever nothing else is left to do. All chance comes from the seed.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "base/log.hpp"
#include "io/async/job.hpp"

namespace shoal::simulation {

// Starts over, with nothing scheduled.
void reset(std::uint64_t seed);

// Calls `action` from the loop, after that long.
void after(Duration delay, std::function<void()> action);

// A digest of all that has been logged, and when. Two runs of one seed give the same.
std::size_t log_digest();

// From 0 to count - 1.
std::size_t pick(std::size_t count);
inline bool one_in(std::size_t count) { return pick(count) == 0; }
Duration between(Duration least, Duration most);
inline Async<> pause(Duration least, Duration most) { return io::sleep_for(between(least, most)); }

template <class T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[pick(choices.size())];
}

// Ends the process, saying what was broken and how to see it again.
[[noreturn]] void violation(const std::string& what);

template <class... Args>
void check(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) violation(fmt::vformat(format, fmt::make_format_args(args...)));
}

template <class T>
T must(Result<T> result) {
  if (!result) violation(result.error().message);
  return std::move(*result);
}

// Waits until `find_problem` returns "". It is a violation if a problem remains at the timeout.
Async<> eventually(Duration timeout, std::function<std::string()> find_problem);

}  // namespace shoal::simulation
