#include "manager/dispatcher/session.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "manager/admission.hpp"
#include "plan/allocator/leases.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/nodes/volume_reports.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t max_field_size = 4096;

void apply_description(const NodeDescription& description, Node& node) {
  const TlsInfo proven = node.description.tls;
  node.description = description;
  node.description.tls = proven;
}

bool are_plausible(const std::map<std::string, bool>& devices) {
  constexpr std::size_t max_size = 256 << 10;
  std::size_t size = 0;
  for (const auto& [path, is_present] : devices) size += path.size();
  return size <= max_size;
}

}  // namespace

Session::Session(CommitLoop& commit_loop, Dispatcher& dispatcher, protocol::Channel channel,
                 protocol::Principal principal)
    : commit_loop_(commit_loop),
      dispatcher_(dispatcher),
      channel_(std::move(channel), std::bind_front(&Session::note_life, this)),
      principal_(std::move(principal)),
      connection_(dispatcher.connection(principal_.node)) {
  connection_->size_in_transfer = [this] { return channel_.size_in_transfer(); };
}

Async<> Session::run(protocol::Hello hello) {
  record_hello(hello);
  connection_->instance = hello.instance;
  if (has_feature(hello.release, Feature::message_fragments)) channel_.use_fragments();
  const io::Job heartbeats{send_heartbeats()};
  co_await io::race(send_updates(), receive());
  dispatcher_.review_settled();
}

void Session::record_hello(const protocol::Hello& hello) {
  // The leader's own agent connects locally, so its source address says nothing about the node.
  const bool is_own = principal_.node == dispatcher_.self();
  const auto origin = Ipv4::parse(is_own ? "" : channel_.stream().remote_address().host);
  edit_node([&](Node& node) {
    node.answers_probes = hello.answers_probes;
    if (origin && !node.manager_address) node.status.address = to_string(*origin);
    if (origin) plan::note_observed_address(node, *origin);
    node.data_address = hello.data_address.value_or(origin.value_or(node.data_address));
    node.release = is_plausible(hello.release) ? hello.release : Release{};
    node.is_pinned = hello.is_pinned;
    node.leader_address = hello.leader_address;
    node.keys = {principal_.key_digest};
    node.description.tls = issuer_of(commit_loop_.draft().cluster(), principal_).tls;
  });
  const Node* caller = commit_loop_.draft().find(principal_.node);
  if (is_own || !hello.leader_address || caller == nullptr || !is_manager(*caller)) return;
  Node leader = *commit_loop_.draft().find(dispatcher_.self());
  plan::note_observed_address(leader, *hello.leader_address);
  commit_loop_.stage(plan::record_node(commit_loop_.draft(), std::move(leader), live_context(commit_loop_.draft())));
}

Async<> Session::send_updates() {
  // The view waits until the node's state is stored, so that a client who has just joined it reads it as ready.
  while (!connection_->report && !connection_->is_closed) co_await connection_->has_updates.wait();
  auto write_done = commit_loop_.write({});
  co_await write_done;
  auto sending = io::race(send_outbox(), send_views());
  co_await sending;
}

Async<> Session::send_views() {
  ViewStream& stream = connection_->view_stream;
  while (!connection_->is_closed) {
    if (stream.has_updates(dispatcher_.settled(), io::now())) co_await dispatcher_.wait_for_send_slot();
    if (connection_->is_closed) co_return;
    auto next = stream.next(commit_loop_.durable(), dispatcher_.settled(), io::now());
    dispatcher_.review_settled();
    if (!next) {
      co_await connection_->has_updates.wait_until(stream.refresh_due_at());
      continue;
    }
    const auto sent = co_await channel_.send(*next);
    if (!sent) co_return;
  }
}

// Calls and replies do not wait for a view that is slow to arrive.
Async<> Session::send_outbox() {
  while (!connection_->is_closed) {
    const auto messages = std::exchange(connection_->outbox, {});
    if (messages.empty()) co_await connection_->has_outgoing.wait();
    for (const protocol::Message& message : messages) {
      const auto sent = co_await channel_.send(message);
      if (!sent) co_return;
    }
  }
}

Async<> Session::send_heartbeats() {
  while (true) {
    const Duration period = heartbeat_period();
    const protocol::Message heartbeat = protocol::Heartbeat{.period = period,
                                                            .epoch = commit_loop_.durable().cluster().epoch,
                                                            .wall_time = io::wall_time(),
                                                            .takes_fragments = true};
    ++connection_->heartbeats_sent;
    co_await channel_.send(heartbeat);
    co_await connection_->heartbeat_due.wait_until(io::now() + std::min(period, protocol::max_heartbeat_interval));
  }
}

void Session::note_life() {
  if (connection_->is_closed) return;
  connection_->heard_at = io::now();
  dispatcher_.heard_from(principal_.node);
}

