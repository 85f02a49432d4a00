// How full the kernel's tables of tracked connections are.
#pragma once

#include <cstddef>

namespace shoal {

struct ConntrackUsage {
  std::size_t in_host = 0;
  std::size_t in_router = 0;
  std::size_t limit = 0;         // For each of the two. The kernel drops new connections beyond it.
  std::size_t in_fast_path = 0;  // These are in neither.
};

}  // namespace shoal
