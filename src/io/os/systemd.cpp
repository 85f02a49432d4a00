#include "io/os/systemd.hpp"

#include "base/random.hpp"
#include "base/text.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"

namespace shoal::io {

// The test that sd_booted(3) documents.
bool is_systemd_running() { return exists("/run/systemd/system"); }

Result<std::string> systemctl(std::vector<std::string> arguments) {
  constexpr Duration systemctl_timeout = 5min;
  arguments.insert(arguments.begin(), "systemctl");
  const auto output = output_of(arguments, systemctl_timeout);
  if (!output) return output;
  return std::string{trim(*output)};
}

// The name is unique, because in an upgrade the new process starts while the old one runs.
std::vector<std::string> in_own_scope(std::string_view name, std::vector<std::string> command) {
  if (!is_systemd_running()) return command;
  command.insert(command.begin(), {"systemd-run", "--scope", "--quiet", "--collect",
                                   fmt::format("--unit=shoal-{}-{:08x}", name, random_number() >> 32),
                                   fmt::format("--description=Shoal's {}", name),
                                   "--property=Before=shoal.service docker.service", "--"});
  return command;
}

}  // namespace shoal::io
