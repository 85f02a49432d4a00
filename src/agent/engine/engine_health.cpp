#include "agent/engine/engine_health.hpp"

namespace shoal::agent {
namespace {

// Long enough for the engine to be restarted.
constexpr Duration timeout = 15s;
constexpr Duration timeout_while_containers_run = 5min;
constexpr Duration boot_timeout = 2min;

}  // namespace

void EngineHealth::note(const Result<>& outcome, Instant now) {
  if (!is_away()) away_since_ = now;
  outcome_ = outcome;
  if (outcome || now - away_since_ > boot_timeout) is_booting_ = false;
}

void EngineHealth::note_exit() {
  if (has_live_restore_ == false) ++shutdowns_;
}

bool EngineHealth::is_lost(Instant now) const {
  if (!is_away()) return false;
  const bool has_taken_containers = failed_with(*outcome_, ErrorKind::unavailable) && has_live_restore_ == false;
  return now - away_since_ > (has_taken_containers ? timeout : timeout_while_containers_run);
}

std::string EngineHealth::last_error() const {
  if (!is_away()) return "";
  if (!failed_with(*outcome_, ErrorKind::timed_out)) return outcome_->error().message;
  if (is_booting_) return "the Docker engine has not started yet; wait for it";
  return fmt::format("the Docker engine hangs ({}); restart it", outcome_->error().message);
}

}  // namespace shoal::agent
