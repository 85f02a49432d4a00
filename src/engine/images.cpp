#include "engine/images.hpp"

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/docker_config.hpp"
#include "io/async/job.hpp"
#include "io/http/json_lines.hpp"
#include "io/http/url.hpp"

namespace shoal::engine {
namespace {

// A large image may take hours, so the limit is on silence rather than on the whole pull.
constexpr Duration pull_idle_timeout = 5min;

Async<Result<>> pull(Client& client, std::string image, std::string registry_auth) {
  io::Request request{.method = "POST", .target = "/images/create?fromImage=" + io::escape(with_default_tag(image))};
  if (!registry_auth.empty()) request.headers.set("X-Registry-Auth", registry_auth);
  auto opening = io::with_timeout(pull_idle_timeout, "reaching the registry", client.open_checked(std::move(request)));
  auto opened = co_await opening;
  if (!opened) co_return propagate(opened);

  io::JsonLines progress{std::move(opened->connection)};
  while (true) {
    auto reading = io::with_timeout(pull_idle_timeout, "the next step of the pull", progress.next());
    const auto line = co_await reading;
    if (!line) co_return propagate(line);
    if (!*line) co_return {};
    const std::string& error = (**line)["errorDetail"]["message"].string();
    if (!error.empty()) co_return fail(ErrorKind::internal, "{}", error);
  }
}

// The engine answers 404 or 500 whatever the registry said, so only its text tells. This chooses nothing but wording.
bool is_refusal(const Error& error) {
  const std::string text = to_lower(error.message);
  return std::ranges::any_of(std::array{"access denied", "denied:", "unauthorized", "no basic auth credentials",
                                        "authorization failed", "403 forbidden", "toomanyrequests"},
                             [&](const char* phrase) { return text.contains(phrase); });
}

// A service's stored login may have expired, as those of cloud registries do within hours.
Async<Result<>> pull_with_own_login(Client& client, std::string image, Error refusal) {
  const auto login = co_await own_registry_auth(image);
  if (!login)
    co_return fail(refusal.kind, "{}, and this node's own login cannot be read: {}", refusal.message,
                   login.error().message);
  if (login->empty()) co_return Failure{std::move(refusal)};
  auto pulled = co_await pull(client, image, *login);
  co_return pulled;
}

Async<Result<Json>> inspect_image(Client& client, const std::string& image) {
  return client.call("GET", "/images/" + io::escape(image) + "/json");
}

}  // namespace

std::string with_default_tag(const std::string& image) {
  const bool is_qualified = image.find_first_of(":@", image.rfind('/') + 1) != std::string::npos;
  return is_qualified ? image : image + ":latest";
}

Async<Result<>> provide_image(Client& client, std::string image, std::string registry_auth) {
  const bool names_content = image.contains('@') || image.starts_with("sha256:");
  if (names_content) {
    const auto present = co_await inspect_image(client, image);
    if (present) co_return {};
  }
  auto pulled = co_await pull(client, image, registry_auth);
  if (!pulled && is_refusal(pulled.error())) pulled = co_await pull_with_own_login(client, image, pulled.error());
  if (pulled) co_return {};

  const auto present = co_await inspect_image(client, image);
  if (failed_with(present, ErrorKind::not_found) && is_refusal(pulled.error())) {
    co_return fail(ErrorKind::not_found,
                   "the registry refused the pull of {} ({}); check the name, run `docker login`, and deploy with "
                   "--with-registry-auth",
                   image, pulled.error().message);
  }
  if (failed_with(present, ErrorKind::not_found)) {
    co_return fail(ErrorKind::not_found,
                   "No such image: {} ({}); check the name, and deploy with --with-registry-auth if it is private",
                   image, pulled.error().message);
  }
  if (!present) co_return propagate(present);
  log::debug("using the local copy of {}: {}", image, pulled.error().message);
  co_return {};
}

}  // namespace shoal::engine
