#include "agent/session/manager_session.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "engine/image_transfer.hpp"
#include "engine/usage.hpp"
#include "io/net/copy.hpp"
#include "model/objects/release.hpp"
#include "model/validate/labels.hpp"
#include "protocol/calls.hpp"

namespace shoal::agent {
namespace {

constexpr Duration leave_timeout = 2s;
constexpr Duration max_leader_silence = 2 * protocol::max_heartbeat_interval;
constexpr Duration duplicate_report_interval = 2s;
// The leader asks one manager after another.
constexpr Duration image_search_timeout = 1min;
// A manager's restart or a change of leader ends every session, and takes less than this.
constexpr Duration usual_reconnection_time = 10s;

// A failure needs no report: the reader of the log sees its connection close.
Async<> copy_log(io::HttpConnection& from, io::Stream& to) { co_await io::copy_until_end(from, to); }

Async<Result<io::StreamPtr>> open_stream_from(HostPort manager, protocol::Credentials credentials,
                                              protocol::Message request, Duration timeout) {
  auto callee = co_await protocol::dial_manager(std::move(manager), std::move(credentials));
  if (!callee) co_return propagate(callee);
  auto answer = co_await callee->channel.ask(std::move(request), timeout);
  if (!answer) co_return propagate(answer);
  if (std::holds_alternative<protocol::NotLeader>(*answer))
    co_return fail(ErrorKind::unavailable, "waiting for the new leader");
  co_return protocol::stream_of({std::move(*answer), std::move(callee->channel).into_stream()});
}

}  // namespace

ManagerSession::ManagerSession(Agent& agent, const protocol::Credentials& credentials, Options options)
    : agent_(agent),
      credentials_(credentials),
      options_(std::move(options)),
      address_(options_.managers().front()),
      image_source_(std::make_shared<LocalImages::Source>([this](std::string image) {
        return open_stream_from(address_, credentials_, protocol::SendImage{.image = std::move(image)},
                                image_search_timeout);
      })),
      job_(run()) {
  agent_.local_images().set_source(image_source_);
}

bool ManagerSession::has_leader_contact() const {
  return channel_ && io::now() - channel_->heard_at() < max_leader_silence;
}

Async<> ManagerSession::run() {
  io::Backoff backoff{50ms, 2s};
  while (!has_announced_leaving_) {
    while (!found_) {
      auto discovery = io::race(find_leader({}), managers_changed_.wait());
      co_await discovery;
    }
    const Instant began = io::now();
    auto session = run_session(*std::exchange(found_, std::nullopt));
    const auto held = co_await session;
    if (!held && !has_announced_leaving_) note_error(held.error());
    if (is_duplicate_) co_await keep_reporting_duplicate();
    if (held || io::now() - began > protocol::opening_timeout) backoff.reset();
    if (!found_) co_await io::sleep_for(backoff.next());
  }
}

Async<> ManagerSession::find_leader(NodeId excluded) {
  protocol::Search search{options_.managers(), credentials_, std::bind_front(&ManagerSession::make_hello, this)};
  // A view version from a cluster that this node has left says nothing about this cluster.
  if (protocol::principal_of(credentials_.certificate).value_or(protocol::Principal{}).cluster ==
      agent_.view_version().cluster)
    search.known = agent_.view_version();
  if (excluded.empty()) {
    const auto last = std::ranges::find(search.addresses, address_);
    if (last != search.addresses.end()) std::iter_swap(last, search.addresses.begin());
    address_ = search.addresses.front();
    search.on_first_address_error = std::bind_front(&ManagerSession::note_error, this);
  }
  search.excluded = std::move(excluded);
  found_ = co_await protocol::seek_leader(std::move(search));
}

// A clone asks for no session again until its daemon is restarted. Otherwise it would take the original's place, and
// start its tasks, as soon as the original was away for a moment.
Async<> ManagerSession::keep_reporting_duplicate() {
  while (true) {
    protocol::Search search{.addresses = options_.managers(),
                            .credentials = credentials_,
                            .opening = [](const protocol::Channel& /*channel*/) { return protocol::Duplicate{}; }};
    auto report = protocol::seek_leader(std::move(search));
    co_await report;
    co_await io::sleep_for(duplicate_report_interval);
  }
}

protocol::Message ManagerSession::make_hello(const protocol::Channel& channel) const {
  protocol::Hello hello{
      .data_address = options_.data_address, .answers_probes = agent_.has_router(), .is_pinned = options_.is_pinned};
  hello.release = this_release();
  hello.instance = instance_;
  hello.seen = agent_.view_version();
  hello.refused_epoch = refused_epoch_;
  if (const auto dialled = Ipv4::parse(channel.stream().remote_address().host)) hello.leader_address = *dialled;
  return hello;
}

void ManagerSession::note_error(const Error& error) {
  if (last_error_.empty()) {
    failing_since_ = io::now();
    last_warning_.clear();
  }
  const bool is_new = std::exchange(last_error_, error.message) != error.message;
  if (!is_refused_ && io::now() < failing_since_ + usual_reconnection_time) {
    if (is_new) log::info("no session with the manager at {}: {}", address_, last_error_);
  } else if (std::exchange(last_warning_, error.message) != error.message) {
    log::warning("no session with the manager at {}: {}", address_, last_error_);
  }
}

// Succeeds if the session was ended on purpose.
Async<Result<>> ManagerSession::run_session(protocol::Found leader) {
  channel_.emplace(std::move(leader.callee.channel), std::bind_front(&ManagerSession::note_progress, this));
  leader_ = leader.callee.manager;
  address_ = leader.address;
  timeout_ = protocol::opening_timeout;
  next_key_.reset();
  usable_period_ = usable_period_of(credentials_);
  certified_role_ = protocol::principal_of(credentials_.certificate).value_or(protocol::Principal{}).role;
  agent_.outbox().resend_all();
  session_changed_.notify_all();
  auto session = io::race(io::race(send_outbox(), receive(std::move(leader.answer))),
                          io::race(watch_for_address_change(), watch_for_new_leader()));
  auto ended = co_await session;
  channel_.reset();
  session_changed_.notify_all();
  // The certificate is saved outside the race, which could cancel that with the new key on disk and the old one in
  // memory.
  if (const auto certified = std::exchange(certified_, std::nullopt); certified && !found_)
    ended = co_await adopt_certificate(*certified);
  co_return ended;
}

Async<Result<>> ManagerSession::send_outbox() {
  while (true) {
    const auto messages = co_await agent_.outbox().take();
    for (const protocol::Message& message : messages) {
      const auto sent = co_await channel_->send(message);
      if (!sent) co_return sent;
    }
  }
}

Async<Result<>> ManagerSession::receive(protocol::Message first) {
  Result<protocol::Message> message = std::move(first);
  while (message) {
    // A renewed certificate is put to use at once, so that the manager can forget the old key.
    if (auto* certified = std::get_if<protocol::CertificateIssued>(&*message);
        certified != nullptr && !has_announced_leaving_) {
      certified_ = std::move(*certified);
      co_return {};
    }
    const auto handled = handle(std::move(*message));
    if (!handled) co_return handled;
    const auto asked = co_await renew_if_due();
    if (!asked) co_return asked;
    message = co_await channel_->receive(timeout_);
  }
  co_return propagate(message);
}

// A connection does not survive a change of address, and would take many seconds to time out.
Async<Result<>> ManagerSession::watch_for_address_change() {
  while (agent_.moved_at() <= channel_->heard_at() || has_leader_contact())
    co_await io::sleep_for(protocol::max_heartbeat_interval);
  co_return fail(ErrorKind::unavailable, "this node's address has changed");
}

// A leader that falls silent keeps its session, in case it is only busy, until another manager says that it leads.
Async<Result<>> ManagerSession::watch_for_new_leader() {
  while (!found_) {
    while (has_leader_contact()) co_await io::sleep_until(channel_->heard_at() + max_leader_silence);
    co_await io::race(io::race(find_leader(leader_), managers_changed_.wait()), until_leader_contact());
  }
  co_return fail(ErrorKind::unavailable, "another manager has taken the lead");
}

Async<> ManagerSession::until_leader_contact() const {
  while (!has_leader_contact()) co_await io::sleep_for(protocol::max_heartbeat_interval);
}

Result<> ManagerSession::handle(protocol::Message message) {
  Result<> outcome;
  if (auto* whole = std::get_if<protocol::WholeView>(&message)) {
    outcome = take_view(std::move(whole->view));
    is_refused_ = !outcome;
    if (outcome && !std::exchange(last_error_, {}).empty()) log::info("in session with the manager at {}", address_);
  } else if (const auto* changes = std::get_if<ViewChanges>(&message); changes != nullptr && agent_.view()) {
    outcome = take_view(updated(*agent_.view(), *changes));
  } else if (const auto* settled = std::get_if<protocol::Settled>(&message)) {
    agent_.settle(settled->revision);
  } else if (const auto* request = std::get_if<protocol::SendLogs>(&message)) {
    side_jobs_.spawn(send_logs(*request));
  } else if (const auto* image = std::get_if<protocol::SendImage>(&message)) {
    side_jobs_.spawn(send_image(*image));
  } else if (const auto* measure = std::get_if<protocol::MeasureCpu>(&message)) {
    side_jobs_.spawn(measure_cpu(*measure));
  } else if (const auto* connect = std::get_if<protocol::ConnectNode>(&message)) {
    side_jobs_.spawn(connect_api(connect->tunnel));
  } else if (const auto* examine = std::get_if<protocol::Examine>(&message)) {
    side_jobs_.spawn(answer_doctor(examine->id));
  } else if (std::holds_alternative<protocol::PromotionCheck>(message)) {
    tell(options_.promotion_check());
  } else if (const auto* refusal = std::get_if<protocol::LeaseRefused>(&message)) {
    agent_.attachments().refuse(*refusal);
  } else if (const auto* heartbeat = std::get_if<protocol::Heartbeat>(&message)) {
    answer_heartbeat(*heartbeat);
  } else if (const auto* refused = std::get_if<protocol::Refused>(&message)) {
    if (refused->removed && refused->reason != last_error_) {
      agent_.tear_down();
      options_.on_removed(*refused);
    }
    is_refused_ = true;
    is_duplicate_ = refused->is_duplicate;
    outcome = fail(ErrorKind::forbidden, "{}", refused->reason);
  }
  return outcome;
}

// A leader checks its history against the Hello, but cannot if either view was made by a leader of 0.1.0. An older view
// from a lone manager, which cannot be a deposed leader, then shows the same, but only until its revision catches up.
Result<> ManagerSession::take_view(View view) {
  const ViewVersion offered = view.topology.view_version;
  if (view.managers.size() == 1 && is_older(offered, agent_.view_version())) refused_epoch_ = offered.epoch;
  if (refused_epoch_ != 0 && offered.epoch == refused_epoch_) {
    if (options_.save_refused_epoch && options_.refused_epoch != refused_epoch_)
      side_jobs_.spawn(save_refused_epoch(refused_epoch_));
    return fail(ErrorKind::conflict, "{}", protocol::rolled_back_reason);
  }
  auto accepted = agent_.accept(std::move(view));
  if (accepted) options_.on_view(*agent_.view());
  return accepted;
}

Async<> ManagerSession::save_refused_epoch(std::uint64_t epoch) {
  const auto saved = co_await options_.save_refused_epoch(epoch);
  if (saved) {
    options_.refused_epoch = epoch;
  } else {
    log::warning("recording that the manager's data is an older copy: {}", saved.error().message);
  }
}

void ManagerSession::answer_heartbeat(const protocol::Heartbeat& heartbeat) {
  timeout_ = protocol::missed_heartbeats * heartbeat.period;
  leader_clock_.note(heartbeat.wall_time);
  if (heartbeat.takes_fragments) channel_->use_fragments();
  answered_at_ = io::now();
  channel_->post(heartbeat);
}

// The manager's heartbeats may be queued behind the message that is arriving, and it still has to hear from this node.
void ManagerSession::note_progress() {
  if (io::now() - answered_at_ < std::min(timeout_ / protocol::missed_heartbeats, protocol::max_heartbeat_interval))
    return;
  answered_at_ = io::now();
  channel_->post(protocol::Heartbeat{});
}

// A demoted node must not keep a certificate with which it could pose as a manager.
bool ManagerSession::is_certificate_outdated() const {
  const Ptr<View> view = agent_.view();
  if (!last_error_.empty() || !view) return false;
  const Settings& settings = view->topology.settings;
  const NodeRole role = view->managers.contains(settings.self) ? NodeRole::manager : NodeRole::worker;
  return !usable_period_.contains(leader_clock_.now()) || settings.trusted != credentials_.trusted ||
         role != certified_role_;
}

Async<Result<>> ManagerSession::renew_if_due() {
  if (next_key_ || has_announced_leaving_ || !is_certificate_outdated()) co_return {};

  const auto key = pki::generate_key();
  if (!key) co_return propagate(key);
  next_key_ = *key;
  const protocol::Message renew = protocol::Renew{key->public_key};
  auto asked = co_await channel_->send(renew);
  co_return asked;
}

Async<Result<>> ManagerSession::adopt_certificate(protocol::CertificateIssued certified) {
  if (!next_key_) co_return fail(ErrorKind::invalid, "the manager sent a certificate that was not asked for");
  leader_clock_.note_issued(certified.certificate);
  protocol::Credentials renewed{certified.trusted, certified.certificate, next_key_->private_key};
  const auto saved = co_await options_.save_renewed(std::move(renewed));
  if (!saved) co_return propagate(saved, "saving the renewed certificate");
  log::info("renewed this node's certificate");
  co_return {};
}

Async<> ManagerSession::send_logs(protocol::SendLogs request) {
  auto callee = co_await protocol::dial_manager(address_, credentials_);
  if (!callee) co_return;
  protocol::Channel& channel = callee->channel;
  auto opening =
      io::with_timeout(engine::default_timeout, "opening the log", agent_.open_logs(request.task, request.query));
  const auto logs = co_await opening;
  const protocol::Message tunnel =
      protocol::Tunnel{request.tunnel, logs ? std::nullopt : std::optional{protocol::Fault::of(logs.error())}};
  const auto sent = co_await channel.send(tunnel);
  if (sent && logs)
    co_await io::race(copy_log(*logs->connection, channel.stream()), io::until_closed(channel.stream()));
}

Async<> ManagerSession::send_image(protocol::SendImage request) {
  auto callee = co_await protocol::dial_manager(address_, credentials_);
  if (!callee || !is_image_id(request.image)) co_return;
  const auto is_present = co_await engine::adopt_local_image(agent_.engine(), request.image);
  protocol::Tunnel tunnel{request.tunnel};
  if (!is_present.value_or(false))
    tunnel.fault =
        protocol::Fault::of(is_present ? Error{ErrorKind::not_found, "it lacks the image"} : is_present.error());
  const protocol::Message answer = tunnel;
  auto sent = co_await callee->channel.send(answer);
  if (!sent || tunnel.fault) co_return;
  sent = co_await engine::send_local_image(agent_.engine(), request.image, callee->channel.stream());
  if (!sent) log::info("sending the image {}: {}", request.image, sent.error().message);
}

Async<> ManagerSession::measure_cpu(protocol::MeasureCpu request) {
  auto measuring =
      engine::measure_task_usage(agent_.engine(), protocol::MeasureCpu::interval, std::move(request.tasks));
  const auto usages = co_await measuring;
  protocol::CpuMeasured measured{std::move(request.id)};
  for (const auto& [task, usage] : usages.value_or(TaskUsages{})) measured.cores[task] = usage.cpu;
  tell(std::move(measured));
}

// The bytes have a connection of their own, so neither a large copy nor a reader that stalls holds up the session.
Async<> ManagerSession::connect_api(std::string tunnel) {
  auto callee = co_await protocol::dial_manager(address_, credentials_);
  if (!callee) co_return;
  const protocol::Message answer = protocol::Tunnel{std::move(tunnel)};
  const auto sent = co_await callee->channel.send(answer);
  if (sent) options_.serve_api(std::move(callee->channel).into_stream());
}

Async<Result<io::StreamPtr>> ManagerSession::read_cluster() const {
  return open_stream_from(address_, credentials_, protocol::ReadCluster{}, protocol::opening_timeout);
}

Async<> ManagerSession::answer_doctor(std::string id) {
  Diagnosis own = co_await agent_.examine();
  if (auto finding = options_.examine_files()) own.findings.push_back(std::move(*finding));
  tell(protocol::Examined{std::move(id), std::move(own.findings), std::move(own.paths), clock_skew(),
                          std::move(own.fast_paths)});
}

void ManagerSession::tell(protocol::Message message) { side_jobs_.spawn(send(std::move(message))); }

Async<> ManagerSession::send(protocol::Message message) {
  if (channel_) co_await channel_->send(message);
}

Async<> ManagerSession::notify_leaving() { return io::race(announce_leaving(), io::sleep_for(leave_timeout)); }

// Sends Leaving, and waits for the manager to close the session, which shows that it has read the message.
Async<> ManagerSession::announce_leaving() {
  if (is_refused_) co_return;
  while (!channel_ || certified_) co_await session_changed_.wait();
  has_announced_leaving_ = true;
  const protocol::Message leaving = protocol::Leaving{};
  const auto sent = co_await channel_->send(leaving);
  if (sent && channel_) co_await session_changed_.wait();
}

}  // namespace shoal::agent
