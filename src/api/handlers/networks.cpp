#include "api/handlers/networks.hpp"

#include "api/compat/shown_objects.hpp"
#include "api/filters/network_filters.hpp"
#include "api/render/networks.hpp"
#include "io/async/loop.hpp"
#include "model/access/visibility.hpp"
#include "model/state/lookup.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::api {
namespace {

constexpr ApiVersion network_status_since{52};
constexpr ApiVersion duplicate_check_since{44};
// For engine lookups that only add to the cluster's own answer, which a hung engine must not delay for long.
constexpr Duration engine_inspect_timeout = 5s;
constexpr Duration detach_report_timeout = 2s;

Failure not_found(std::string_view reference) { return fail(ErrorKind::not_found, "network {} not found", reference); }

bool is_backing(const Json& engine_network) { return parse_backing_name(engine_network["Name"].string()).has_value(); }

Async<Result<Json>> inspect_in_engine(ServerContext& context, std::string_view reference) {
  return context.engine.call("GET", "/networks/" + io::escape(reference), Json{}, engine_inspect_timeout);
}

// The engine's own networks that pass the client's filters.
Async<Result<Json::Array>> list_local(RequestContext& call) {
  const auto response = co_await call.ask_engine();
  if (!response) co_return propagate(response);
  if (response->status != 200) co_return Failure{engine::to_error(*response)};
  const auto listed = Json::parse(response->body);
  if (!listed) co_return fail(ErrorKind::internal, "the Docker Engine answered with {}", listed.error().message);
  Json::Array networks = listed->items();
  std::erase_if(networks, is_backing);
  co_return networks;
}

// A worker is not told the offsets, so it shows cluster time.
ClockOffsets known_clock_offsets(const ServerContext& context) {
  const Snapshot* snapshot = context.snapshot();
  return snapshot != nullptr ? clock_offsets_of(*snapshot) : ClockOffsets{};
}

// The engine's networks, and then those of the cluster's that pass the filter.
ListReply network_list(const RequestContext& call, const NetworkFilter& filter, const Json::Array& local) {
  const ClientQuirks quirks = call.request.quirks();
  const Snapshot* snapshot = call.context.snapshot();
  using Listed = std::variant<const Json*, Ptr<Network>>;
  std::vector<Listed> listed;
  for (const Json& network : local) listed.emplace_back(&network);
  for (const auto& [id, network] : known_networks(call.context)) {
    // A worker knows only the networks that it uses.
    const bool in_use = filter.filters_by_use() && (snapshot == nullptr || is_in_use(*network, *snapshot));
    if (is_listed(*network, quirks) && may_see(call.request.rights, *network) &&
        filter.allows(as_shown(*network, quirks), in_use))
      listed.emplace_back(network);
  }
  const auto render = [quirks, offsets = known_clock_offsets(call.context)](JsonWriter& out, const Listed& item) {
    if (const auto* engines = std::get_if<const Json*>(&item)) return out.value(**engines);
    out.value(describe_network(as_shown(*std::get<Ptr<Network>>(item), quirks), offsets));
  };
  return JsonList{std::move(listed), render};
}

// The one of `known_networks` that the reference names. On a manager, this does not copy or search them.
Result<Ptr<Network>> look_up_known(const ServerContext& context, std::string_view reference) {
  const Snapshot* snapshot = context.snapshot();
  const Table<Network> of_view = snapshot != nullptr ? Table<Network>{} : known_networks(context);
  const auto found = snapshot != nullptr ? look_up_network(*snapshot, reference) : look_up_network(of_view, reference);
  if (!found) return propagate(found);
  return (snapshot != nullptr ? snapshot->all<Network>() : of_view).at((*found)->id);
}

// With `scope=swarm`, "host" and "bridge" mean the cluster's predefined networks. The CLI learns their IDs this way.
Async<Result<Ptr<Network>>> resolve_in_scope(ServerContext& context, std::string reference, std::string scope) {
  const auto direct = look_up_known(context, reference);
  if (scope == "swarm" && direct) co_return *direct;
  auto network = co_await resolve_network(context, reference);
  if (network && !scope.empty() && (*network != nullptr) != (scope == "swarm")) co_return not_found(reference);
  co_return network;
}

void add_details(Json& shown, const Network& network, const RequestContext& call, bool verbose) {
  const Ptr<Topology> topology = call.context.local_node.topology();
  if (topology && topology->networks.contains(network.id) && is_overlay(network)) {
    shown.set("Peers", describe_peers(network, *topology));
    if (verbose) shown.set("Services", describe_services(network, *topology));
  }
  const Snapshot* snapshot = call.context.snapshot();
  if (snapshot != nullptr && call.request.version >= network_status_since) {
    shown.set("Status", describe_usage(network, *snapshot));
  }
}

HandlerResult show_cluster_network(RequestContext& call, Ptr<Network> network, bool verbose) {
  const Rights& rights = call.request.rights;
  if (!may_see(rights, *network)) {
    const std::string& name = network->spec.name;
    co_return rights.role == Role::deploy ? needs_naming("network", name) : outside_grant(rights, "network", name);
  }
  Json shown = describe_network(as_shown(*network, call.request.quirks()), known_clock_offsets(call.context));
  const auto backing = co_await inspect_in_engine(call.context, backing_name(*network));
  const bool sees_all_members = rights.stacks.empty();
  if (backing && !network->predefined && sees_all_members) shown.set("Containers", (*backing)["Containers"].members());
  add_details(shown, *network, call, verbose && sees_all_members);
  co_await call.reply(shown.dump());
  co_return {};
}

// A network of this node's engine is for admins only.
HandlerResult forward_local(RequestContext& call) {
  if (!is_admin(call.request.rights)) co_return not_found(call.request.reference);
  HandlerResult handler = call.exchange.request().method == "GET" ? call.forward() : call.record_and_forward();
  auto forwarded = co_await handler;
  co_return forwarded;
}

Failure name_taken(std::string_view name) {
  return fail(ErrorKind::conflict, "network with name {} already exists; remove it or choose another name", name);
}

HandlerResult create_local_network(RequestContext& call, Json body) {
  const std::string name = body["Name"].string();
  if (!is_admin(call.request.rights))
    co_return fail(ErrorKind::forbidden, "only an admin may create a network of one node; use the driver overlay");
  if (parse_backing_name(name)) {
    co_return fail(ErrorKind::forbidden, "the name {} has the form that Shoal keeps for itself; choose another", name);
  }
  for (const auto& [id, network] : known_networks(call.context)) {
    if (!network->predefined && holds_name(*network) && network->spec.name == name) co_return name_taken(name);
  }
  // Newer clients omit CheckDuplicate, and an older engine would then allow a second network of the same name.
  if (call.request.version >= duplicate_check_since) body.set("CheckDuplicate", true);
  call.request.body = body.dump();
  auto done = co_await call.record(name);
  if (done) done = co_await call.forward();
  co_return done;
}

HandlerResult create_cluster_network(RequestContext& call, Json body) {
  const LocalStatus status = call.context.local_node.status();
  if (status.state == LocalState::active && !status.is_manager) {
    co_return fail(ErrorKind::forbidden,
                   "Cannot create a multi-host network from a worker node. Please create the network from a manager "
                   "node.");
  }
  if (const auto snapshot = call.context.cluster.snapshot(); !snapshot && status.state == LocalState::inactive)
    co_return Failure{{ErrorKind::forbidden, snapshot.error().message}};  // Docker's status for this call alone.
  if (body["ConfigOnly"].boolean()) {
    co_return fail(ErrorKind::forbidden,
                   "a configuration network belongs to one node; create it there without a scope");
  }
  if (const auto fits = call.request.check_value_count(); !fits) co_return fits;
  auto spec = from_json<NetworkSpec>(body);
  if (!spec) co_return propagate(spec);
  const std::string name = spec->name;
  // Docker refuses "none" as predefined rather than as taken, and so does the planner.
  if (!name.empty() && name != "none") {
    const auto local = co_await inspect_in_engine(call.context, name);
    if (local && (*local)["Name"].string() == name) co_return name_taken(name);
  }
  Command command = CreateNetwork{std::move(*spec), call.request.replaces};
  auto submitted = co_await call.submit(std::move(command));
  co_return submitted;
}

// Removes local networks one by one, because the engine's own prune would remove a backing network that a task is about
// to join.
Async<Result<>> prune_local(ServerContext& context, const PruneFilter& filter, Json& deleted) {
  const auto listed = co_await context.engine.call("GET", "/networks?filters=" + io::escape(R"({"type":["custom"]})"));
  if (!listed) co_return propagate(listed);
  for (const Json& network : listed->items()) {
    const Labels labels = from_json<Labels>(network["Labels"]).value_or(Labels{});
    const Timestamp created = parse_timestamp(network["Created"].string()).value_or(Timestamp{});
    if (is_backing(network) || network["ConfigOnly"].boolean() || !filter.allows(labels, created)) continue;
    // The engine refuses one that is in use.
    const auto removed = co_await context.engine.call("DELETE", "/networks/" + io::escape(network["Id"].string()));
    if (removed) deleted.push_back(network["Name"]);
    if (failed_with(removed, ErrorKind::unavailable)) co_return propagate(removed);
  }
  co_return {};
}

Async<Result<>> prune_cluster(ServerContext& context, const Actor& actor, const PruneFilter& filter, Json& deleted) {
  const Table<Network> networks = known_networks(context);
  for (const auto& [id, network] : networks) {
    const Snapshot* snapshot = context.snapshot();
    if (snapshot == nullptr) break;
    if (network->predefined || is_deleted(*network) || is_in_use(*network, *snapshot)) continue;
    const Timestamp created = to_wall_time(clock_offsets_of(*snapshot), network->meta.created_at);
    if (!filter.allows(network->spec.labels, created)) continue;
    const Submission removal{RemoveNetwork{to_string(id)}, actor};
    const auto removed = co_await context.cluster.submit(removal);
    if (removed) {
      deleted.push_back(shown_name(*network));
    } else if (!failed_with(removed, ErrorKind::invalid) && !failed_with(removed, ErrorKind::not_found)) {
      co_return propagate(removed);
    }
  }
  co_return {};
}

// `docker compose down` removes a network straight after its containers, before their nodes have reported them gone.
Async<> wait_for_containers_to_detach(ServerContext& context, NetworkId network) {
  const Instant deadline = io::now() + detach_report_timeout;
  while (context.snapshot() != nullptr && has_attached_containers(network, *context.snapshot()) &&
         io::now() < deadline) {
    co_await context.cluster_changed.wait_until(deadline);
  }
}

const ServiceSpec* service_spec_of(const Command& command) {
  if (const auto* create = std::get_if<CreateService>(&command)) return &create->spec;
  if (const auto* update = std::get_if<UpdateService>(&command)) return &update->spec;
  return nullptr;
}

}  // namespace

