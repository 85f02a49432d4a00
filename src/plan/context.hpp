// All that a decision may know besides the snapshot. A test or a simulation supplies its own time and IDs.
#pragma once

#include <functional>
#include <string>

#include "base/time.hpp"

namespace shoal::plan {

struct Context {
  Timestamp now;
  std::function<std::string()> mint_id;
  std::function<std::string()> mint_join_token;
};

}  // namespace shoal::plan
