// Keeps an agent in session with the manager that leads, seeking it again for as long as it lives.
#pragma once

#include "agent/agent.hpp"
#include "protocol/leader_discovery.hpp"

namespace shoal::agent {

class ManagerSession {
 public:
  struct Options {
    std::function<std::vector<HostPort>()> managers;  // Never empty.
    std::optional<Ipv4> data_address;
    bool is_pinned = false;
    // Must store them durably, and only then make them the ones that `credentials` refers to.
    std::function<Async<Result<>>(protocol::Credentials)> save_renewed;
    std::function<protocol::PromotionCheckResult()> promotion_check;
    std::function<void(const View&)> on_view = [](const View& /*view*/) {};
    std::function<void(const protocol::Refused&)> on_removed = [](const protocol::Refused& /*refusal*/) {};
  };

  ManagerSession(Agent& agent, const protocol::Credentials& credentials, Options options);

  // Of the last session, or where it is looking for one.
  const HostPort& address() const { return address_; }
  // Why there is no session at the moment; empty if there is one.
  const std::string& trouble() const { return trouble_; }
  // Whether the leader has been heard lately. A session outlasts that.
  bool is_in_touch() const;
  Async<> until_in_touch() const;
  // The manager has turned this node away, and dialling again will not help.
  bool is_refused() const { return is_refused_; }

  // To be called when `managers` may give another answer.
  void look_again() { managers_changed_.wake(); }
  // It is lost if the session is.
  void tell(protocol::Message message);

  // Lets the manager move this node's tasks at once. It gives up quickly if the manager does not hear.
  Async<> say_goodbye();

 private:
  Async<> run();
  Async<> seek(NodeId excluded);
  protocol::Message greeting(const protocol::Channel& channel) const;
  void note_trouble(const Error& error);
  Async<Result<>> hold_session(protocol::Found leader);
  Async<Result<>> send_news();
  Async<Result<>> receive(protocol::Message first);
  Async<Result<>> watch_for_move();
  Async<Result<>> watch_for_successor();
  Async<Result<>> handle(protocol::Message message);
  Result<> take_view(View view);
  Async<Result<>> answer_heartbeat(protocol::Heartbeat heartbeat);
  bool is_certificate_outdated() const;
  Async<Result<>> renew_if_due();
  Async<Result<>> adopt_certificate(protocol::CertificateIssued certified);
  Async<> announce_leaving();
  Async<> send(protocol::Message message);
  Async<> send_logs(protocol::SendLogs request);
  Async<> answer_examination(std::string id);

  Agent& agent_;
  const protocol::Credentials& credentials_;
  Options options_;
  HostPort address_;
  std::optional<protocol::Found> found_;  // For the next session.
  std::optional<protocol::Channel> channel_;
  NodeId leader_;
  Duration timeout_{};
  Instant heard_at_;
  Timestamp renew_at_;
  NodeRole certified_role_ = NodeRole::worker;
  std::optional<pki::KeyPair> next_key_;
  std::optional<protocol::CertificateIssued> certified_;
  std::string trouble_ = "connecting to the manager";
  bool is_refused_ = false;
  bool has_said_goodbye_ = false;
  io::WakeSignal managers_changed_;
  io::Condition session_changed_;
  io::JobGroup detached_calls_;
  io::Job job_;
};

}  // namespace shoal::agent