Async<> Session::receive() {
  while (true) {
    const auto message = co_await channel_.receive(protocol::missed_heartbeats * heartbeat_period());
    if (!message) {
      log::info("the session of node {} ended: {}", principal_.node, message.error().message);
      co_return;
    }
    if (connection_->is_closed) co_return;
    note_life();
    handle(*message);
    dispatcher_.review(principal_.node);
  }
}

// WireGuard tells peers apart by their keys, so a node that claimed another's would cut that one off.
void Session::take_network_info(NetworkInfo network_info) {
  const auto has_that_key = [&](const auto& entry) {
    return entry.first != principal_.node && entry.second->network_info.wireguard_key == network_info.wireguard_key;
  };
  edit_node([&](Node& node) {
    if (network_info.wireguard_key != node.network_info.wireguard_key &&
        std::ranges::any_of(commit_loop_.draft().all<Node>(), has_that_key))
      network_info.wireguard_key = {};
    node.network_info = std::move(network_info);
  });
}

// Every manager adds this certificate to its trust store, which one that does not parse would make unusable.
void Session::take_peer_certificate(const std::string& certificate) {
  const auto named = protocol::principal_of(certificate);
  if (!named || named->node != principal_.node || certificate.size() > max_field_size) return;
  edit_node([&](Node& node) {
    if (is_manager(node)) node.peer_certificate = certificate;
  });
}

void Session::handle(const protocol::Message& message) {
  const Overloaded visitor{
      [this](const protocol::Statuses& statuses) {
        commit_loop_.stage(plan::record_statuses(commit_loop_.draft(), principal_.node, statuses.tasks,
                                                 live_context(commit_loop_.draft())));
      },
      [this](const protocol::Applied& applied) {
        connection_->view_stream.acknowledge(applied.revision);
        dispatcher_.review_settled();
      },
      [this](const protocol::NodeReport& report) {
        if (report.description && is_plausible(*report.description))
          edit_node([&report](Node& node) { apply_description(*report.description, node); });
        if (report.network_info) take_network_info(sanitize_network_info(*report.network_info));
        if (report.epoch == commit_loop_.draft().cluster().epoch)
          edit_node([&report](Node& node) { plan::take_strays(node, report.strays); });
        if (are_plausible(report.devices)) edit_node([&report](Node& node) { node.devices = report.devices; });
        if (report.volumes && (!connection_->report || connection_->report->volumes != report.volumes))
          commit_loop_.stage(plan::record_volumes(commit_loop_.draft(), principal_.node, *report.volumes,
                                                  live_context(commit_loop_.draft())));
        connection_->report = report;
        connection_->has_updates.wake();
      },
      [this](const protocol::RegisterPeerCertificate& request) { take_peer_certificate(request.peer_certificate); },
      [this](const protocol::RequestLease& request) {
        const auto granted = plan::grant_lease(commit_loop_.draft(), principal_.node, request.id,
                                               request.network.substr(0, max_field_size), request.address);
        if (granted) return commit_loop_.stage(*granted);
        connection_->send(
            protocol::LeaseRefused{{to_string(request.id).substr(0, id_length)}, protocol::Fault::of(granted.error())});
      },
      [this](const protocol::LeaseHolders& holders) {
        commit_loop_.stage(plan::record_guests(commit_loop_.draft(), principal_.node, holders.leases));
      },
      [this](const protocol::Renew& request) { renewal_ = io::Job{renew_certificate(request.public_key)}; },
      [this](const protocol::Leaving& /*leaving*/) {
        connection_->close();
        dispatcher_.mark_left(principal_.node);
      },
      [this](const protocol::Heartbeat& heartbeat) {
        if (heartbeat.period > 0s) ++connection_->heartbeats_echoed;
      },
      // The rest are replies to calls, and messages that are not meant for a manager.
      [&](const auto& /*other*/) { dispatcher_.deliver_reply(principal_.node, message); },
  };
  std::visit(visitor, message);
}

void Session::edit_node(const std::function<void(Node&)>& edit) {
  const Node* known = commit_loop_.draft().find(principal_.node);
  if (known == nullptr) return;  // The node is being removed, and its session is about to be closed.
  Node node = *known;
  edit(node);
  commit_loop_.stage(plan::record_node(commit_loop_.draft(), std::move(node), live_context(commit_loop_.draft())));
}

Async<> Session::renew_certificate(std::string public_key) {
  auto issued = renew(commit_loop_.draft(), principal_, public_key, live_context(commit_loop_.draft()));
  if (!issued) {
    log::warning("not renewing the certificate of node {}: {}", principal_.node, issued.error().message);
    co_return;
  }
  const auto stored = co_await commit_loop_.write(std::move(issued->batch));
  if (stored) connection_->send(issued->certified);
}

Duration Session::heartbeat_period() const { return commit_loop_.durable().cluster().spec.dispatcher.heartbeat_period; }

}  // namespace shoal::manager
