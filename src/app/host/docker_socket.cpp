#include "app/host/docker_socket.hpp"

#include <filesystem>

#include "io/net/socket_activation.hpp"
#include "io/os/file.hpp"
#include "io/os/systemd.hpp"

namespace shoal::app {
namespace {

// The drop-in is written last and removed first, so it alone says whether the sockets are moved.
constexpr const char* drop_in_path = "/etc/systemd/system/docker.socket.d/shoal.conf";
constexpr const char* socket_unit_path = "/etc/systemd/system/shoal.socket";
constexpr std::string_view unit_header = "# Written by `shoal default-endpoint on`, and removed by `off`.";

io::SocketOwner owner_of_docker_socket() { return io::owner_of_socket(std::string{docker_socket}); }

// As by an engine that was started with `-H unix:///var/run/docker.sock`, or by hand.
Failure docker_socket_is_taken() {
  return fail(ErrorKind::conflict,
              "another program has replaced Shoal's socket at {}; start the engine only with `-H fd://` and run `shoal "
              "default-endpoint on` again, or run `shoal default-endpoint off`",
              docker_socket);
}

std::string unit_property(const std::string& unit, const std::string& name) {
  return io::systemctl({"show", "--value", "--property", name, unit}).value_or("");
}

Result<> run_systemctl(std::vector<std::string> arguments) {
  const auto output = io::systemctl(std::move(arguments));
  return output ? Result<>{} : propagate(output);
}

// Whoever could use the engine's socket can use ours.
std::string socket_unit(const std::string& shoal_socket) {
  std::string text =
      fmt::format("{}\n[Unit]\nDescription=Shoal's Docker API\n\n[Socket]\nListenStream={}\nListenStream={}\n",
                  unit_header, docker_socket, shoal_socket);
  for (const char* name : {"SocketUser", "SocketGroup", "SocketMode"})
    text += fmt::format("{}={}\n", name, unit_property("docker.socket", name));
  return text;
}

// Shoal starts with the engine even if its service is disabled, or no client would find anything at the usual path.
std::string docker_socket_drop_in() {
  return fmt::format("{}\n[Unit]\nWants=shoal.socket shoal.service\n\n[Socket]\nListenStream=\nListenStream={}\n",
                     unit_header, moved_engine_socket);
}

Result<> write_unit(const std::string& path, const std::string& text) {
  if (auto made = io::make_dir(io::parent_dir(path), 0755); !made) return made;
  return io::replace_file(path, text, {.durable = true, .mode = 0644});
}

// Gives a socket a second name, in place of whatever had that name.
Result<> link_socket(std::string_view existing, std::string_view name) {
  std::error_code error;
  std::filesystem::remove(name, error);
  if (!error) std::filesystem::create_hard_link(existing, name, error);
  if (error) return fail(ErrorKind::internal, "linking {} to {}: {}", name, existing, error.message());
  return {};
}

Result<> move_engine_socket(const std::string& shoal_socket) {
  auto done = link_socket(docker_socket, moved_engine_socket);
  if (done) done = write_unit(socket_unit_path, socket_unit(shoal_socket));
  if (done) done = write_unit(drop_in_path, docker_socket_drop_in());
  return done;
}

// systemd refuses to start a socket whose service is running.
Result<> stop_shoal() { return run_systemctl({"stop", "shoal.socket", "shoal.service"}); }

Result<> remove_units() {
  auto done = io::remove_all(drop_in_path);
  std::error_code not_empty;
  std::filesystem::remove(io::parent_dir(drop_in_path), not_empty);
  if (done) done = io::remove_all(socket_unit_path);
  return done;
}

}  // namespace

bool has_docker_socket() { return io::exists(drop_in_path); }

std::string locate_engine(const std::string& address) {
  constexpr std::string_view scheme = "unix://";
  if (!has_docker_socket() || !address.starts_with(scheme) ||
      io::real_path(address.substr(scheme.size())) != docker_socket)
    return address;
  return fmt::format("{}{}", scheme, moved_engine_socket);
}

bool is_socket_of_engine_service(const std::string& path) {
  const std::string real = io::real_path(path);
  return real == docker_socket || real == moved_engine_socket;
}

Result<> check_can_take_docker_socket() {
  if (!io::is_systemd_running()) return fail(ErrorKind::unsupported, "systemd is not running");
  if (unit_property("shoal.service", "LoadState") != "loaded")
    return fail(ErrorKind::unsupported, "shoal.service is not installed");
  if (owner_of_docker_socket() != io::SocketOwner::systemd) {
    return fail(ErrorKind::unsupported,
                "the engine makes that socket itself; start it with `-H fd://` in place of that path");
  }
  const std::string listens_on = unit_property("docker.socket", "Listen");
  if (listens_on != fmt::format("{} (Stream)", docker_socket) &&
      listens_on != fmt::format("/var{} (Stream)", docker_socket)) {
    return fail(ErrorKind::unsupported,
                "docker.socket listens elsewhere too; give those addresses to the engine's -H, or to Shoal's --listen");
  }
  return {};
}

Result<> check_docker_socket_is_kept() {
  const io::SocketOwner owner = has_docker_socket() ? owner_of_docker_socket() : io::SocketOwner::systemd;
  if (owner == io::SocketOwner::systemd) return {};
  if (owner == io::SocketOwner::program) return docker_socket_is_taken();
  return fail(ErrorKind::unavailable, "nothing answers at {}; run `shoal default-endpoint on` again", docker_socket);
}

Result<> take_docker_socket(const std::string& shoal_socket) {
  if (unit_property("shoal.socket", "SubState") == "running" && has_docker_socket() && check_docker_socket_is_kept())
    return {};
  if (owner_of_docker_socket() == io::SocketOwner::program) return docker_socket_is_taken();
  auto done = has_docker_socket() ? Result<>{} : move_engine_socket(shoal_socket);
  if (done) done = run_systemctl({"daemon-reload"});
  if (done) done = stop_shoal();
  if (done) done = run_systemctl({"start", "shoal.socket", "shoal.service"});
  return done;
}

Result<> return_docker_socket() {
  if (!has_docker_socket() && !io::exists(socket_unit_path)) return {};
  if (!io::is_systemd_running()) return remove_units();
  const bool was_running = unit_property("shoal.service", "ActiveState") == "active";
  const std::string moved{moved_engine_socket};
  auto done = stop_shoal();
  if (done && io::is_socket(moved) && owner_of_docker_socket() != io::SocketOwner::program)
    done = link_socket(moved, docker_socket);
  if (done) done = remove_units();
  if (done) done = run_systemctl({"daemon-reload"});
  if (done) done = io::remove_all(moved);
  if (done && was_running) done = run_systemctl({"start", "shoal.service"});
  return done;
}

}  // namespace shoal::app
