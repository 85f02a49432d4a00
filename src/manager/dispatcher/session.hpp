// The manager's side of one node's session.
#pragma once

#include "manager/dispatcher/dispatcher.hpp"
#include "protocol/channel.hpp"
#include "protocol/credentials.hpp"

namespace shoal::manager {

class Session {
 public:
  // The principal has been vetted.
  Session(CommitLoop& commit_loop, Dispatcher& dispatcher, protocol::Channel channel, protocol::Principal principal);

  // Until the connection fails or the seat is closed. The node is not down just because this has ended.
  Async<> run(protocol::Hello hello);

 private:
  void greet(const protocol::Hello& hello);
  Async<> send_news();
  Async<> send_heartbeats();
  Async<> receive();
  void take_network_info(NetworkInfo network_info);
  void take_peer_certificate(const std::string& certificate);
  void handle(const protocol::Message& message);
  void edit_node(const std::function<void(Node&)>& edit);
  Async<> renew_certificate(std::string public_key);
  Duration heartbeat_period() const;

  CommitLoop& commit_loop_;
  Dispatcher& dispatcher_;
  protocol::Channel channel_;
  protocol::Principal principal_;
  std::shared_ptr<AgentConnection> connection_;
  io::Job renewal_;
};

}  // namespace shoal::manager