Table<Network> known_networks(const ServerContext& context) {
  if (const Snapshot* snapshot = context.snapshot()) return snapshot->all<Network>();
  const Ptr<Topology> topology = context.local_node.topology();
  return topology ? topology->networks : Table<Network>{};
}

Async<Result<Ptr<Network>>> resolve_network(ServerContext& context, std::string reference) {
  const auto found = look_up_known(context, reference);
  const Ptr<Network> ours = found.value_or(nullptr);
  if (ours && (to_string(ours->id) == reference || (shown_name(*ours) == reference && !ours->predefined)))
    co_return ours;

  // The reference can now match a swarm network only as an ID prefix, and a local network's name takes precedence.
  const auto local = co_await inspect_in_engine(context, reference);
  if (!local && failed_with(found, ErrorKind::invalid)) co_return propagate(found);
  if (!local) co_return ours && ours->spec.name != reference ? ours : nullptr;
  const auto backed = parse_backing_name((*local)["Name"].string());
  if (!backed) co_return nullptr;
  const Table<Network> networks = known_networks(context);
  if (!networks.contains(backed->id)) co_return not_found(reference);
  co_return networks.at(backed->id);
}

Async<Result<>> refuse_local_networks(ServerContext& context, const Command& command) {
  const ServiceSpec* spec = service_spec_of(command);
  if (spec == nullptr) co_return {};
  for (const NetworkAttachment& attachment : networks_of(*spec)) {
    const Snapshot* snapshot = context.snapshot();
    const std::string reference = to_string(attachment.target);
    if (snapshot == nullptr || reference.empty() || look_up_network(*snapshot, reference)) continue;
    const auto local = co_await inspect_in_engine(context, reference);
    if (!local || is_backing(*local)) continue;
    co_return fail(ErrorKind::forbidden,
                   "The network {} cannot be used with services. Only networks scoped to the swarm can be used, such "
                   "as those created with the overlay driver.",
                   (*local)["Name"].string());
  }
  co_return {};
}

