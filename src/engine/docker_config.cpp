#include "engine/docker_config.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/os/environment.hpp"
#include "io/os/file.hpp"
#include "io/os/piped_program.hpp"

namespace shoal::engine {
namespace {

constexpr std::string_view docker_hub = "index.docker.io";
constexpr Duration credential_helper_timeout = 30s;
constexpr const char* home_variable = is_windows ? "USERPROFILE" : "HOME";

// A login's key may be a URL.
std::string_view host_of_login(std::string_view key) {
  if (const std::size_t scheme = key.find("://"); scheme != std::string_view::npos) key.remove_prefix(scheme + 3);
  return cut(key, '/').before;
}

std::string to_auth_header(const std::string& server, std::string_view user, std::string_view secret) {
  Json::Object login{{"serveraddress", server}};
  if (user == "<token>") {
    login.emplace_back("identitytoken", secret);
  } else {
    login.insert(login.end(), {{"username", user}, {"password", secret}});
  }
  std::string header = to_base64(Json{std::move(login)}.dump());
  std::ranges::replace(header, '+', '-');
  std::ranges::replace(header, '/', '_');
  return header;
}

Async<Result<std::string>> ask_credential_helper(std::string helper, std::string server) {
  const auto program = io::open_program({helper, "get"});
  if (!program) co_return propagate(program);
  std::string output;
  auto asking = io::with_timeout(credential_helper_timeout, helper, io::communicate(**program, server, output));
  const auto asked = co_await asking;
  if (!asked && output.starts_with("credentials not found")) co_return "";
  if (!asked) co_return propagate(asked);
  const Json login = Json::parse(output).value_or(Json{});
  if (login["Secret"].string().empty()) co_return fail(ErrorKind::internal, "{} gave no login", helper);
  co_return to_auth_header(server, login["Username"].string(), login["Secret"].string());
}

}  // namespace

std::string docker_config_dir() {
  const std::string chosen = io::environment_variable("DOCKER_CONFIG");
  return chosen.empty() ? io::environment_variable(home_variable) + "/.docker" : chosen;
}

Result<Json> read_docker_json(const std::string& path) {
  const auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found)) return Json{};
  if (!text) return propagate(text);
  const std::string_view content = trim(without_byte_order_mark(*text));
  auto json = content.empty() ? Json{} : Json::parse(content);
  if (!json) return fail(ErrorKind::invalid, "{} is not valid JSON; correct it", path);
  return json;
}

std::string registry_of(std::string_view image) {
  const auto [first, rest] = cut(image, '/');
  const bool is_host = rest && (first.find_first_of(".:") != std::string_view::npos || first == "localhost");
  return std::string{is_host && first != "docker.io" ? first : docker_hub};
}

Async<Result<std::string>> own_registry_auth(std::string image) {
  const auto config = read_docker_json(docker_config_dir() + "/config.json");
  if (!config) co_return propagate(config);
  const std::string registry = registry_of(image);
  const std::string server = registry == docker_hub ? fmt::format("https://{}/v1/", docker_hub) : registry;
  const std::string& own_helper = (*config)["credHelpers"][server].string();
  if (const std::string& helper = own_helper.empty() ? (*config)["credsStore"].string() : own_helper; !helper.empty()) {
    auto asking = ask_credential_helper("docker-credential-" + helper, server);
    auto header = co_await asking;
    co_return header;
  }
  for (const auto& [key, login] : (*config)["auths"].members()) {
    if (!equal_ignoring_case(host_of_login(key), registry)) continue;
    if (const std::string& token = login["identitytoken"].string(); !token.empty())
      co_return to_auth_header(server, "<token>", token);
    const std::string decoded = from_base64(login["auth"].string()).value_or("");
    if (const auto [user, password] = cut(decoded, ':'); password) co_return to_auth_header(server, user, *password);
  }
  co_return "";
}

}  // namespace shoal::engine
