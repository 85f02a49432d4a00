#include "app/deploy/recorder.hpp"

#include <algorithm>
#include <filesystem>

#include "api/filters/filters.hpp"
#include "api/limits.hpp"
#include "api/request_context.hpp"
#include "app/deploy/docker_cli.hpp"
#include "engine/images.hpp"
#include "io/async/job.hpp"
#include "io/http/proxy.hpp"
#include "io/net/socket.hpp"
#include "io/os/file.hpp"

namespace shoal::app {
namespace {

constexpr std::size_t max_recorder_connections = 64;

// Only this user can enter it.
class TemporaryDirectory {
 public:
  TemporaryDirectory() = default;
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::ignore = io::remove_all(path_); }

  // Not under TMPDIR, which a build may set to a path that is too long for a socket.
  [[nodiscard]] Result<> create() const { return io::make_dir(path_); }
  const std::string& path() const { return path_; }

 private:
  std::string path_ = "/tmp/shoal-deploy-" + random_id();
};

template <class Spec>
Result<io::Response> keep_spec(std::string_view body, std::vector<Spec>& specs, int status) {
  auto spec = decode<Spec>(body);
  if (!spec) return propagate(spec);
  const Json reply = Json::Object{{"ID", spec->name}};
  specs.push_back(std::move(*spec));
  return io::json_response(status, reply.dump());
}

// The CLI needs an ID for each secret or config. It gets the name, which the leader resolves, or refuses.
Result<io::Response> list_as_existing(const io::Target& target) {
  const auto filters = api::Filters::parse(target.parameter("filters"));
  if (!filters) return propagate(filters);
  Json listed = Json::Array{};
  for (const std::string& name : filters->values("name"))
    listed.push_back(Json::Object{{"ID", name}, {"Spec", Json::Object{{"Name", name}}}});
  return io::json_response(200, listed.dump());
}

class Recorder {
 public:
  Recorder(DaemonAddress daemon, const RecordingOptions& options) : daemon_(std::move(daemon)), deploy_{options.stack} {
    for (const std::string& image : options.local_images)
      local_lookups_.insert(fmt::format("/distribution/{}/json", engine::with_default_tag(image)));
  }

  Async<> serve(io::StreamPtr connection) {
    return io::serve_http(std::move(connection), std::bind_front(&Recorder::handle, this));
  }

  DeployStack take() { return std::move(deploy_); }

 private:
  Async<> handle(io::Exchange& exchange) {
    const auto handled = co_await answer(exchange);
    if (handled || exchange.has_begun()) co_return;
    io::Response refusal = api::error_response(handled.error());
    co_await exchange.respond(std::move(refusal));
  }

  Async<Result<>> answer(io::Exchange& exchange) {
    io::Request request = exchange.request();
    auto target = io::Target::parse(request.target);
    if (!target) co_return propagate(target);
    if (target->path.starts_with("/v1.")) target->path.erase(0, target->path.find('/', 1));
    std::optional<Result<io::Response>> response;
    if (request.method == "GET" || request.method == "HEAD") {
      response = answer_read(*target);
    } else {
      const auto body = co_await exchange.read_body(api::max_body_size);
      response = body ? record_write(target->path, *body, request.headers) : propagate(body);
    }
    if (response && !*response) co_return propagate(*response);
    if (response) {
      co_await exchange.respond(std::move(**response));
      co_return {};
    }
    auto upstream = co_await connect_daemon(daemon_);
    if (!upstream) co_return propagate(upstream);
    request.headers.set("Host", "localhost");
    auto proxied = co_await io::proxy(exchange, std::move(*upstream), std::move(request), io::BodySource::client);
    co_return proxied;
  }

  // The stack's networks, secrets and configs seem not to exist yet, so that the CLI sends all of them. Nothing means
  // that the daemon is to answer.
  std::optional<Result<io::Response>> answer_read(const io::Target& target) const {
    const std::string& path = target.path;
    if (path == "/networks") return io::json_response(200, "[]");
    if (path == "/secrets" || path == "/configs") return list_as_existing(target);
    if (path.starts_with("/secrets/") || path.starts_with("/configs/") || local_lookups_.contains(path))
      return fail(ErrorKind::not_found, "not found");
    return std::nullopt;
  }

  Result<io::Response> record_write(const std::string& path, std::string_view body, const io::Headers& headers) {
    if (path == "/networks/create") return keep_spec(body, deploy_.networks, 201);
    if (path == "/secrets/create") return keep_spec(body, deploy_.secrets, 201);
    if (path == "/configs/create") return keep_spec(body, deploy_.configs, 201);
    if (!path.starts_with("/services/") || !(path.ends_with("/create") || path.ends_with("/update")))
      return fail(ErrorKind::unsupported, "`shoal deploy` does not know the docker CLI's call {}; upgrade Shoal", path);
    auto response = keep_spec(body, deploy_.services, path.ends_with("/create") ? 201 : 200);
    if (const std::string_view auth = headers.get("X-Registry-Auth"); response && !auth.empty())
      deploy_.registry_auths[deploy_.services.back().name] = auth;
    return response;
  }

  DaemonAddress daemon_;
  DeployStack deploy_;
  std::set<std::string> local_lookups_;
};

}  // namespace

Async<Result<DeployStack>> record_deploy(DaemonAddress daemon, RecordingOptions options) {
  const TemporaryDirectory directory;
  const std::string socket = directory.path() + "/api.sock";
  const auto created = directory.create();
  const auto listener = created ? io::listen_local(socket) : propagate(created);
  if (!listener) co_return propagate(listener);
  Recorder recorder{std::move(daemon), options};
  const io::Job serving{io::serve(**listener, std::bind_front(&Recorder::serve, &recorder), max_recorder_connections)};
  options.flags.insert(options.flags.end(), {"--", options.stack});
  const auto finished = co_await run_stack_deploy(socket, std::move(options.flags), std::move(options.stack_file));
  if (!finished) co_return propagate(finished);
  co_return recorder.take();
}

}  // namespace shoal::app
