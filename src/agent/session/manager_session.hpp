// Keeps an agent connected to the leader: finds it, receives views, sends the outbox and renews the node's certificate.
// When a session ends, it looks for the leader again.
#pragma once

#include "agent/agent.hpp"
#include "agent/session/audit_queue.hpp"
#include "agent/session/leader_clock.hpp"
#include "protocol/leader_discovery.hpp"
#include "protocol/session_channel.hpp"

namespace shoal::agent {

class ManagerSession {
 public:
  struct Options {
    std::function<std::vector<HostPort>()> managers;  // Never empty.
    std::optional<Ipv4> data_address;
    bool is_pinned = false;
    // Must store the renewed credentials durably, and only then update the object that `credentials` refers to.
    std::function<Async<Result<>>(protocol::Credentials)> save_renewed;
    std::function<protocol::PromotionCheckResult()> promotion_check;
    std::function<void(const View&)> on_view = [](const View& /*view*/) {};
    std::function<void(const protocol::Refused&)> on_removed = [](const protocol::Refused& /*refusal*/) {};
    // As in Hello. It is to outlast the daemon, so the session gives each new value to `save_refused_epoch`.
    std::uint64_t refused_epoch = 0;
    std::function<Async<Result<>>(std::uint64_t)> save_refused_epoch;
    // What the doctor is to report of this node besides the agent's own findings.
    std::function<std::optional<Finding>()> examine_files = [] { return std::optional<Finding>{}; };
    // Takes a connection on which the leader is to use this node's API.
    std::function<void(io::StreamPtr)> serve_api;
  };

  ManagerSession(Agent& agent, const protocol::Credentials& credentials, Options options);

  // The address of the last session, or the one that is being dialled.
  const HostPort& address() const { return address_; }
  // Why there is no session at the moment; empty if there is one.
  const std::string& last_error() const { return last_error_; }
  // Whether the leader has been heard recently. A session can stay open after this turns false.
  bool has_leader_contact() const;
  Async<> until_leader_contact() const;
  // Whether the manager has refused this node, so that dialling again will not help.
  bool is_refused() const { return is_refused_; }
  std::optional<Duration> clock_skew() const { return leader_clock_.skew(); }

  // To be called when `managers` may give another answer.
  void reconcile_soon() { managers_changed_.wake(); }
  // Sends a message in the current session. The message is dropped if there is none, or if it breaks.
  void tell(protocol::Message message);

  AuditQueue& audit_queue() { return audit_queue_; }
  // A connection to the leader's API, as for a task with shoal.api=read. The caller may outlive this object.
  Async<Result<io::StreamPtr>> read_cluster() const;

  // Tells the manager that this node is leaving, so that it moves its tasks at once. Gives up after 2 s.
  Async<> notify_leaving();

 private:
  Async<> run();
  Async<> find_leader(NodeId excluded);
  Async<> keep_reporting_duplicate();
  protocol::Message make_hello(const protocol::Channel& channel) const;
  void note_error(const Error& error);
  Async<Result<>> run_session(protocol::Found leader);
  Async<Result<>> send_outbox();
  Async<Result<>> receive(protocol::Message first);
  Async<Result<>> watch_for_address_change();
  Async<Result<>> watch_for_new_leader();
  Result<> handle(protocol::Message message);
  Result<> take_view(View view);
  Async<> save_refused_epoch(std::uint64_t epoch);
  void answer_heartbeat(const protocol::Heartbeat& heartbeat);
  void note_progress();
  bool is_certificate_outdated() const;
  Async<Result<>> renew_if_due();
  Async<Result<>> adopt_certificate(protocol::CertificateIssued certified);
  Async<> announce_leaving();
  Async<> send(protocol::Message message);
  Async<> send_logs(protocol::SendLogs request);
  Async<> send_image(protocol::SendImage request);
  Async<> measure_cpu(protocol::MeasureCpu request);
  Async<> connect_api(std::string tunnel);
  Async<> answer_doctor(std::string id);

  Agent& agent_;
  const protocol::Credentials& credentials_;
  Options options_;
  std::string instance_ = random_id();
  std::uint64_t refused_epoch_ = options_.refused_epoch;
  HostPort address_;
  std::optional<protocol::Found> found_;  // For the next session.
  std::optional<protocol::SessionChannel> channel_;
  NodeId leader_;
  Duration timeout_{};
  Instant answered_at_;  // When this node last sent a heartbeat.
  LeaderClock leader_clock_;
  UsablePeriod usable_period_;  // Of the certificate.
  NodeRole certified_role_ = NodeRole::worker;
  std::optional<pki::KeyPair> next_key_;
  std::optional<protocol::CertificateIssued> certified_;
  std::string last_error_ = "connecting to the manager";
  Instant failing_since_ = io::now();  // While there is a last error.
  std::string last_warning_;
  bool is_refused_ = false;
  bool is_duplicate_ = false;
  bool has_announced_leaving_ = false;
  io::WakeSignal managers_changed_;
  io::Condition session_changed_;
  AuditQueue audit_queue_{[this] { return protocol::dial_manager(address_, credentials_); }};
  std::shared_ptr<LocalImages::Source> image_source_;
  io::JobGroup side_jobs_;
  io::Job job_;
};

}  // namespace shoal::agent
