// `shoal doctor`: asks the daemon for a diagnosis, and prints its findings.
#pragma once

#include "io/async/async.hpp"

namespace shoal::app {

struct DoctorOptions {
  std::string socket;
  bool json = false;
};

// Fails if there is any finding. An unreachable daemon counts as a finding.
Async<Result<>> run_doctor(DoctorOptions options);

}  // namespace shoal::app
