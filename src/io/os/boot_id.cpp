#include "io/os/boot_id.hpp"

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::io {

std::string boot_id() {
  static const std::string id{cut(read_file("/proc/sys/kernel/random/boot_id").value_or(""), '\n').before};
  return id;
}

}  // namespace shoal::io
