#include "agent/session/leader_clock.hpp"

#include "io/async/loop.hpp"

namespace shoal::agent {

// A certificate from the future was issued by a wrong clock, and its key would otherwise stay in use for too long.
UsablePeriod usable_period_of(const protocol::Credentials& credentials) {
  constexpr Duration tolerated_skew = 1h;
  const auto facts = pki::read_certificate(credentials.certificate);
  if (!facts) return {};
  return {facts->issued_at - tolerated_skew, protocol::renewal_time(credentials)};
}

void LeaderClock::note(std::optional<Timestamp> leader_time) {
  if (!leader_time) return;
  noted_ = leader_time;
  noted_at_ = io::now();
}

void LeaderClock::note_issued(std::string_view certificate) {
  if (const auto facts = pki::read_certificate(certificate)) note(facts->issued_at);
}

Timestamp LeaderClock::now() const { return noted_ ? *noted_ + (io::now() - noted_at_) : io::wall_time(); }

std::optional<Duration> LeaderClock::skew() const {
  if (!noted_) return std::nullopt;
  return io::wall_time() - now();
}

}  // namespace shoal::agent
