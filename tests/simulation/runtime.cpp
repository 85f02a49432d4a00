#include "simulation/runtime.hpp"

#include <deque>
#include <queue>
#include <random>

#include "base/id.hpp"
#include "io/async/loop_thread.hpp"
#include "io/async/worker.hpp"
#include "io/os/boot_id.hpp"

namespace shoal::simulation {
namespace {

constexpr Instant start_time{1h};
constexpr Timestamp wall_start_time{std::chrono::years{56}};
constexpr std::size_t max_steps_per_instant = 1'000'000;
// A daemon can be killed between any two of its blocking calls only if they take time.
constexpr Duration blocking_call_time = 2ms;

struct Callback {
  Host* host;
  std::function<void()> action;
};

struct Timer {
  Instant due;
  std::uint64_t number;  // Timers that are due together run in the order in which they were set.
  std::unique_ptr<Callback> callback;

  bool operator>(const Timer& other) const { return std::tie(due, number) > std::tie(other.due, other.number); }
};

struct Runtime {
  std::uint64_t seed = 0;
  std::mt19937_64 random{seed};
  Instant now = start_time;
  std::deque<Host> hosts;
  Host* host = nullptr;
  bool is_in_blocking_call = false;
  std::deque<Callback> ready;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers;
  std::uint64_t timer_count = 0;
  std::map<std::type_index, std::any> seed_locals;
  std::size_t log_digest = 0;
};

Runtime runtime;
log::Level shown_level = log::Level::error;

Duration boot_time() { return runtime.host != nullptr ? runtime.host->booted_at.time_since_epoch() : 0s; }

double elapsed() { return std::chrono::duration<double>(runtime.now - start_time).count(); }

void set_timer(Instant due, Callback callback) {
  runtime.timers.push({due, ++runtime.timer_count, std::make_unique<Callback>(std::move(callback))});
}

void run_until(const bool& is_done) {
  std::size_t steps = 0;
  while (!is_done) {
    if (runtime.ready.empty()) {
      check(!runtime.timers.empty(), "everything waits, and nothing will ever wake it");
      const Timer& timer = runtime.timers.top();
      if (timer.due > runtime.now) steps = 0;
      runtime.now = std::max(runtime.now, timer.due);
      runtime.ready.push_back(std::move(*timer.callback));
      runtime.timers.pop();
    }
    check(++steps < max_steps_per_instant, "something spins without letting time pass");
    Callback callback = std::move(runtime.ready.front());
    runtime.ready.pop_front();
    runtime.host = callback.host;
    if (runtime.host != nullptr && runtime.now < runtime.host->paused_until) {
      set_timer(runtime.host->paused_until, std::move(callback));
    } else {
      callback.action();
    }
  }
}

}  // namespace

void reset(std::uint64_t seed) { runtime = {.seed = seed}; }

Host& add_host(std::string name, Ipv4 address) { return runtime.hosts.emplace_back(Host{std::move(name), address}); }

Host* find_host(Ipv4 address) {
  const auto found = std::ranges::find(runtime.hosts, address, &Host::address);
  return found != runtime.hosts.end() ? &*found : nullptr;
}

Host& this_host() {
  check(runtime.host != nullptr, "a daemon's code runs on no host");
  return *runtime.host;
}

Host* switch_to_host(Host* host) { return std::exchange(runtime.host, host); }

std::any& seed_local_slot(std::type_index type) { return runtime.seed_locals[type]; }

Instant true_time() { return runtime.now; }

void after(Duration delay, std::function<void()> action) {
  set_timer(runtime.now + delay, {runtime.host, std::move(action)});
}

bool is_replaying() { return shown_level == log::Level::debug; }

std::size_t log_digest() { return runtime.log_digest; }

std::size_t pick(std::size_t count) { return runtime.random() % count; }

Duration between(Duration least, Duration most) { return least + Duration{pick((most - least).count() + 1)}; }

void violation(const std::string& what) {
  fmt::print(stderr, "seed {} at {:.3f} s: {}\n", runtime.seed, elapsed(), what);
  std::abort();
}

Async<> eventually(Duration timeout, std::function<std::string()> find_problem) {
  const Instant deadline = io::now() + timeout;
  for (std::string problem = find_problem(); !problem.empty(); problem = find_problem()) {
    check(io::now() < deadline, "after {}, {}", format_duration(timeout), problem);
    co_await io::sleep_until(std::min(deadline, io::now() + 1s));
  }
}

}  // namespace shoal::simulation

namespace shoal {

using simulation::runtime;

std::string random_id() {
  std::string id;
  while (id.size() < id_length) id += "0123456789abcdefghijklmnopqrstuvwxyz"[simulation::pick(36)];
  return id;
}

void log::set_level(Level level) { simulation::shown_level = level; }

void log::write(Level /*level*/, fmt::string_view format, fmt::format_args args) {
  const std::string line = fmt::format("{:9.3f} {:2} {}\n", simulation::elapsed(),
                                       runtime.host != nullptr ? runtime.host->name : "", fmt::vformat(format, args));
  runtime.log_digest = runtime.log_digest * 31 + std::hash<std::string>{}(line);
  if (simulation::is_replaying()) fmt::print(stderr, "{}", line);
}

void io::run(Async<> main) {
  bool is_done = false;
  const Job job{std::move(main), [&is_done] { is_done = true; }};
  simulation::run_until(is_done);
}

void io::post(std::function<void()> action) {
  if (runtime.is_in_blocking_call) return simulation::after(simulation::blocking_call_time, std::move(action));
  runtime.ready.push_back({runtime.host, std::move(action)});
}

Instant io::now() { return runtime.now - simulation::boot_time(); }

std::string io::boot_id() {
  return fmt::format("{}-{}", simulation::this_host().name, simulation::boot_time().count());
}

Timestamp io::wall_time() {
  return simulation::wall_start_time + (runtime.now - simulation::start_time) + simulation::this_host().clock_error;
}

Async<> io::sleep_until(Instant when) {
  const Future<> expired;
  if (when != Instant::max()) simulation::after(when - now(), [promise = expired.promise()] { promise.set({}); });
  co_await expired;
}

io::Worker::Worker() = default;
io::Worker::~Worker() = default;
// NOLINTNEXTLINE(readability-make-member-function-const): the declaration is the real worker's.
void io::Worker::enqueue(std::move_only_function<void()> call) {
  runtime.is_in_blocking_call = true;
  call();
  runtime.is_in_blocking_call = false;
}

io::LoopThread::LoopThread() = default;
io::LoopThread::~LoopThread() = default;
void io::LoopThread::call(const std::function<void()>& action) const { action(); }
void io::LoopThread::post(std::function<void()> action) const { io::post(std::move(action)); }
void io::post_to_control_thread(std::function<void()> action) { post(std::move(action)); }

}  // namespace shoal
