// The leader's wall clock, as an agent knows it. The leader dates certificates, so its clock decides when one is
// renewed, and the node's own may be wrong by any amount.
#pragma once

#include <optional>

#include "base/time.hpp"
#include "protocol/credentials.hpp"

namespace shoal::agent {

// The times at which a certificate needs no renewal: from just before it was issued until halfway through its life.
struct UsablePeriod {
  Timestamp from;
  Timestamp until;

  bool contains(Timestamp time) const { return from <= time && time <= until; }
};

UsablePeriod usable_period_of(const protocol::Credentials& credentials);

class LeaderClock {
 public:
  // Takes the time in a heartbeat that has just arrived.
  void note(std::optional<Timestamp> leader_time);
  // Takes the date of a certificate that has just been issued, which is all that a leader of 0.1.0 reveals.
  void note_issued(std::string_view certificate);

  // This node's own wall time, until something has been noted.
  Timestamp now() const;
  // How far this node's wall clock is ahead of the leader's.
  std::optional<Duration> skew() const;

 private:
  std::optional<Timestamp> noted_;
  Instant noted_at_;
};

}  // namespace shoal::agent
