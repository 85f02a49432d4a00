#include "io/os/file_tree.hpp"

namespace shoal::io {
namespace {

Failure copies_no_volumes() {
  return fail(ErrorKind::unsupported, "Shoal for Windows copies no volume; copy it by hand");
}

}  // namespace

Result<std::uint64_t> measure_tree(const std::string& /*root*/, const std::stop_token& /*stop*/) {
  return copies_no_volumes();
}

Result<std::string> digest_tree(const std::string& /*root*/, const std::stop_token& /*stop*/) {
  return copies_no_volumes();
}

Result<> move_tree_durably(const std::string& /*from*/, const std::string& /*to*/) { return copies_no_volumes(); }

}  // namespace shoal::io
