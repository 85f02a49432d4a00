#include "manager/manager.hpp"

#include "base/log.hpp"
#include "manager/admission.hpp"
#include "manager/autoscale_loop.hpp"
#include "manager/dispatcher/hello_check.hpp"
#include "manager/dispatcher/session.hpp"
#include "manager/image_relay.hpp"
#include "plan/access/audit_trail.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/nodes/store_history.hpp"

namespace shoal::manager {
namespace {

constexpr Duration promotion_check_timeout = 5s;
constexpr Duration rejoin_timeout = 8s;
constexpr Duration poll_interval = 20ms;
constexpr Duration promotion_retry_interval = 1s;

Async<> refuse(protocol::Channel channel, protocol::Refused refusal) {
  log::warning("refusing {}: {}", channel.stream().remote_address().host, refusal.reason);
  const protocol::Message message = std::move(refusal);
  co_await channel.send(message);
}

Async<> refuse(protocol::Channel channel, std::string reason) {
  return refuse(std::move(channel), protocol::Refused{std::move(reason)});
}

// The stored trail is bounded, so the log is where to keep it for longer.
void log_audit_entries(const Diff& diff) {
  for (const auto& [before, entry] : diff.of<AuditEntry>()) {
    if (!entry) continue;
    log::info("audit: {} by {} from {}: {}", entry->kind, describe_who(entry->actor), describe_origin(*entry),
              describe_action(*entry));
  }
}

}  // namespace

Manager::Manager(NodeId self, store::Store store, Hooks hooks)
    : hooks_(std::move(hooks)),
      commit_loop_(std::move(store), {.committed =
                                          [this](const Diff& diff) {
                                            dispatcher_.publish(diff);
                                            log_audit_entries(diff);
                                            hooks_.on_change(diff);
                                          },
                                      // Agents report everything again when they reconnect.
                                      .lost_writes = [this] { dispatcher_.close_all(); },
                                      .timed_commit = hooks_.on_commit}),
      dispatcher_(self, commit_loop_, hooks_.prober),
      autoscaling_(keep_autoscaling(commit_loop_, dispatcher_)) {
  commit_loop_.stage(plan::begin_term(commit_loop_.draft(), live_context(commit_loop_.draft())));
  commit_loop_.stage(plan::take_lead(commit_loop_.draft(), self, live_context(commit_loop_.draft())));
  // Followers judge commands by the leader's release, so it goes into the same commit. A leader of 0.1.0 drops it.
  if (const Node* known = commit_loop_.draft().find(self)) {
    Node leader = *known;
    leader.release = this_release();
    commit_loop_.stage(plan::record_node(commit_loop_.draft(), std::move(leader), live_context(commit_loop_.draft())));
  }
}

void Manager::attend(protocol::Caller caller, protocol::Message first) {
  connections_.spawn(serve(std::move(caller), std::move(first)));
}

Async<> Manager::serve(protocol::Caller caller, protocol::Message first) {
  if (auto* request = std::get_if<protocol::Join>(&first)) {
    auto admission = admit_joiner(std::move(*request), caller.channel.stream().remote_address().host);
    const auto certified = co_await admission;
    const protocol::Message answer = certified.value_or(protocol::CertificateIssued{});
    if (certified) co_await caller.channel.send(answer);
    if (!certified) co_await refuse(std::move(caller.channel), certified.error().message);
  } else if (!caller.principal) {
    co_await refuse(std::move(caller.channel), "only a node with a certificate may do that; join the cluster first");
  } else if (auto* hello = std::get_if<protocol::Hello>(&first)) {
    auto session = serve_session(std::move(caller), std::move(*hello));
    co_await session;
  } else if (std::holds_alternative<protocol::Duplicate>(first)) {
    const protocol::Message answer = HelloCheck{commit_loop_, dispatcher_, caller}.refuse_as_duplicate();
    co_await caller.channel.send(answer);
  } else if (auto refusal = authorize(commit_loop_.durable(), *caller.principal)) {
    co_await refuse(std::move(caller.channel), std::move(*refusal));
  } else if (std::holds_alternative<protocol::Tunnel>(first)) {
    dispatcher_.deliver_reply(caller.principal->node, first, std::move(caller.channel).into_stream());
  } else if (auto* image = std::get_if<protocol::SendImage>(&first)) {
    auto relaying = relay_image(commit_loop_, dispatcher_, std::move(caller), std::move(image->image));
    co_await relaying;
  } else if (auto* audit = std::get_if<protocol::RecordAudit>(&first)) {
    auto recording = record_audit(std::move(caller), std::move(*audit));
    co_await recording;
  }
}

// A node is believed only about its own API, and never about a change. A manager also speaks for the nodes that read
// through it.
Async<> Manager::record_audit(protocol::Caller caller, protocol::RecordAudit request) {
  constexpr Duration max_age = std::chrono::days{30};
  const Snapshot& draft = commit_loop_.draft();
  const Timestamp now = live_context(draft).wall_time();
  const NodeId& sender = caller.principal->node;
  std::erase_if(request.entries, [](const AuditEntry& entry) { return entry.kind == AuditKind::change; });
  request.entries.resize(std::min(request.entries.size(), protocol::RecordAudit::max_entries));
  for (AuditEntry& entry : request.entries) {
    entry.time = now - std::clamp<Duration>(request.sent_at - entry.time, 0s, max_age);
    if (!is_manager(*snapshot().find(sender))) entry.actor.node = sender;
  }
  const auto stored = co_await commit_loop_.write(plan::append_to_audit_trail(draft, request.entries));
  const protocol::Message done = protocol::Done{};
  if (stored) co_await caller.channel.send(done);
}

Async<> Manager::serve_session(protocol::Caller caller, protocol::Hello hello) {
  HelloCheck check{commit_loop_, dispatcher_, caller};
  const auto refusal = co_await check.run(hello);
  if (refusal) {
    const protocol::Message answer = *refusal;
    co_await caller.channel.send(answer);
    co_return;
  }
  Session session{commit_loop_, dispatcher_, std::move(caller.channel), *caller.principal};
  co_await session.run(hello);
}

Async<Result<protocol::CertificateIssued>> Manager::admit_joiner(protocol::Join request, std::string origin) {
  const auto address = Ipv4::parse(origin);
  if (!address) co_return fail(ErrorKind::unsupported, "nodes talk over IPv4; join through the manager's IPv4 address");
  const auto role = check_join(commit_loop_.draft(), request);
  if (!role) co_return propagate(role);
  if (*role == NodeRole::manager) {
    const auto replicated = co_await hooks_.replicate();
    if (!replicated) co_return propagate(replicated);
  }
  // A manager that has lost its data directory may rejoin before its old record is marked unreachable, so retry.
  const Instant deadline = io::now() + rejoin_timeout;
  auto issued = admit(commit_loop_.draft(), request, *address, live_context(commit_loop_.draft()));
  while (failed_with(issued, ErrorKind::conflict) && io::now() < deadline) {
    co_await io::sleep_for(poll_interval);
    issued = admit(commit_loop_.draft(), request, *address, live_context(commit_loop_.draft()));
  }
  if (!issued) co_return propagate(issued);
  commit_loop_.stage(issued->batch);
  const AuditEntry entry{.time = live_context(commit_loop_.draft()).wall_time(),
                         .actor = {Via::token, std::string{to_string(*role)}, origin, dispatcher_.self()},
                         .action = "node join",
                         .target = request.description.hostname};
  const auto stored =
      co_await commit_loop_.write(plan::append_to_audit_trail(commit_loop_.draft(), std::span{&entry, 1}));
  if (!stored) co_return propagate(stored);
  co_return std::move(issued->certified);
}

Async<Result<HostPort>> Manager::check_promotion(NodeId node) {
  // The node may be between two sessions, as after an election, so keep asking.
  const Instant deadline = io::now() + promotion_check_timeout;
  while (io::now() < deadline) {
    const protocol::Message request = protocol::PromotionCheck{};
    const auto reply = co_await dispatcher_.call(node, request, promotion_retry_interval);
    const auto* result = reply ? std::get_if<protocol::PromotionCheckResult>(&reply->message) : nullptr;
    if (result != nullptr && result->fault) co_return result->fault->failure();
    if (result != nullptr) co_return result->address;
    co_await io::sleep_for(poll_interval);
  }
  co_return fail(ErrorKind::unavailable, "it does not answer; check that `shoal daemon` runs there, and is up to date");
}

Async<> Manager::until_view_applied(NodeId node) {
  const Revision revision = snapshot().revision();
  const auto has_applied = [&] {
    const auto connection = dispatcher_.find(node);
    return connection && connection->view_stream.has_applied_any() &&
           connection->view_stream.confirmed(snapshot().revision()) >= revision;
  };
  while (!has_applied()) co_await io::sleep_for(poll_interval);
}

bool Manager::can_answer(const protocol::Message& request) {
  return std::holds_alternative<protocol::SendLogs>(request) ||
         std::holds_alternative<protocol::ConnectNode>(request) || std::holds_alternative<protocol::Examine>(request);
}

// Nothing after the first wait touches the manager, which may be gone by then.
Async<protocol::Reply> Manager::answer(protocol::Message request) {
  expect(can_answer(request), "the leader answers this type of request");
  if (auto* logs = std::get_if<protocol::SendLogs>(&request)) {
    auto stream = co_await open_logs(std::move(*logs));
    co_return protocol::reply_with(std::move(stream));
  }
  if (const auto* connect = std::get_if<protocol::ConnectNode>(&request)) {
    auto connecting = dispatcher_.open_stream(connect->node, *connect);
    auto stream = co_await connecting;
    co_return protocol::reply_with(std::move(stream));
  }
  Diagnosis diagnosis = co_await diagnose();
  protocol::Reply reply;
  reply.message = protocol::Diagnosed{std::move(diagnosis)};
  co_return reply;
}

Async<Result<io::StreamPtr>> Manager::open_logs(protocol::SendLogs request) {
  const Task* task = snapshot().find(request.task);
  const Node* node = task != nullptr ? snapshot().find(task->node) : nullptr;
  if (node == nullptr) co_return fail(ErrorKind::not_found, "task {} is on no node", request.task);
  auto call = dispatcher_.open_stream(node->id, std::move(request));
  auto stream = co_await call;
  co_return stream;
}

}  // namespace shoal::manager
