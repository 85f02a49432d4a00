// Lets the control thread use a stream that belongs to a LoopThread. Each operation still runs on that thread.
#pragma once

#include "io/async/loop_thread.hpp"
#include "io/net/stream.hpp"

namespace shoal::io {

// To be run on `owner`. It calls `borrow` on the control thread, unless `owner` is gone by then, with a stand-in for
// the stream. It finishes, and closes the stream, once the stand-in is destroyed, which must be before `owner` is.
Async<> lend_stream(std::weak_ptr<const LoopThread> owner, StreamPtr stream, std::function<void(StreamPtr)> borrow);

}  // namespace shoal::io
