#include "agent/manager_link.hpp"

#include "base/log.hpp"

namespace shoal::agent {
namespace {

constexpr Duration goodbye_limit = 2s;

Async<> copy_body(io::HttpConnection& from, io::Stream& to) {
  while (true) {
    auto part = co_await from.read_part();
    if (!part || part->empty()) co_return;
    const auto written = co_await to.write(std::move(*part));
    if (!written) co_return;
  }
}

}  // namespace

ManagerLink::ManagerLink(Agent& agent, const protocol::Credentials& credentials, Options options)
    : agent_(agent), credentials_(credentials), options_(std::move(options)), job_(run()) {}

Async<> ManagerLink::run() {
  io::Backoff backoff{50ms, 2s};
  while (!is_leaving_) {
    const Instant began = io::now();
    const auto held = co_await hold_session();
    channel_.reset();
    session_ended_.notify_all();
    if (!held && held.error().message != trouble_ && !is_leaving_) {
      trouble_ = held.error().message;
      log::warning("no session with the manager at {}: {}", options_.manager, trouble_);
    }
    if (io::now() - began > protocol::opening_limit) backoff.reset();
    co_await io::sleep_for(backoff.next());
  }
}

// Succeeds if the session was ended on purpose.
Async<Result<>> ManagerLink::hold_session() {
  auto callee = co_await protocol::dial_manager(options_.manager, credentials_);
  if (!callee) co_return pass_on(callee);
  channel_ = std::move(callee->channel);
  manager_id_ = callee->manager;
  protocol::Hello hello{.data_address = options_.data_address, .answers_probes = true, .is_pinned = options_.is_pinned};
  if (const auto dialled = Ipv4::parse(channel_->stream().remote_address().host)) hello.dials = *dialled;
  const protocol::Message greeting = hello;
  const auto sent = co_await channel_->send(greeting);
  if (!sent) co_return sent;

  patience_ = protocol::opening_limit;
  heard_at_ = io::now();
  next_key_.reset();
  renew_at_ = protocol::renewal_time(credentials_);
  agent_.outbox().resend_all();
  auto talking = io::race(io::race(send_news(), receive()), watch_for_move());
  auto ended = co_await talking;
  // Outside the race, which could cancel it with the new key on disk and the old one in memory.
  if (const auto certified = std::exchange(certified_, std::nullopt)) ended = co_await adopt_certificate(*certified);
  co_return ended;
}

Async<Result<>> ManagerLink::send_news() {
  while (true) {
    const auto messages = co_await agent_.outbox().take();
    for (const protocol::Message& message : messages) {
      const auto sent = co_await channel_->send(message);
      if (!sent) co_return sent;
    }
  }
}

Async<Result<>> ManagerLink::receive() {
  while (true) {
    auto message = co_await channel_->receive(patience_);
    if (!message) co_return pass_on(message);
    heard_at_ = io::now();
    // A renewed certificate is put to use at once, so that the manager can forget the old key.
    if (auto* certified = std::get_if<protocol::Certified>(&*message)) {
      certified_ = std::move(*certified);
      co_return {};
    }
    const auto handled = co_await handle(std::move(*message));
    if (!handled) co_return handled;
    const auto asked = co_await renew_if_due();
    if (!asked) co_return asked;
  }
}

// A connection does not survive a change of address, and would take many seconds to time out.
Async<Result<>> ManagerLink::watch_for_move() {
  while (agent_.moved_at() <= heard_at_ || io::now() - heard_at_ < 2 * protocol::longest_heartbeat_gap)
    co_await io::sleep_for(protocol::longest_heartbeat_gap);
  co_return fail(ErrorKind::unavailable, "this node's address has changed");
}

Async<Result<>> ManagerLink::handle(protocol::Message message) {
  Result<> outcome;
  if (auto* whole = std::get_if<protocol::WholeView>(&message)) {
    outcome = agent_.accept(std::move(whole->view));
    is_refused_ = !outcome;
    if (outcome && !std::exchange(trouble_, {}).empty())
      log::info("in session with the manager at {}", options_.manager);
  } else if (const auto* changes = std::get_if<ViewChanges>(&message); changes != nullptr && agent_.view()) {
    outcome = agent_.accept(updated(*agent_.view(), *changes));
  } else if (const auto* settled = std::get_if<protocol::Settled>(&message)) {
    agent_.settle(settled->revision);
  } else if (const auto* request = std::get_if<protocol::SendLogs>(&message)) {
    errands_.spawn(send_logs(*request));
  } else if (const auto* examine = std::get_if<protocol::Examine>(&message)) {
    errands_.spawn(answer_examination(examine->id));
  } else if (const auto* refusal = std::get_if<protocol::LeaseRefused>(&message)) {
    agent_.guests().refuse(*refusal);
  } else if (const auto* heartbeat = std::get_if<protocol::Heartbeat>(&message)) {
    outcome = co_await answer_heartbeat(*heartbeat);
  } else if (const auto* refused = std::get_if<protocol::Refused>(&message)) {
    if (refused->removed && refused->reason != trouble_) agent_.stand_down();
    is_refused_ = true;
    outcome = fail(ErrorKind::forbidden, "{}", refused->reason);
  }
  co_return outcome;
}

Async<Result<>> ManagerLink::answer_heartbeat(protocol::Heartbeat heartbeat) {
  patience_ = protocol::missed_heartbeats * heartbeat.period;
  return channel_->send(heartbeat);
}

Async<Result<>> ManagerLink::renew_if_due() {
  const Ptr<View> view = agent_.view();
  const bool trusts_others = trouble_.empty() && view && view->topology.settings.trusted != credentials_.trusted;
  const bool is_old = trouble_.empty() && io::wall_time() > renew_at_;
  if (next_key_ || !(is_old || trusts_others)) co_return {};

  const auto key = pki::generate_key();
  if (!key) co_return pass_on(key);
  next_key_ = *key;
  const protocol::Message renew = protocol::Renew{key->public_key};
  auto asked = co_await channel_->send(renew);
  co_return asked;
}

Async<Result<>> ManagerLink::adopt_certificate(protocol::Certified certified) {
  if (!next_key_) co_return fail(ErrorKind::invalid, "the manager sent a certificate that was not asked for");
  protocol::Credentials renewed{certified.trusted, certified.certificate, next_key_->private_key};
  const auto saved = co_await options_.save_renewed(std::move(renewed));
  if (!saved) co_return pass_on(saved, "saving the renewed certificate");
  log::info("renewed this node's certificate");
  co_return {};
}

Async<> ManagerLink::send_logs(protocol::SendLogs request) {
  auto callee = co_await protocol::dial_manager(options_.manager, credentials_);
  if (!callee) co_return;
  protocol::Channel& channel = callee->channel;
  auto opening = io::within(engine::default_limit, "opening the log", agent_.open_logs(request.task, request.query));
  const auto logs = co_await opening;
  const protocol::Message tunnel =
      protocol::Tunnel{request.tunnel, logs ? std::nullopt : std::optional{protocol::Fault::of(logs.error())}};
  const auto sent = co_await channel.send(tunnel);
  if (sent && logs)
    co_await io::race(copy_body(*logs->connection, channel.stream()), io::until_closed(channel.stream()));
}

Async<> ManagerLink::answer_examination(std::string id) {
  Diagnosis own = co_await agent_.examine();
  const protocol::Message examined = protocol::Examined{std::move(id), std::move(own.findings), std::move(own.paths)};
  if (channel_) co_await channel_->send(examined);
}

Async<> ManagerLink::say_goodbye() {
  is_leaving_ = true;
  return io::race(announce_leaving(), io::sleep_for(goodbye_limit));
}

// The manager closes the session once it has read this.
Async<> ManagerLink::announce_leaving() {
  if (!channel_) co_return;
  const protocol::Message leaving = protocol::Leaving{};
  const auto sent = co_await channel_->send(leaving);
  if (sent && channel_) co_await session_ended_.wait();
}

}  // namespace shoal::agent
