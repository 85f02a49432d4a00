#include "network/linux/kernel/run_tool.hpp"

#include "base/text.hpp"
#include "io/os/process.hpp"

namespace shoal::network {

Result<std::string> run_tool(const std::vector<std::string>& arguments, std::string_view input) {
  constexpr Duration tool_timeout = 10s;
  const auto finished = io::run_program(arguments, input, tool_timeout);
  if (!finished) return propagate(finished);
  if (finished->exit_code == 0) return finished->output;
  return fail(ErrorKind::internal, "`{}` failed: {}", join(arguments, " "), trim(finished->output));
}

}  // namespace shoal::network
