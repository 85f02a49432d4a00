#include "network/paths/candidate_state.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

constexpr int initial_pings = 5;
constexpr Duration pong_timeout = 500ms;
constexpr int max_misses = 8;
// A daemon that was paused answers its backlog in a burst, which must not count as many misses.
constexpr Duration min_miss_interval = 150ms;

}  // namespace

void CandidateState::assume_working(bool is_accepted, Instant deadline) {
  works_ = true;
  is_accepted_ = is_accepted;
  deadline_ = deadline;
}

bool CandidateState::is_new() const { return !works_ && pings_ < initial_pings; }

bool CandidateState::is_overdue(Instant now) const {
  return waiting_since_ && now - *waiting_since_ > pong_timeout + 2 * round_trip_;
}

void CandidateState::on_ping_sent(Instant now) {
  pings_ = std::min(pings_ + 1, initial_pings);
  last_ping_at_ = now;
  if (!waiting_since_) waiting_since_ = now;
  if (now > deadline_) works_ = false;
}

void CandidateState::on_pong(const PathProbe& pong, Instant sent_at, Instant now) {
  works_ = true;
  is_accepted_ = pong.is_accepted;
  seen_as_ = pong.seen_as;
  // A slow pong more often means a busy daemon than a slow path, so the estimate falls at once but rises slowly.
  const Duration took = now - sent_at;
  round_trip_ = round_trip_ == 0s ? took : std::min(took, round_trip_ + (took - round_trip_) / 16);
  pmtu_prober_.on_pong(pong.size, sent_at);
  waiting_since_.reset();
  deadline_ = Instant::max();
  misses_ = 0;
}

void CandidateState::on_pong_from_other_candidate(Instant sent_at, Instant now) {
  if (!works_ || !waiting_since_ || *waiting_since_ > sent_at) return;
  if (last_ping_at_ <= last_miss_at_ || now - last_miss_at_ < min_miss_interval) return;
  last_miss_at_ = now;
  if (++misses_ >= max_misses) works_ = false;
}

}  // namespace shoal::network
