// Puts the messages of several logs in order of time. Each log is in order already.
//
// A message may go once every other log has one waiting, has ended, or is no longer waited for. A followed log may be
// silent for ever, so its reader says how long its next message is worth waiting for.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "base/time.hpp"

namespace shoal::api {

class LogMerger {
 public:
  using Source = std::uint64_t;

  // A new log, which is waited for without a limit.
  Source open() { return sources_.try_emplace(opened_++).first->first; }
  void add(Source source, Timestamp time, std::string bytes);
  void wait_for(Source source, Instant deadline) { sources_.at(source).awaited_until = deadline; }
  void close(Source source);

  // Whether the log's reader should pause until more has been taken.
  bool is_full(Source source) const;
  bool is_finished() const { return sources_.empty(); }

  // The next messages that may go, joined. Empty if there are none.
  std::string take(Instant now);
  // After `take` has given nothing: when time alone may change that.
  Instant next_due() const { return blocked_until_; }

 private:
  struct Queue {
    std::deque<std::pair<Timestamp, std::string>> messages;
    std::size_t size = 0;
    Instant awaited_until = Instant::max();
    bool is_closed = false;
  };

  std::map<Source, Queue> sources_;
  std::set<std::pair<Timestamp, Source>> heads_;  // The first message of each queue that has one.
  Source opened_ = 0;
  Instant blocked_until_ = Instant::max();
};

}  // namespace shoal::api
