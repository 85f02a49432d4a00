#include "app/cli/settings.hpp"

#include "app/cli/daemon_client.hpp"
#include "base/codec.hpp"
#include "model/objects/object.hpp"

namespace shoal::app {
namespace {

constexpr const char* settings_path = "/shoal/settings";

}  // namespace

Async<Result<>> get_settings(DaemonAddress daemon, std::string name) {
  auto call = call_daemon(std::move(daemon), "GET", settings_path);
  const auto body = co_await call;
  const auto settings = body ? decode<Labels>(*body) : propagate(body);
  if (!settings) co_return propagate(settings);
  if (name.empty()) {
    for (const auto& [each, value] : *settings) fmt::print("{}={}\n", each, value);
  } else if (const auto found = settings->find(name); found != settings->end()) {
    fmt::print("{}\n", found->second);
  } else {
    co_return fail(ErrorKind::invalid, "unknown setting \"{}\"; `shoal settings get` lists them", name);
  }
  co_return {};
}

Async<Result<>> set_settings(DaemonAddress daemon, std::vector<std::string> assignments) {
  Labels values;
  for (const std::string& assignment : assignments) {
    const auto [name, value] = cut(assignment, '=');
    if (!value) co_return fail(ErrorKind::invalid, "\"{0}\" has no value; write {0}=VALUE", assignment);
    values[std::string{name}] = *value;
  }
  auto call = call_daemon(std::move(daemon), "POST", settings_path, encode(values));
  const auto answer = co_await call;
  if (!answer) co_return propagate(answer);
  co_return {};
}

}  // namespace shoal::app
