// A node's work as a manager: it holds the store, leads when it is its turn, and otherwise passes calls to the leader.
//
// A lone manager on SQLite always leads. On etcd, the leader is the manager whose etcd leads. Safety does not rest on
// that: each term begins with a claim on the store, which voids all earlier ones.
#pragma once

#include "ha/etcd_supervisor.hpp"
#include "ha/leadership.hpp"
#include "ha/state_dir.hpp"
#include "manager/control_server.hpp"

namespace shoal::ha {

// What a manager keeps beside its node's identity.
struct ManagerConfig {
  HostPort listen;
  Bytes store_key;             // Empty until a new manager has been invited.
  bool is_replicated = false;  // The store is in etcd.
  std::string peer_certificate;
  std::string peer_key;
  std::vector<Bytes> spare_store_keys;  // Former and proposed keys, newest first; see keyring.hpp.

  Keyring keyring() const;
  void add_store_key(const Bytes& key);
  void use_store_key(const Bytes& key);
  // Gives them a peer certificate, and makes them those of one of several managers.
  [[nodiscard]] Result<ManagerConfig> replicated(const NodeId& self) const;
  static Fields<ManagerConfig> fields();
};

// Where a manager takes its nodes' connections.
[[nodiscard]] Result<io::ListenerPtr> listen_for_nodes(const HostPort& address);

// What stands in the way of becoming a further manager that listens there.
[[nodiscard]] Result<> check_can_manage(const HostPort& listen);

class ManagerNode {
 public:
  struct Dependencies {
    NodeId self;
    StateDir& state_dir;
    manager::Prober prober;
    std::function<void(const Diff&)> on_change;  // Hears of every change to `snapshot`.
    // Durably, and sealed with the unlock key if there is one.
    std::function<Async<Result<>>(ManagerConfig, std::string unlock_key)> save;
    // Adds a key to the saved papers, durably, and changes nothing else.
    std::function<Async<Result<>>(Bytes)> save_store_key;
  };

  static Async<Result<std::unique_ptr<ManagerNode>>> open(Dependencies dependencies, ManagerConfig config);
  ManagerNode(Dependencies dependencies, ManagerConfig config);

  void set_contacts(ManagerInfos contacts);

  // What is stored, as far as this manager knows. It lasts until the caller next waits.
  [[nodiscard]] Result<const Snapshot*> snapshot() const;
  // Fails if a call would fail at once.
  [[nodiscard]] Result<> check_quorum() const;

  // The key that `snapshot` was read with.
  const Bytes& store_key() const { return keyring_.in_use(); }

  // The callers of these may outlive this object, as long as they await the call straight away.

  // Finishes once `snapshot` shows every write that any manager has acknowledged.
  Async<Result<>> catch_up() { return detached_calls_.run(read_through_quorum()); }
  Async<Result<CommandResult>> submit(Command command) { return detached_calls_.run(route(std::move(command))); }
  Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query) {
    return detached_calls_.run(fetch_logs(std::move(task), std::move(query)));
  }
  Async<Result<Diagnosis>> diagnose() { return detached_calls_.run(fetch_diagnosis()); }

  Async<> until_idle() { return detached_calls_.until_idle(); }

 private:
  // office.cpp: the store, and the lead.
  Async<Result<>> take_up();
  Result<> open_peers(const ManagerConfig& config);
  void start_supervisor(store::EtcdStart how, std::vector<std::string> other_members = {});
  void begin_term(store::Store store);
  std::unique_ptr<store::Backend> backend_under(store::EtcdRevision claim);
  Async<Result<>> replicate();
  Async<Result<std::unique_ptr<store::Backend>>> fill_etcd(ManagerConfig next, std::vector<store::Entry> entries);
  Async<Result<>> accept_invitation(protocol::JoinEtcd invite);
  Async<> follow_elections();
  bool is_deposed() const;
  Async<Result<>> take_lead();
  Async<> pass_lead_on();

  // office_keys.cpp: replacing the store's key.
  Async<Result<Bytes>> make_store_key();
  Async<Result<>> save_store_keys(std::vector<Bytes> keys);
  Async<Result<>> share_store_key(Bytes key);
  Async<bool> fetch_store_keys();

  // office_calls.cpp: calls on their way to the leader, and from other managers.
  struct Reply {
    protocol::Channel channel;
    protocol::Message message;
  };
  NodeId leader() const;
  bool is_being_demoted() const;
  Async<Result<>> read_through_quorum();
  Async<Result<CommandResult>> route(Command command);
  Async<Result<std::optional<CommandResult>>> submit_to_leader(Command command);
  Async<Result<io::StreamPtr>> fetch_logs(TaskId task, std::string query);
  Async<Result<Diagnosis>> fetch_diagnosis();
  Async<Error> explain_lack_of_leader(Error failure);
  Async<Result<std::optional<Reply>>> ask_leader(protocol::Message question);
  template <class T>
  Async<Result<T>> until_replaced(NodeId asked, Duration grace);
  Async<> attend_peer(protocol::Channel channel, protocol::Message call);
  Async<protocol::Message> answer_peer(protocol::Message call);
  Async<protocol::Health> check_health();
  Async<> pass_logs_on(protocol::Channel& channel, protocol::SendLogs request);

  Dependencies dependencies_;
  ManagerConfig config_;
  Keyring keyring_;
  store::EtcdPlace place_;
  store::Etcd etcd_;
  ManagerInfos contacts_;
  bool has_lost_claim_ = false;
  io::WakeSignal election_news_;
  io::Semaphore changing_store_{1};
  std::optional<EtcdSupervisor> supervisor_;
  std::optional<PeerTransport> peers_;
  std::optional<Leadership> leadership_;
  std::optional<manager::ControlServer> control_server_;
  io::DetachedCalls detached_calls_;
  io::Job electing_;
};

}  // namespace shoal::ha
