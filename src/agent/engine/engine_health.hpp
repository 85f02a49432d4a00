// Decides from the results of calls to the engine whether it is healthy, away or lost. Pure.
#pragma once

#include "base/error.hpp"
#include "base/time.hpp"

namespace shoal::agent {

class EngineHealth {
 public:
  explicit EngineHealth(bool has_just_booted) : is_booting_(has_just_booted), shutdowns_(has_just_booted ? 1 : 0) {
    if (has_just_booted) has_live_restore_ = false;  // No container survives a reboot.
  }

  void note(const Result<>& outcome, Instant now);
  // The engine's process has ended. With systemd's socket activation, calls do not fail meanwhile; they only wait.
  void note_exit();
  void set_live_restore(bool has_it) { has_live_restore_ = has_it; }

  bool is_known() const { return outcome_.has_value(); }
  bool is_away() const { return outcome_ && !*outcome_; }
  // Whether the machine has just booted, and its engine may simply not have started yet.
  bool is_booting() const { return is_booting_; }
  // Whether the engine has been away for so long that the node's tasks should run elsewhere.
  bool is_lost(Instant now) const;
  // Why the engine is away, with a remedy. Empty unless it is away.
  std::string last_error() const;

  // Counts the times that the engine has gone and taken its containers with it.
  std::uint64_t shutdowns() const { return shutdowns_; }

 private:
  std::optional<Result<>> outcome_;
  Instant away_since_;
  std::optional<bool> has_live_restore_;
  bool is_booting_;
  std::uint64_t shutdowns_;
};

}  // namespace shoal::agent
