// The leader's components: the commit loop, which owns the state and runs the planners, and the dispatcher, which
// serves the agents. A Manager exists only while its node leads.
#pragma once

#include "manager/dispatcher/dispatcher.hpp"
#include "protocol/transport.hpp"

namespace shoal::manager {

// A client's call that is still waiting when the Manager is destroyed fails, so callers may outlive it.
class Manager {
 public:
  struct Hooks {
    Prober prober;
    std::function<void(const Diff&)> on_change;  // Called after every commit.
    std::function<Async<Result<>>()> replicate;  // Moves the store to etcd, for a second manager.
    std::function<void(Duration)> on_commit = [](Duration /*took*/) {};
  };

  Manager(NodeId self, store::Store store, Hooks hooks);

  const Snapshot& snapshot() const { return commit_loop_.durable(); }
  Async<Result<CommandResult>> submit(Submission submission) { return commit_loop_.submit(std::move(submission)); }

  // Answers a call that needs the nodes' help: SendLogs and ConnectNode with a Tunnel and its stream, and Examine with
  // Diagnosed. Every manager takes such calls here, whether it leads or not. The request must be one that `can_answer`
  // accepts.
  Async<protocol::Reply> answer(protocol::Message request);
  static bool can_answer(const protocol::Message& request);

  // Serves a node's connection, whose first message has been read.
  void attend(protocol::Caller caller, protocol::Message first);

  // The rest is for the Manager's owner. These calls must not outlive the Manager.
  CommitLoop& commit_loop() { return commit_loop_; }
  const CommitLoop& commit_loop() const { return commit_loop_; }
  // The address that the node would advertise as a manager, or why it cannot be one.
  Async<Result<HostPort>> check_promotion(NodeId node);
  // Finishes once the node is connected, and has applied a view of everything that is stored now.
  Async<> until_view_applied(NodeId node);

 private:
  Async<> serve(protocol::Caller caller, protocol::Message first);
  Async<> serve_session(protocol::Caller caller, protocol::Hello hello);
  Async<Result<protocol::CertificateIssued>> admit_joiner(protocol::Join request, std::string origin);
  Async<Result<io::StreamPtr>> open_logs(protocol::SendLogs request);
  Async<> record_audit(protocol::Caller caller, protocol::RecordAudit request);
  // Has every connected node examine itself, and adds what the cluster's state shows. It is in doctor.cpp.
  Async<Diagnosis> diagnose();

  Hooks hooks_;
  CommitLoop commit_loop_;
  Dispatcher dispatcher_;
  io::JobGroup connections_;
  io::Job autoscaling_;
};

}  // namespace shoal::manager
