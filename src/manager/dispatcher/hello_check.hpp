// Decides whether a node's Hello may open a session: the node is a member, the store has all that the node has seen,
// and no other machine is connected as that node.
#pragma once

#include "manager/dispatcher/dispatcher.hpp"
#include "protocol/transport.hpp"

namespace shoal::manager {

class HelloCheck {
 public:
  // The caller must have a principal.
  HelloCheck(CommitLoop& commit_loop, Dispatcher& dispatcher, const protocol::Caller& caller);

  // Gives the refusal, which it has logged, or nothing if the session may open. It may take a few seconds if the node's
  // earlier session is still open.
  Async<std::optional<protocol::Refused>> run(protocol::Hello hello);
  protocol::Refused refuse_as_duplicate();

 private:
  std::optional<protocol::Refused> check_history(const protocol::Hello& hello);
  std::optional<protocol::Refused> check_membership() const;
  Async<bool> is_connected_elsewhere(std::string instance);
  protocol::Refused note(RefusalCause cause, protocol::Refused refusal);

  CommitLoop& commit_loop_;
  Dispatcher& dispatcher_;
  protocol::Principal principal_;
  std::string address_;
  bool is_own_agent_;  // The caller is the leader's own daemon, and not a clone of it.
};

}  // namespace shoal::manager
