#include "io/os/piped_program.hpp"

namespace shoal::io {

Result<StreamPtr> open_program(std::vector<std::string> arguments, ProgramOptions /*options*/) {
  return fail(ErrorKind::unsupported, "Shoal for Windows cannot run {}; do this from Linux", arguments.front());
}

}  // namespace shoal::io
