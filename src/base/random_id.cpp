#include "base/encoding.hpp"
#include "base/id.hpp"
#include "base/random.hpp"

namespace shoal {

std::string random_id() {
  std::string bytes;
  while (bytes.size() < 16) {
    const std::uint64_t word = random_number();
    for (int shift = 0; shift < 64; shift += 8) bytes.push_back(static_cast<char>(word >> shift));
  }
  return to_base36(bytes, id_length);
}

}  // namespace shoal
