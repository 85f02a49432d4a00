#include "agent/attachments/attachment_manager.hpp"

#include "base/log.hpp"
#include "engine/containers.hpp"
#include "io/http/url.hpp"
#include "model/state/lookup.hpp"

namespace shoal::agent {
namespace {

constexpr Duration lease_timeout = 10s;
constexpr Duration report_timeout = 2s;

}  // namespace

std::optional<LeaseId> AttachmentManager::lease_to_share(const AttachRequest& request) const {
  const auto network = look_up_network(context_.state.view->topology.networks, request.network);
  if (!network || !request.replaces || !request.address) return std::nullopt;
  for (const auto& [id, lease] : context_.state.view->leases) {
    if (released_.contains(id)) continue;
    if (lease->network == (*network)->id && lease->address && lease->address->address == request.address) return id;
  }
  return std::nullopt;
}

std::shared_ptr<void> AttachmentManager::hold(const LeaseId& id) {
  return {nullptr, [this, entry = held_.insert(id)](void* /*nothing*/) {
            refusals_.erase(*entry);
            held_.erase(entry);
            reconcile_soon();
          }};
}

Async<Result<LeasedAttachment>> AttachmentManager::admit(AttachRequest request) {
  const std::optional<LeaseId> shared = context_.state.view ? lease_to_share(request) : std::nullopt;
  const protocol::RequestLease wanted{shared.value_or(LeaseId{random_id()}), request.network, request.address};
  LeasedAttachment attachment{.hold = hold(wanted.id)};
  const auto obtained = co_await obtain(wanted);
  if (!obtained) co_return propagate(obtained);

  const Ptr<View> view = context_.state.view;
  const Lease& lease = *view->leases.at(wanted.id);
  const auto network = view->topology.networks.find(lease.network);
  if (network == view->topology.networks.end())
    co_return fail(ErrorKind::not_found, "network {} not found", request.network);
  attachment.network = network->second;
  attachment.address = lease.address ? std::optional{lease.address->address} : request.address;
  const auto ensured = co_await context_.networks.ensure(*attachment.network);
  if (!ensured) co_return propagate(ensured);
  co_await context_.state.until_settled(lease.barrier_revision);
  co_return attachment;
}

Async<Result<>> AttachmentManager::obtain(protocol::RequestLease request) {
  const auto outstanding = std::make_shared<protocol::RequestLease>(request);
  context_.outbox.request_lease(outstanding);
  const Instant deadline = io::now() + lease_timeout;
  while (io::now() < deadline) {
    if (context_.state.view && context_.state.view->leases.contains(request.id)) co_return {};
    if (refusals_.contains(request.id)) co_return refusals_.at(request.id);
    co_await context_.state.progressed.wait_until(deadline);
  }
  co_return fail(
      ErrorKind::unavailable,
      "Could not attach to network {}: the manager did not answer within {}; see the warnings of `docker info`",
      request.network, format_duration(lease_timeout));
}

void AttachmentManager::refuse(const protocol::LeaseRefused& refusal) {
  if (held_.contains(refusal.id)) refusals_.emplace(refusal.id, refusal.fault.failure());
  context_.state.progressed.notify_all();
}

Async<> AttachmentManager::until_current() {
  const std::uint64_t next_resync = resyncs_begun_ + 1;
  reconcile_soon();
  const Instant deadline = io::now() + report_timeout;
  while (last_clean_resync_ < next_resync && io::now() < deadline)
    co_await context_.state.progressed.wait_until(deadline);
  const Revision agreed = context_.state.view ? context_.state.view->topology.view_version.revision : 0;
  while (context_.state.applied < agreed && io::now() < deadline)
    co_await context_.state.progressed.wait_until(deadline);
}

Async<> AttachmentManager::run() {
  io::Backoff backoff{200ms, 30s};
  co_await due_.wait();
  while (true) {
    const auto resynced = co_await resync();
    if (resynced) backoff.reset();
    if (!resynced) log::debug("looking at the containers on attachable networks: {}", resynced.error().message);
    co_await due_.wait_until(resynced ? Instant::max() : io::now() + backoff.next());
  }
}

Async<Result<>> AttachmentManager::resync() {
  const std::uint64_t number = ++resyncs_begun_;
  if (!context_.state.view) co_return {};
  // Idle leases are noted before the engine is asked, since a container created meanwhile is missing from its answer.
  std::set<LeaseId> idle;
  for (const auto& [id, lease] : context_.state.view->leases) {
    if (!held_.contains(id)) idle.insert(id);
  }
  const auto containers = co_await inspect_attached_containers();
  if (!containers) co_return propagate(containers);
  if (!context_.state.view) co_return {};
  std::erase_if(idle, [this](const LeaseId& id) { return held_.contains(id); });

  const AttachmentDiff diff = diff_attachments(*context_.state.view, *containers, idle);
  std::erase_if(released_, [this](const LeaseId& id) { return !context_.state.view->leases.contains(id); });
  for (const auto& [id, guest] : diff.changes) {
    if (!guest) released_.insert(id);
  }
  if (!diff.changes.empty()) context_.outbox.set_lease_holders({diff.changes});
  Result<> outcome;
  for (const Eviction& eviction : diff.evictions) {
    log::warning("taking container {} off {}, where this node has no address for it", eviction.container,
                 eviction.network);
    const auto evicted = co_await engine::disconnect_container(context_.engine, eviction.container, eviction.network);
    if (!evicted) outcome = evicted;
  }
  if (diff.changes.empty()) last_clean_resync_ = number;
  context_.state.progressed.notify_all();
  co_return outcome;
}

Async<Result<std::vector<Json>>> AttachmentManager::inspect_attached_containers() {
  auto listing = context_.engine.call("GET", "/containers/json?all=1");
  const auto listed = co_await listing;
  if (!listed) co_return propagate(listed);
  std::vector<Json> containers;
  for (const Json& entry : listed->items()) {
    if (!context_.state.view || !is_attached_container(entry, *context_.state.view)) continue;
    auto inspect = context_.engine.call("GET", "/containers/" + io::escape(entry["Id"].string()) + "/json");
    auto container = co_await inspect;
    if (failed_with(container, ErrorKind::not_found)) continue;
    if (!container) co_return propagate(container);
    containers.push_back(std::move(*container));
  }
  co_return containers;
}

}  // namespace shoal::agent
