// What probes have shown of one spot at which a peer may be found. Pure.
//
// Daemons answer probes, and kernels go on forwarding without them. So silence alone disproves nothing: a spot fails
// only when the peer keeps answering at others.
#pragma once

#include "network/paths/pmtu_prober.hpp"
#include "network/paths/probe.hpp"

namespace shoal::network {

class CandidateState {
 public:
  // Takes it as working without an answer. It fails at `deadline` if none has come by then.
  void presume(bool is_welcome, Instant deadline);

  bool works() const { return works_; }
  bool is_usable() const { return works_ && is_welcome_; }
  // Whether it has been asked too few times to be written off.
  bool is_new() const;
  bool is_overdue(Instant now) const;
  Instant asked_at() const { return asked_at_; }
  Duration round_trip() const { return round_trip_; }
  std::optional<Ipv4> seen_as() const { return seen_as_; }
  PmtuProber& pmtu_prober() { return pmtu_prober_; }
  const PmtuProber& pmtu_prober() const { return pmtu_prober_; }

  void note_question(Instant now);
  void note_answer(const PathProbe& answer, Instant asked, Instant now);
  // The peer has answered, at another spot, a question that was sent at `asked`.
  void note_answer_elsewhere(Instant asked, Instant now);

 private:
  bool works_ = false;
  bool is_welcome_ = false;
  std::optional<Ipv4> seen_as_;
  Duration round_trip_{};
  PmtuProber pmtu_prober_;

  int questions_ = 0;
  Instant asked_at_;
  std::optional<Instant> waiting_since_;
  Instant deadline_ = Instant::max();
  int strikes_ = 0;
  Instant struck_at_;
};

}  // namespace shoal::network
