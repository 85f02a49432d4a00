#include "model/access/authentication.hpp"
#include "model/state/store_format.hpp"
#include "model/validate/name.hpp"
#include "plan/commands/commands.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_grants = 1000;
// Every manager's certificate names each host, and a TLS handshake has room for only so much.
constexpr std::size_t max_grant_hosts = 64;
constexpr std::size_t max_names_per_grant = 256;
constexpr std::size_t max_granted_name_size = 255;

Result<> check_granted_names(const Rights& rights) {
  std::size_t count = 0;
  for (const auto* listed : {&rights.stacks, &rights.networks, &rights.secrets, &rights.configs, &rights.volumes}) {
    count += listed->size();
    for (const std::string& name : *listed) {
      if (name.empty() || name.size() > max_granted_name_size || !consists_of(name, "_.-"))
        return fail(ErrorKind::invalid, "\"{}\" is no name of a stack or an object; give each with a flag of its own",
                    name);
    }
  }
  if (count > max_names_per_grant)
    return fail(ErrorKind::invalid, "a grant names at most {} stacks and objects; make several", max_names_per_grant);
  if (rights.role != Role::deploy && count > rights.stacks.size())
    return fail(ErrorKind::invalid, "only the role deploy uses objects from outside its stacks; leave those out");
  return {};
}

Result<> check_rights(const Rights& rights) {
  if (rights.role == Role::read) return fail(ErrorKind::invalid, "no role is given; use view, deploy or admin");
  if (rights.role == Role::deploy && rights.stacks.empty())
    return fail(ErrorKind::invalid, "the role deploy is confined to its stacks; name at least one with --stack");
  if (is_admin(rights) && !rights.stacks.empty())
    return fail(ErrorKind::invalid,
                "an admin cannot be confined to a stack; use the role deploy, or leave out --stack");
  if (rights.networks.contains("host") || rights.networks.contains("bridge"))
    return fail(ErrorKind::invalid, "only an admin may use the networks host and bridge; leave them out");
  return check_granted_names(rights);
}

Result<> check_room_for(const Grant& grant, const Snapshot& snapshot) {
  std::set<std::string_view> hosts{grant.host};
  for (const auto& [id, other] : snapshot.all<Grant>()) hosts.insert(other->host);
  if (hosts.size() > max_grant_hosts)
    return fail(ErrorKind::too_large, "grants name at most {} hosts in all; use a host that another has",
                max_grant_hosts);
  if (snapshot.find(grant.id) != nullptr || snapshot.all<Grant>().size() < max_grants) return {};
  return fail(ErrorKind::too_large, "a cluster has at most {} grants; revoke those that have expired", max_grants);
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const CreateGrant& command, const Context& context) {
  const Grant& grant = command.grant;
  auto valid = check_store_format_5_is_allowed(snapshot);
  if (valid) valid = check_rights(grant.rights);
  if (valid) valid = check_room_for(grant, snapshot);
  if (!valid) return propagate(valid);
  const Grant* holder = snapshot.find(grant.id);
  if (holder != nullptr && state_of(*holder, snapshot.cluster(), context.wall_time()) == GrantState::valid) {
    return fail(ErrorKind::conflict,
                "the grant {0} exists; choose another name, or run `shoal access revoke {0}` first", grant.id);
  }
  Edit edit{.receipt = {.id = to_string(grant.id)}};
  edit.batch.put(grant);
  return edit;
}

Result<Edit> run(const Snapshot& snapshot, const RevokeGrant& command, const Context& /*context*/) {
  const GrantId id{command.name};
  if (snapshot.find(id) != nullptr) return erase_object(id);
  return fail(ErrorKind::not_found, "there is no grant {}; `shoal access ls` lists them", command.name);
}

}  // namespace shoal::plan
