#include "io/os/process.hpp"

#include "base/text.hpp"

namespace shoal::io {

Result<std::string> output_of(const std::vector<std::string>& arguments, Duration timeout, std::string_view input) {
  auto finished = run_program(arguments, timeout, input);
  if (!finished) return propagate(finished);
  if (finished->exit_code == 0) return std::move(finished->output);
  return fail(ErrorKind::internal, "`{}` failed: {}", join(arguments, " "), trim(finished->output));
}

}  // namespace shoal::io
