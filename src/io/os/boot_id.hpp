// Names the current boot of this machine. Readings of `io::now` can be compared only within one boot.
#pragma once

#include <string>

namespace shoal::io {

// Empty on a system that has none.
std::string boot_id();

}  // namespace shoal::io
