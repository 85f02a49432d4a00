#include "app/cli/access.hpp"

#include "agent/tasks/tar.hpp"
#include "app/cli/daemon_client.hpp"
#include "app/cli/period.hpp"
#include "app/cli/table.hpp"
#include "io/async/loop.hpp"
#include "io/http/url.hpp"
#include "io/os/terminal.hpp"
#include "model/access/grant_messages.hpp"
#include "model/access/visibility.hpp"
#include "pki/certificate.hpp"

namespace shoal::app {
namespace {

constexpr const char* access_path = "/shoal/access";

std::set<std::string> trimmed_names(const std::set<std::string>& typed) {
  std::set<std::string> names;
  for (const std::string& name : typed) names.emplace(trim(name));
  return names;
}

Result<GrantRequest> to_grant_request(const GrantOptions& options) {
  const auto role = parse_enum<Role>(to_lower(trim(options.role)));
  if (!role || role == Role::read)
    return fail(ErrorKind::invalid, "--role cannot be \"{}\"; use view, deploy or admin", options.role);
  const Rights& typed = options.rights;
  GrantRequest request{
      .name = std::string{trim(options.name)},
      .rights = {*role, trimmed_names(typed.stacks), trimmed_names(typed.networks), trimmed_names(typed.secrets),
                 trimmed_names(typed.configs), trimmed_names(typed.volumes)},
      .host = options.host};
  if (!options.ttl) return request;
  const auto ttl = parse_period("--ttl", *options.ttl);
  if (!ttl) return propagate(ttl);
  request.ttl = *ttl;
  return request;
}

Result<> check_context_destination(const std::string& output) {
  if (output == "-" && io::terminal_height())
    return fail(ErrorKind::invalid,
                "the context holds a key, so it is not printed on a terminal; redirect it, or name a file");
  if (output == "-" || !io::exists(output)) return {};
  return fail(ErrorKind::conflict, "{} exists; remove it, or name another file with --output", output);
}

// The archive that `docker context export` would write.
std::string docker_context_of(const GrantRequest& request, const IssuedGrant& issued, const std::string& key) {
  Json meta;
  meta.set("Name", request.name);
  meta.edit("Metadata").set("Description", fmt::format("Shoal, as {}", request.rights.role));
  meta.edit("Endpoints")
      .set("docker", Json::Object{{"Host", fmt::format("tcp://{}", issued.address)}, {"SkipTLSVerify", false}});
  const io::FileOptions file{.owner = 0, .group = 0};
  return agent::to_archive({{"meta.json", meta.dump(), file},
                            {"tls/docker/ca.pem", issued.trusted, file},
                            {"tls/docker/cert.pem", issued.certificate, file},
                            {"tls/docker/key.pem", key, file}});
}

Async<Result<std::string>> delete_grant(DaemonAddress daemon, std::string_view name) {
  return call_daemon(std::move(daemon), "DELETE", fmt::format("{}/{}", access_path, io::escape(name)));
}

std::string grant_table(const std::vector<ListedGrant>& grants) {
  std::vector<std::vector<std::string>> rows{{"NAME", "ROLE", "STACKS", "CREATED", "EXPIRES", "STATE", "MAY ALSO USE"}};
  for (const ListedGrant& grant : grants) {
    rows.push_back({grant.name, std::string{to_string(grant.rights.role)},
                    grant.rights.stacks.empty() ? "all" : join(grant.rights.stacks, ","),
                    format_to_second(grant.created_at),
                    grant.expires_at ? format_to_second(*grant.expires_at) : "never",
                    std::string{to_string(grant.state)}, or_dash(join(named_objects_of(grant.rights), ", "))});
  }
  return format_table(rows);
}

std::string audit_table(const std::vector<AuditEntry>& entries) {
  std::vector<std::vector<std::string>> rows{{"TIME", "WHO", "FROM", "KIND", "WHAT"}};
  std::vector<Colour> colours;
  for (const AuditEntry& entry : entries) {
    rows.push_back({format_to_second(entry.time), describe_who(entry.actor), or_dash(describe_origin(entry)),
                    std::string{to_string(entry.kind)}, describe_action(entry)});
    colours.push_back(entry.kind == AuditKind::refusal ? Colour::red : Colour::none);
  }
  return format_table(rows, colours);
}

}  // namespace

Async<Result<>> grant_access(DaemonAddress daemon, GrantOptions options) {
  auto request = to_grant_request(options);
  if (!request) co_return propagate(request);
  const std::string output = options.output.empty() ? request->name + ".dockercontext" : options.output;
  if (const auto usable = check_context_destination(output); !usable) co_return usable;
  const auto key = pki::generate_key();
  if (!key) co_return propagate(key);
  request->public_key = key->public_key;
  auto call = call_daemon(daemon, "POST", access_path, encode(*request));
  const auto answer = co_await call;
  const auto issued = answer ? decode<IssuedGrant>(*answer) : propagate(answer);
  if (!issued) co_return propagate(issued);

  const std::string context = docker_context_of(*request, *issued, key->private_key);
  const auto written =
      output == "-" ? io::write_standard_output(context) : io::replace_file(output, context, {.durable = true});
  if (!written) {
    co_await delete_grant(daemon, request->name);
    co_return propagate(written, "nothing was granted");
  }
  fmt::print(output == "-" ? stderr : stdout, "Granted {} the role {} at {}, {}.\n", request->name,
             request->rights.role, issued->address,
             issued->expires_at ? "until " + format_to_second(*issued->expires_at) : "until it is revoked");
  if (output != "-") fmt::print("{0} holds the key. Its holder runs `docker context import NAME {0}`.\n", output);
  co_return {};
}

Async<Result<>> list_grants(DaemonAddress daemon, bool json) {
  const auto grants = co_await fetch_from_daemon<std::vector<ListedGrant>>(daemon, access_path);
  if (!grants) co_return propagate(grants);
  fmt::print("{}", json ? encode(*grants) + "\n" : grant_table(*grants));
  co_return {};
}

Async<Result<>> revoke_access(DaemonAddress daemon, std::string name) {
  if (trim(name).empty()) co_return fail(ErrorKind::invalid, "the name is empty; `shoal access ls` lists the grants");
  const auto answer = co_await delete_grant(daemon, trim(name));
  if (!answer) co_return propagate(answer);
  fmt::print("Revoked {}.\n", trim(name));
  co_return {};
}

Async<Result<>> show_audit_trail(DaemonAddress daemon, std::optional<std::string> since, bool json) {
  const auto start = since ? parse_past_time("--since", *since, io::wall_time()) : Timestamp{};
  if (!start) co_return propagate(start);
  const std::string path = "/shoal/audit?since=" + io::escape(format_timestamp(std::max(*start, Timestamp{})));
  const auto entries = co_await fetch_from_daemon<std::vector<AuditEntry>>(daemon, path);
  if (!entries) co_return propagate(entries);
  co_return io::write_standard_output(json ? encode(*entries) + "\n" : audit_table(*entries));
}

}  // namespace shoal::app
