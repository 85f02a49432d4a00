// `shoal doctor`: asks the daemon what is not as it should be, and prints that.
#pragma once

#include "io/async/async.hpp"

namespace shoal::app {

struct DoctorOptions {
  std::string socket;
  bool json = false;
};

// Fails if there is any finding. A daemon that cannot be reached is one.
Async<Result<>> run_doctor(DoctorOptions options);

}  // namespace shoal::app
