// What probes have shown about one candidate address of a peer. Pure.
//
// Daemons answer probes, but kernels keep forwarding while a daemon is down. So missing pongs alone do not fail a
// candidate: it fails only when the peer keeps answering at other candidates.
#pragma once

#include "network/paths/pmtu_prober.hpp"
#include "network/paths/probe.hpp"

namespace shoal::network {

class CandidateState {
 public:
  // Treats the candidate as working without a pong. It fails at `deadline` if no pong has come by then.
  void assume_working(bool is_accepted, Instant deadline);

  bool works() const { return works_; }
  bool is_usable() const { return works_ && is_accepted_; }
  // Whether the candidate has been pinged too few times to be considered dead.
  bool is_new() const;
  bool is_overdue(Instant now) const;
  Instant last_ping_at() const { return last_ping_at_; }
  Duration round_trip() const { return round_trip_; }
  std::optional<Ipv4> seen_as() const { return seen_as_; }
  PmtuProber& pmtu_prober() { return pmtu_prober_; }
  const PmtuProber& pmtu_prober() const { return pmtu_prober_; }

  void on_ping_sent(Instant now);
  void on_pong(const PathProbe& pong, Instant sent_at, Instant now);
  // The peer has answered, at another candidate, a ping that was sent at `sent_at`.
  void on_pong_from_other_candidate(Instant sent_at, Instant now);

 private:
  bool works_ = false;
  bool is_accepted_ = false;
  std::optional<Ipv4> seen_as_;
  Duration round_trip_{};
  PmtuProber pmtu_prober_;

  int pings_ = 0;
  Instant last_ping_at_;
  std::optional<Instant> waiting_since_;
  Instant deadline_ = Instant::max();
  int misses_ = 0;
  Instant last_miss_at_;
};

}  // namespace shoal::network
