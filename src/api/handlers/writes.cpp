#include "api/handlers/writes.hpp"

#include "api/compat/name_servers.hpp"
#include "base/overloaded.hpp"

namespace shoal::api {
namespace {

Result<Revision> read_version(const Request& request, std::string_view kind) {
  const std::string_view text = request.parameter("version");
  if (const auto version = parse_integer<Revision>(text)) return *version;
  return fail(ErrorKind::invalid, "invalid {} version '{}'; pass the Version.Index that you read as ?version=", kind,
              text);
}

// Reads the version and the spec, which every update has.
template <class Update>
Result<Update> read_update(const Request& request, std::string_view kind) {
  auto spec = request.decoded<decltype(Update::spec)>();
  if (!spec) return propagate(spec);
  const auto version = read_version(request, kind);
  if (!version) return propagate(version);
  return Update{.version = *version, .spec = std::move(*spec)};
}

std::string registry_auth(const Request& request) { return std::string{request.headers.get("X-Registry-Auth")}; }

// `docker stack deploy` and `docker service scale` make the same call, possibly with equal specs. They differ in
// Runtime: a deploy builds its spec from the stack file and omits it, while a client that edits a spec which it has
// read sends it back.
bool is_stack_deploy(const Request& request, const ServiceSpec& spec) {
  return spec.labels.contains(std::string{stack_label}) &&
         request.json().value_or(Json{})["TaskTemplate"]["Runtime"].string().empty();
}

io::Response with_members(int status, Json::Object members) {
  return io::json_response(status, Json{std::move(members)}.dump());
}

}  // namespace

Result<Command> update_swarm(const Request& request) {
  auto update = read_update<UpdateCluster>(request, "swarm");
  if (!update) return propagate(update);
  const auto worker = request.strict_flag("rotateWorkerToken");
  if (!worker) return propagate(worker);
  const auto manager = request.strict_flag("rotateManagerToken");
  if (!manager) return propagate(manager);
  const auto unlock_key = request.strict_flag("rotateManagerUnlockKey");
  if (!unlock_key) return propagate(unlock_key);
  update->rotate_unlock_key = *unlock_key;
  update->rotate_worker_token = *worker;
  update->rotate_manager_token = *manager;
  return std::move(*update);
}

Result<Command> change_settings(const Request& request) {
  auto values = request.decoded<Labels>();
  if (!values) return propagate(values);
  return ChangeSettings{std::move(*values)};
}

Result<Command> update_node(const Request& request) {
  auto update = read_update<UpdateNode>(request, "node");
  if (!update) return propagate(update);
  // Decoding would give these fields their defaults, and so demote or reactivate a node that the client only meant to
  // label.
  const Json given = request.json().value();
  for (const std::string_view required : {"Role", "Availability"}) {
    if (!given[required].string().empty()) continue;
    return fail(ErrorKind::invalid, "invalid {}: \"\"; an update replaces the node's whole spec, so send all of it",
                required);
  }
  update->reference = request.reference;
  return std::move(*update);
}

Result<Command> remove_node(const Request& request) { return RemoveNode{request.reference, request.flag("force")}; }

Result<Command> create_service(const Request& request) {
  auto spec = request.decoded<ServiceSpec>();
  if (!spec) return propagate(spec);
  if (const auto valid = check_name_servers(spec->task.container); !valid) return propagate(valid);
  return CreateService{std::move(*spec), registry_auth(request), request.replaces,
                       request.quirks().keeps_network_names};
}

Result<Command> update_service(const Request& request) {
  auto update = read_update<UpdateService>(request, "service");
  if (!update) return propagate(update);
  if (const auto valid = check_name_servers(update->spec.task.container); !valid) return propagate(valid);
  const std::string_view rollback = request.parameter("rollback");
  if (!rollback.empty() && rollback != "none" && rollback != "previous") {
    return fail(ErrorKind::invalid, "unrecognized rollback option {}; use none or previous", rollback);
  }
  const std::string_view auth_from = request.parameter("registryAuthFrom");
  const auto auth_source = auth_from.empty() ? AuthSource::spec : parse_enum<AuthSource>(auth_from);
  if (!auth_source) return fail(ErrorKind::invalid, "unsupported registryAuthFrom value; use spec or previous-spec");
  update->reference = request.reference;
  update->rollback = rollback == "previous";
  update->registry_auth = registry_auth(request);
  update->auth_source = *auth_source;
  update->is_deploy = is_stack_deploy(request, update->spec);
  update->keeps_network_names = request.quirks().keeps_network_names;
  return std::move(*update);
}

Result<Command> remove_service(const Request& request) { return RemoveService{request.reference}; }

template <BlobKind Kind>
Result<Command> create_blob(const Request& request) {
  auto spec = request.decoded<BlobSpec>();
  if (!spec) return propagate(spec);
  return CreateBlob{Kind, std::move(*spec), request.replaces};
}

template <BlobKind Kind>
Result<Command> update_blob(const Request& request) {
  auto update = read_update<UpdateBlob>(request, to_string(Kind));
  if (!update) return propagate(update);
  update->kind = Kind;
  update->reference = request.reference;
  return std::move(*update);
}

template <BlobKind Kind>
Result<Command> remove_blob(const Request& request) {
  return RemoveBlob{Kind, request.reference};
}

template <BlobKind Kind>
Result<Command> roll_back_blob(const Request& request) {
  if (!request.target.query.contains("to")) return RollBackBlob{Kind, request.reference};
  const std::string_view text = request.parameter("to");
  if (const auto edition = parse_integer<Revision>(trim(text))) return RollBackBlob{Kind, request.reference, edition};
  return fail(ErrorKind::invalid, "\"{}\" is not an edition; give a number from `shoal {} history {}`", text, Kind,
              request.reference);
}

template Result<Command> create_blob<BlobKind::secret>(const Request& request);
template Result<Command> create_blob<BlobKind::config>(const Request& request);
template Result<Command> update_blob<BlobKind::secret>(const Request& request);
template Result<Command> update_blob<BlobKind::config>(const Request& request);
template Result<Command> remove_blob<BlobKind::secret>(const Request& request);
template Result<Command> remove_blob<BlobKind::config>(const Request& request);
template Result<Command> roll_back_blob<BlobKind::secret>(const Request& request);
template Result<Command> roll_back_blob<BlobKind::config>(const Request& request);

io::Response success_response(const Command& command, const CommandResult& result) {
  const Json warnings = result.warnings.empty() ? Json{} : to_json(result.warnings);
  const auto stack_reply = [&] {
    return with_members(200,
                        {{"Revision", parse_integer<std::uint64_t>(result.id).value_or(0)}, {"Warnings", warnings}});
  };
  const Overloaded reply{
      [&](const DeployStack&) { return stack_reply(); },
      [&](const RollBackStack&) { return stack_reply(); },
      [&](const CreateService&) { return with_members(201, {{"ID", result.id}, {"Warnings", warnings}}); },
      [&](const UpdateService&) { return with_members(200, {{"Warnings", warnings}}); },
      [&](const CreateNetwork&) {
        return with_members(201, {{"Id", result.id}, {"Warning", join(result.warnings, "; ")}});
      },
      [&](const CreateBlob&) { return with_members(201, {{"ID", result.id}}); },
      [&](const RollBackBlob&) { return with_members(200, {{"Warnings", warnings}}); },
      [&](const ReleaseVolumes&) { return with_members(200, {{"Warnings", warnings}}); },
      [](const RemoveNetwork&) { return io::Response{.status = 204}; },
      [](const RemoveBlob&) { return io::Response{.status = 204}; },
      [](const auto&) { return io::Response{.status = 200}; },
  };
  return std::visit(reply, command);
}

}  // namespace shoal::api