HandlerResult list_networks(RequestContext& call) {
  const auto filter = NetworkFilter::parse(call.request.parameter("filters"));
  if (!filter) co_return propagate(filter);
  Json::Array local_networks;
  if (filter->allows_local_networks() && is_admin(call.request.rights)) {
    auto local = co_await list_local(call);
    // A stack can be removed while the manager's own engine is down.
    const bool can_do_without = filter->selects_stack() && call.context.snapshot() != nullptr;
    if (!local && !can_do_without) co_return propagate(local);
    if (local) local_networks = std::move(*local);
  }
  HandlerResult replying = call.reply_with_list([&] { return network_list(call, *filter, local_networks); });
  auto replied = co_await replying;
  co_return replied;
}

HandlerResult inspect_network(RequestContext& call) {
  const auto verbose = call.request.strict_flag("verbose");
  if (!verbose) co_return propagate(verbose);
  const std::string scope{call.request.parameter("scope")};
  const auto network = co_await resolve_in_scope(call.context, call.request.reference, scope);
  if (!network) co_return propagate(network);
  HandlerResult handler = *network ? show_cluster_network(call, *network, *verbose) : forward_local(call);
  auto shown = co_await handler;
  co_return shown;
}

HandlerResult create_network(RequestContext& call) {
  auto body = co_await call.read_json();
  if (!body) co_return propagate(body);
  const bool ours = (*body)["Driver"].string() == overlay_driver || (*body)["Scope"].string() == "swarm";
  HandlerResult handler = (ours ? create_cluster_network : create_local_network)(call, std::move(*body));
  auto created = co_await handler;
  co_return created;
}

HandlerResult remove_network(RequestContext& call) {
  const auto network = co_await resolve_network(call.context, call.request.reference);
  if (!network) co_return propagate(network);
  if (*network) co_await wait_for_containers_to_detach(call.context, (*network)->id);
  HandlerResult handler = *network ? call.submit(RemoveNetwork{to_string((*network)->id)}) : forward_local(call);
  auto removed = co_await handler;
  co_return removed;
}

HandlerResult prune_networks(RequestContext& call) {
  const auto filter = PruneFilter::parse(call.request.parameter("filters"), io::wall_time());
  if (!filter) co_return propagate(filter);
  Json report;
  Json& deleted = report.edit("NetworksDeleted");
  auto pruned = co_await prune_local(call.context, *filter, deleted);
  if (pruned) pruned = co_await prune_cluster(call.context, call.actor, *filter, deleted);
  if (!pruned && deleted.is_null()) co_return pruned;
  if (!pruned) co_return propagate(pruned, fmt::format("pruning stopped after removing {}", deleted.dump()));
  co_await call.reply(report.dump());
  co_return {};
}

}  // namespace shoal::api
