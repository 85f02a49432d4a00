// Carries Raft's messages between the simulated etcd's members. As in the real one, they go through the local sockets
// that the daemons tunnel, so a member hears only those whom its daemon can reach and trusts.
#pragma once

#include <deque>

#include "io/async/job.hpp"
#include "simulation/etcd/log.hpp"
#include "simulation/network.hpp"

namespace shoal::simulation::etcd {

struct Message {
  enum class Kind {
    pre_vote,
    pre_vote_granted,
    vote,
    vote_granted,
    append,
    appended,
    outdated,  // The answer to a message from an earlier term.
    propose,
    campaign_now,
    removed,
    ask_members,  // From a member that joins, and has yet to learn its ID.
    members,
  };

  Kind kind{};
  Member from;
  Member to;
  std::uint64_t term = 0;
  const LogEntry* last = nullptr;
  const LogEntry* committed = nullptr;
  bool is_transfer = false;  // The vote is asked for on the leader's behalf.
  Ptr<Proposal> proposal;
};

class Transport {
 public:
  Transport(std::string socket_dir, const std::string& name);

  // The message may be lost. It takes up `size` bytes on the link.
  void send(Message message, std::size_t size = 0);
  Async<Message> receive();

 private:
  struct Peer {
    std::string unsent;
    io::WakeSignal has_unsent;
    io::Job sending;
  };

  Async<> keep_sending(Peer& peer, std::string socket);
  Async<> keep_reading(io::StreamPtr stream);

  std::string socket_dir_;
  std::deque<Message> inbox_;
  io::Condition has_message_;
  std::map<std::string, Peer> peers_;  // By name.
  io::ListenerPtr listener_;
  io::Job serving_;
};

}  // namespace shoal::simulation::etcd
