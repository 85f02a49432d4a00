// The search for the best ways to one peer: which spots to try, how often, and which of them to use. Pure.
#pragma once

#include <map>

#include "model/view/topology.hpp"
#include "network/paths/candidate_state.hpp"

namespace shoal::network {

// How often a path is tried while it is being found or doubted.
inline constexpr Duration quick_pace = 200ms;

// What the rest of the cluster means for one pair.
struct PeerConfig {
  Ptr<Peer> peer;
  std::optional<Ipv4> own_pin;  // The address that this node was told to use.
  std::uint16_t data_path_port = 0;
  Encryption encryption = Encryption::none;
  bool can_seal = false;     // Both have WireGuard.
  bool dials_first = false;  // True for just one of the two.
  std::uint32_t widest = 0;  // The largest packet that any network would send.
  Duration steady_pace{};    // How often a path in use is tried.
  bool is_needed_as_relay = false;
  std::optional<std::uint32_t> relay_mtu;  // Set while there is a tunnel to a third node that relays.
};

struct Ping {
  PathCandidate candidate;
  std::uint32_t size = 0;
};

// For `shoal doctor`.
struct PathStatistics {
  Duration direct_round_trip{};
  Duration sealed_round_trip{};
  std::uint32_t sealed_wire_mtu = 0;
  bool is_heard = false;  // Whether the peer's own probes get to this node's data-path port.
};

class PeerPathSelector {
 public:
  // What an earlier daemon had found is taken to hold still, so that a restart disturbs no traffic.
  PeerPathSelector(PeerConfig terms, Path saved);

  const PeerConfig& terms() const { return terms_; }
  void set_terms(PeerConfig terms, Instant now);

  std::vector<Ping> questions_due(Instant now);
  // Whether the next questions are due at the quick pace.
  bool is_busy(Instant now) const;
  // Returns whether there is now something to ask at once.
  bool hear_question(const PathProbe& question, const PathCandidate& source, Instant now);
  void hear_answer(const PathProbe& answer, Instant asked, Instant now);

  const Path& path() const { return path_; }
  PathStatistics standing(Instant now) const;
  bool welcomes(const PathCandidate& source) const;
  // This node's own wish. The peer's is granted too, but not repeated to it.
  bool needs_tunnel(Instant now) const;
  bool needs_relay(Instant now) const;
  bool is_in_doubt() const { return unsettled_since_.has_value(); }
  Instant moved_at() const { return moved_at_; }

 private:
  void presume(const Path& path, Instant deadline);
  void update_candidates(Instant now);
  void decide(Instant now);
  void choose_dial(Instant now);
  std::optional<PathCandidate> best_of(ProbeTransport medium) const;
  Path path_of_choices() const;
  bool is_in_use(const PathCandidate& candidate) const {
    return candidate == direct_ || candidate == dial_ || candidate == sealed_;
  }
  bool is_better(const PathCandidate& candidate, const PathCandidate& other) const;
  bool is_worth_trying(ProbeTransport medium, Instant now) const;
  bool is_measuring(const PathCandidate& candidate, const CandidateState& trial, Instant now) const;
  Duration pace_of(const PathCandidate& candidate, const CandidateState& trial, Instant now) const;

  PeerConfig terms_;
  std::map<PathCandidate, CandidateState> trials_;
  std::map<PathCandidate, Instant> heard_from_;  // Where the peer's questions have come from, and when last.

  std::optional<PathCandidate> direct_;
  std::optional<PathCandidate> dial_;  // Where WireGuard is told that the peer is.
  std::optional<PathCandidate> sealed_;
  Path path_;

  bool is_tunnel_asked_for_ = false;
  Instant tunnel_until_;
  std::optional<Instant> lacking_direct_since_;  // Although the peer answers.
  std::optional<Instant> could_dial_since_;
  std::optional<Instant> unsettled_since_;
  Instant hurried_at_;
  Instant heard_at_;
  Instant moved_at_;
};

}  // namespace shoal::network
