// Keeps an agent in session with its manager, dialling again for as long as it lives.
#pragma once

#include "agent/agent.hpp"
#include "protocol/transport.hpp"

namespace shoal::agent {

class ManagerLink {
 public:
  struct Options {
    HostPort manager;
    std::optional<Ipv4> data_address;
    bool is_pinned = false;
    // Must store them durably, and only then make them the ones that `credentials` refers to.
    std::function<Async<Result<>>(protocol::Credentials)> save_renewed;
  };

  ManagerLink(Agent& agent, const protocol::Credentials& credentials, Options options);

  // Empty until one has answered.
  const NodeId& manager_id() const { return manager_id_; }
  // Why there is no session at the moment; empty if there is one.
  const std::string& trouble() const { return trouble_; }
  // The manager has turned this node away, and dialling again will not help.
  bool is_refused() const { return is_refused_; }

  // Lets the manager move this node's tasks at once. It gives up quickly if the manager does not hear.
  Async<> say_goodbye();

 private:
  Async<> run();
  Async<Result<>> hold_session();
  Async<Result<>> send_news();
  Async<Result<>> receive();
  Async<Result<>> watch_for_move();
  Async<Result<>> handle(protocol::Message message);
  Async<Result<>> answer_heartbeat(protocol::Heartbeat heartbeat);
  Async<Result<>> renew_if_due();
  Async<Result<>> adopt_certificate(protocol::Certified certified);
  Async<> announce_leaving();
  Async<> send_logs(protocol::SendLogs request);
  Async<> answer_examination(std::string id);

  Agent& agent_;
  const protocol::Credentials& credentials_;
  Options options_;
  std::optional<protocol::Channel> channel_;
  NodeId manager_id_;
  Duration patience_{};
  Instant heard_at_;
  Timestamp renew_at_;
  std::optional<pki::KeyPair> next_key_;
  std::optional<protocol::Certified> certified_;
  std::string trouble_ = "connecting to the manager";
  bool is_refused_ = false;
  bool is_leaving_ = false;
  io::Condition session_ended_;
  io::Jobs errands_;
  io::Job job_;
};

}  // namespace shoal::agent
