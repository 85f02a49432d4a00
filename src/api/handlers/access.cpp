#include "api/handlers/access.hpp"

#include "io/async/loop.hpp"
#include "model/access/grant_messages.hpp"
#include "model/state/store_format.hpp"
#include "model/validate/name.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t max_grant_name_size = 64;  // That of a certificate's common name.
constexpr std::size_t max_host_name_size = 253;

Result<> check_grant_request(const GrantRequest& request) {
  const std::string& name = request.name;
  if (name.empty() || name.size() > max_grant_name_size || !is_alphanumeric(name.front()) ||
      !consists_of(name, "_.@-")) {
    return fail(ErrorKind::invalid,
                "\"{}\" cannot name a grant; use up to {} letters, digits and _.@-, and start with a letter or digit",
                name, max_grant_name_size);
  }
  if (request.ttl && (*request.ttl < 1s || *request.ttl > std::chrono::years{100}))
    return fail(ErrorKind::invalid, "a grant lasts from a second to a century; give another --ttl, or none");
  return {};
}

Result<HostPort> address_for_grant(std::string_view given, const Node* self) {
  const HostPort own = self != nullptr ? self->manager_address.value_or(HostPort{}) : HostPort{};
  auto address = given.empty() ? own : HostPort::parse(to_lower(trim(given))).value_or(HostPort{});
  const std::string& host = address.host;
  if (host.empty() || host.size() > max_host_name_size || !(io::is_ip_address(host) || consists_of(host, ".-")))
    return fail(ErrorKind::invalid, "\"{}\" is no address of a manager; write HOST or HOST:PORT", given);
  if (address.port == 0) address.port = own.port;
  return address;
}

ListReply audit_entries_since(const ServerContext& context, std::optional<Timestamp> since) {
  const auto snapshot = context.cluster.snapshot();
  if (!snapshot) return propagate(snapshot);
  if (const auto is_kept = check_store_format_5_is_allowed(**snapshot); !is_kept)
    return propagate(is_kept, "there is no audit trail yet");
  std::vector<Ptr<AuditEntry>> entries;
  for (const auto& [id, entry] : (*snapshot)->all<AuditEntry>()) {
    if (!since || entry->time >= *since) entries.push_back(entry);
  }
  std::ranges::sort(entries, {}, [](const Ptr<AuditEntry>& entry) { return std::tie(entry->time, entry->id); });
  return JsonList{std::move(entries), [](JsonWriter& out, const Ptr<AuditEntry>& entry) { write_json(out, *entry); }};
}

}  // namespace

HandlerResult create_grant(RequestContext& call) {
  const auto request = co_await call.read_decoded<GrantRequest>();
  if (!request) co_return propagate(request);
  if (const auto valid = check_grant_request(*request); !valid) co_return valid;
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  const auto address = address_for_grant(request->host, (*snapshot)->find(call.actor.node));
  if (!address) co_return propagate(address);
  Grant grant{.id = {request->name}, .rights = request->rights, .host = address->host, .created_at = io::wall_time()};
  if (request->ttl) grant.expires_at = grant.created_at + *request->ttl;
  const auto certificate = call.context.cluster.certify(grant, request->public_key);
  if (!certificate) co_return propagate(certificate);
  const IssuedGrant issued{*address, *certificate, trusted_ca_bundle((*snapshot)->cluster()), grant.expires_at};
  const Submission submission{CreateGrant{std::move(grant)}, call.actor};
  const auto stored = co_await call.context.cluster.submit(submission);
  if (!stored) co_return propagate(stored);
  co_await call.reply(encode(issued));
  co_return {};
}

HandlerResult list_grants(RequestContext& call) {
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  std::vector<ListedGrant> grants;
  for (const auto& [id, grant] : (*snapshot)->all<Grant>()) {
    grants.push_back({to_string(id), grant->rights, grant->created_at, grant->expires_at,
                      state_of(*grant, (*snapshot)->cluster(), io::wall_time())});
  }
  co_await call.reply(encode(grants));
  co_return {};
}

Result<Command> revoke_grant(const Request& request) { return RevokeGrant{request.reference}; }

// What this node has just seen is stored first, so that the list has the client's own last calls.
HandlerResult list_audit_entries(RequestContext& call) {
  const auto since = parse_time_bound("since", call.request.parameter("since"));
  if (!since) co_return propagate(since);
  auto done = co_await call.context.cluster.catch_up();
  if (!done) co_return done;
  if (call.context.snapshot() != nullptr && check_store_format_5_is_allowed(*call.context.snapshot()))
    co_await flush_audit_entries(call.context);
  done = co_await call.context.cluster.catch_up();
  HandlerResult replying = call.reply_with_list([&] { return audit_entries_since(call.context, *since); });
  if (done) done = co_await replying;
  co_return done;
}

}  // namespace shoal::api
