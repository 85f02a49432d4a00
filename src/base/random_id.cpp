#include <random>

#include "base/encoding.hpp"
#include "base/id.hpp"

namespace shoal {

std::string random_id() {
  thread_local std::random_device source;
  std::string bytes;
  while (bytes.size() < 16) {
    const std::uint32_t word = source();
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<char>(word >> shift));
  }
  return to_base36(bytes, id_length);
}

}  // namespace shoal
