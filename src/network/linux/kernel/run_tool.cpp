#include "network/linux/kernel/run_tool.hpp"

#include "io/os/process.hpp"

namespace shoal::network {

Result<std::string> run_tool(const std::vector<std::string>& arguments, std::string_view input) {
  constexpr Duration tool_timeout = 10s;
  return io::output_of(arguments, tool_timeout, input);
}

}  // namespace shoal::network
