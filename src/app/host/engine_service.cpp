#include "app/host/engine_service.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::app {

Result<> check_engine_service(const std::string& engine_socket, const std::string& state_file) {
  std::error_code error;
  const auto written_at = std::filesystem::last_write_time(state_file, error);
  // A newer socket is that of an engine which was started by hand, while the service is stopped.
  if (error || std::filesystem::last_write_time(engine_socket, error) > written_at) return {};
  const auto state = io::read_file(state_file);
  if (!state) return {};
  if (trim(*state) == "starting") return fail(ErrorKind::unavailable, "the Docker engine is starting; wait for it");
  return fail(ErrorKind::unavailable, "the Docker engine is stopped; run `systemctl start docker`");
}

}  // namespace shoal::app
