#include "network/paths/candidate_state.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

constexpr int first_questions = 5;
constexpr Duration timeout = 500ms;
constexpr int most_strikes = 8;
// A daemon that has been paused answers a backlog at once, and not evenly.
constexpr Duration between_strikes = 150ms;

}  // namespace

void CandidateState::presume(bool is_welcome, Instant deadline) {
  works_ = true;
  is_welcome_ = is_welcome;
  deadline_ = deadline;
}

bool CandidateState::is_new() const { return !works_ && questions_ < first_questions; }

bool CandidateState::is_overdue(Instant now) const {
  return waiting_since_ && now - *waiting_since_ > timeout + 2 * round_trip_;
}

void CandidateState::note_question(Instant now) {
  questions_ = std::min(questions_ + 1, first_questions);
  asked_at_ = now;
  if (!waiting_since_) waiting_since_ = now;
  if (now > deadline_) works_ = false;
}

void CandidateState::note_answer(const PathProbe& answer, Instant asked, Instant now) {
  works_ = true;
  is_welcome_ = answer.is_welcome;
  seen_as_ = answer.seen_as;
  // A slow answer says more about a busy daemon than about the path.
  const Duration took = now - asked;
  round_trip_ = round_trip_ == 0s ? took : std::min(took, round_trip_ + (took - round_trip_) / 16);
  pmtu_prober_.note_answer(answer.size, asked);
  waiting_since_.reset();
  deadline_ = Instant::max();
  strikes_ = 0;
}

void CandidateState::note_answer_elsewhere(Instant asked, Instant now) {
  if (!works_ || !waiting_since_ || *waiting_since_ > asked) return;
  if (asked_at_ <= struck_at_ || now - struck_at_ < between_strikes) return;
  struck_at_ = now;
  if (++strikes_ >= most_strikes) works_ = false;
}

}  // namespace shoal::network
