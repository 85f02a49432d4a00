#include "app/platform.hpp"

namespace shoal::app {
namespace {

Failure not_windows() {
  return fail(ErrorKind::unsupported, "that is for Windows; here, have systemd run `shoal daemon`");
}

}  // namespace

const Defaults& defaults() {
  static const Defaults values{"/var/lib/shoal", "/run/shoal/shoal.sock", "unix:///var/run/docker.sock", "router"};
  return values;
}

Result<> register_service(std::vector<std::string> /*arguments*/) { return not_windows(); }

Result<> unregister_service() { return not_windows(); }

Result<> run_service(const std::string& /*data_folder*/, std::function<int()> /*daemon*/) { return not_windows(); }

}  // namespace shoal::app
