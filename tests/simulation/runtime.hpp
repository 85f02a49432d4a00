// The simulation's stand-ins for the event loop, the clocks, threads, randomness and the log.
//
// Time jumps to the next timer whenever nothing else is left to do. All chance comes from the seed.
//
// All machines share the loop. A callback runs on the host on which it was scheduled, and so has that host's clock,
// address and disk. Only the network and the scenario move from one host to another.
#pragma once

#include <algorithm>
#include <any>
#include <initializer_list>
#include <typeindex>

#include "base/log.hpp"
#include "io/async/job.hpp"
#include "simulation/host.hpp"

namespace shoal::simulation {

// Starts over, with nothing scheduled.
void reset(std::uint64_t seed);

// Hosts last until the next `reset`.
Host& add_host(std::string name, Ipv4 address);
// Null if no host has the address.
Host* find_host(Ipv4 address);
// The host of the code that is running. The scenario itself is on none, and must not call this.
Host& this_host();
// Returns the previous one.
Host* switch_to_host(Host* host);

class HostScope {
 public:
  explicit HostScope(Host& host) : previous_(switch_to_host(&host)) {}
  HostScope(const HostScope&) = delete;
  HostScope& operator=(const HostScope&) = delete;
  ~HostScope() { switch_to_host(previous_); }

 private:
  Host* previous_;
};

std::any& seed_local_slot(std::type_index type);

// The one T that exists until the next `reset`, for stand-ins that the product reaches through plain functions.
template <class T>
T& seed_local() {
  std::any& slot = seed_local_slot(typeid(T));
  return slot.has_value() ? std::any_cast<T&>(slot) : slot.emplace<T>();
}

// The time of the scenario and of the network. On a host, `io::now` counts from its boot instead.
Instant true_time();

// Calls `action` from the loop, after that long.
void after(Duration delay, std::function<void()> action);

// Whether the log is shown.
bool is_replaying();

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

template <class Range>
auto& any_of(Range& range) {
  return *std::next(range.begin(), static_cast<int>(pick(range.size())));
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
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// Waits until `find_problem` returns "". It is a violation if a problem remains at the timeout.
Async<> eventually(Duration timeout, std::function<std::string()> find_problem);

}  // namespace shoal::simulation
