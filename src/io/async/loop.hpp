// The event loop, and its clocks. Every timer and every reading of the time goes through here.
//
// "The loop" is that of the control thread, except for code that runs on a LoopThread (io/async/loop_thread.hpp).
#pragma once

#include <functional>

#include "base/time.hpp"
#include "io/async/async.hpp"

namespace shoal::io {

// Runs the loop on this thread until `main` has finished.
void run(Async<> main);

// Calls `action` from the loop, later. This is the only function here that other threads may call.
void post(std::function<void()> action);

Instant now();
Timestamp wall_time();

Async<> sleep_until(Instant when);
inline Async<> sleep_for(Duration pause) { return sleep_until(now() + pause); }

// Finishes at the next SIGINT or SIGTERM.
Async<> until_shutdown_signal();

}  // namespace shoal::io
