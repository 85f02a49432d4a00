// The manager's side of one node's session.
#pragma once

#include "manager/dispatcher/dispatcher.hpp"
#include "protocol/credentials.hpp"
#include "protocol/session_channel.hpp"

namespace shoal::manager {

class Session {
 public:
  // The principal must have passed a HelloCheck.
  Session(CommitLoop& commit_loop, Dispatcher& dispatcher, protocol::Channel channel, protocol::Principal principal);

  // Runs until the connection fails or the dispatcher closes it. That alone does not make the node down.
  Async<> run(protocol::Hello hello);

 private:
  void record_hello(const protocol::Hello& hello);
  Async<> send_updates();
  Async<> send_views();
  Async<> send_outbox();
  Async<> send_heartbeats();
  Async<> receive();
  void note_life();
  void take_network_info(NetworkInfo network_info);
  void take_peer_certificate(const std::string& certificate);
  void handle(const protocol::Message& message);
  void edit_node(const std::function<void(Node&)>& edit);
  Async<> renew_certificate(std::string public_key);
  Duration heartbeat_period() const;

  CommitLoop& commit_loop_;
  Dispatcher& dispatcher_;
  protocol::SessionChannel channel_;
  protocol::Principal principal_;
  std::shared_ptr<AgentConnection> connection_;
  io::Job renewal_;
};

}  // namespace shoal::manager
