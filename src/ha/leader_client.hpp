// Takes a client's commands and calls to the leader, whether that is this manager or another.
#pragma once

#include "ha/manager_state.hpp"

namespace shoal::ha {

// Fails if the command needs a feature that the leader's release lacks. Such a leader would skip what it does not know.
[[nodiscard]] Result<> check_leader_supports(const Node& leader, const Command& command);

class LeaderClient {
 public:
  explicit LeaderClient(ManagerState& state) : state_(state) {}

  // Retries through an election. On success, this manager's snapshot normally shows the change.
  Async<Result<CommandResult>> submit(Submission submission);
  Async<Result<Diagnosis>> diagnose();
  // Has the leader open a stream from a node; see Manager::answer.
  Async<Result<io::StreamPtr>> open_stream(protocol::Message request);

 private:
  const Node* find_leader() const;
  NodeId leader() const;
  bool is_being_demoted() const;
  Result<> check_features(const Command& command) const;
  Async<Result<>> recheck_features(Command command);
  Async<Result<std::optional<CommandResult>>> submit_to_leader(Submission submission);
  Async<Result<protocol::Reply>> call(protocol::Message request);
  Async<Result<std::optional<protocol::Reply>>> ask_leader(protocol::Message request);
  template <class T>
  Async<Result<T>> until_replaced(NodeId asked, Duration grace);
  Async<Error> explain_lack_of_leader(Error failure);

  ManagerState& state_;
};

}  // namespace shoal::ha
