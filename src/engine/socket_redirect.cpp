#include "engine/socket_redirect.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::engine {
namespace {

// "//var/run/./docker.sock/" is "/var/run/docker.sock". Stacks written on Windows double the first slash.
std::string normalize_path(std::string_view path) {
  std::vector<std::string_view> steps;
  for (const std::string_view step : split(path, '/')) {
    if (step == ".." && !steps.empty()) steps.pop_back();
    if (!step.empty() && step != "." && step != "..") steps.push_back(step);
  }
  return "/" + join(steps, "/");
}

// One bind mount, however the HostConfig spells it.
struct Bind {
  std::string source;
  std::string target;
  bool is_shared;  // What is mounted below the target appears on the host too.
  std::function<void(const std::string&)> set_source;
};

bool asks_for_sharing(std::string_view options) {
  return std::ranges::any_of(split(options, ','),
                             [](std::string_view option) { return option == "shared" || option == "rshared"; });
}

std::span<Json> entries(Json& host_config, std::string_view key) {
  Json* list = host_config.find(key);
  auto* array = list != nullptr ? list->get_if<Json::Array>() : nullptr;
  return array != nullptr ? std::span{*array} : std::span<Json>{};
}

// Windows takes either slash, and either case. Empty if the path is not that of a pipe.
std::string as_pipe(std::string_view path) {
  std::string pipe = to_lower(path);
  std::ranges::replace(pipe, '/', '\\');
  return pipe.starts_with(R"(\\.\pipe\)") ? pipe : "";
}

std::vector<Bind> binds_of(Json& host_config) {
  std::vector<Bind> binds;
  for (Json& entry : entries(host_config, "Binds")) {
    const auto [source, rest] = cut(entry.string(), ':');
    if (!source.starts_with('/') || !rest) continue;
    const auto [target, options] = cut(*rest, ':');
    binds.push_back(
        {normalize_path(source), normalize_path(target), asks_for_sharing(options.value_or("")),
         [&entry, rest = std::string{*rest}](const auto& path) { entry = fmt::format("{}:{}", path, rest); }});
  }
  for (Json& entry : entries(host_config, "Mounts")) {
    if (entry["Type"].string() != "bind") continue;
    binds.push_back({normalize_path(entry["Source"].string()), normalize_path(entry["Target"].string()),
                     asks_for_sharing(entry["BindOptions"]["Propagation"].string()),
                     [&entry](const auto& path) { entry.set("Source", path); }});
  }
  return binds;
}

}  // namespace

SocketRedirect::SocketRedirect(const std::string& engine_socket, std::string shoal_socket)
    : engine_sockets_{"/var/run/docker.sock", "/run/docker.sock"}, shoal_socket_(std::move(shoal_socket)) {
  if (!as_pipe(shoal_socket_).empty()) {
    engine_sockets_ = {as_pipe("//./pipe/docker_engine"), as_pipe(engine_socket)};
    std::erase(engine_sockets_, "");
    return;
  }
  if (engine_socket.empty()) return;
  engine_sockets_.push_back(normalize_path(engine_socket));
  engine_sockets_.push_back(io::real_path(engine_socket));
}

SocketRedirect SocketRedirect::none(std::string shoal_socket) {
  SocketRedirect redirect{"", std::move(shoal_socket)};
  redirect.engine_sockets_.clear();
  return redirect;
}

SocketRedirect SocketRedirect::leading_to(std::string socket) const {
  SocketRedirect redirect = *this;
  redirect.engine_sockets_.push_back(as_pipe(shoal_socket_).empty() ? shoal_socket_ : as_pipe(shoal_socket_));
  redirect.shoal_socket_ = std::move(socket);
  return redirect;
}

bool SocketRedirect::apply_to_pipes(Json& host_config) const {
  const auto is_the_engines = [this](std::string_view source) {
    return std::ranges::count(engine_sockets_, as_pipe(source)) > 0;
  };
  bool changed = false;
  for (Json& entry : entries(host_config, "Binds")) {
    const auto [source, rest] = cut(entry.string(), ':');
    if (!rest || !is_the_engines(source)) continue;
    entry = fmt::format("{}:{}", as_pipe(shoal_socket_), *rest);
    changed = true;
  }
  for (Json& entry : entries(host_config, "Mounts")) {
    if (!is_the_engines(entry["Source"].string())) continue;
    entry.set("Source", as_pipe(shoal_socket_));
    changed = true;
  }
  return changed;
}

bool SocketRedirect::apply(Json& host_config) const {
  if (!as_pipe(shoal_socket_).empty()) return apply_to_pipes(host_config);
  const std::vector<Bind> binds = binds_of(host_config);
  bool changed = false;
  std::set<std::string> to_cover;
  for (const Bind& bind : binds) {
    for (const std::string& socket : engine_sockets_) {
      if (bind.source == socket) {
        bind.set_source(shoal_socket_);
        changed = true;
      } else if (bind.source == io::parent_dir(socket) && !bind.is_shared) {
        to_cover.insert(normalize_path(bind.target + socket.substr(socket.rfind('/'))));
      }
    }
  }
  for (const Bind& bind : binds) to_cover.erase(bind.target);  // The engine refuses two mounts on one path.
  for (const std::string& target : to_cover) {
    host_config.edit("Mounts").push_back(Json::Object{{"Type", "bind"}, {"Source", shoal_socket_}, {"Target", target}});
  }
  return changed || !to_cover.empty();
}

}  // namespace shoal::engine
