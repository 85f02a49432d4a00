#include "simulation/cluster.hpp"

#include "simulation/trace.hpp"

namespace shoal::simulation {
namespace {

// As `difference`, but the batch shares its objects with `to`, so that the next call need not compare their fields.
Batch shared_difference(const Snapshot& from, const Snapshot& to) {
  Batch batch;
  for_each_kind([&]<class T>() {
    auto known = from.all<T>().begin();
    const auto end = from.all<T>().end();
    for (const auto& [id, object] : to.all<T>()) {
      while (known != end && known->second != object && known->first < id) batch.erase((known++)->first);
      const bool is_known = known != end && (known->second == object || known->first == id);
      if (!is_known || (known->second != object && *known->second != *object)) batch.put_shared(object);
      if (is_known) ++known;
    }
    for (; known != end; ++known) batch.erase(known->first);
  });
  return batch;
}

}  // namespace

Cluster::Cluster(std::size_t size, std::string scratch_dir, ClusterObserver& checker)
    : scratch(std::move(scratch_dir)), observer(checker) {
  for (std::size_t number = 1; number <= size; ++number) machines.emplace_back(*this, number);
}

// Daemons refer to all machines' kernels, so none may outlast any machine.
Cluster::~Cluster() {
  for (Machine& machine : machines) machine.cut_power();
}

const Node* Cluster::node_of(const Machine& machine) const { return state.find(machine.kernel.node()); }

Machine* Cluster::leader() {
  for (Machine& machine : machines) {
    if (const Node* node = node_of(machine); node != nullptr && node->leads) return &machine;
  }
  return nullptr;
}

std::vector<Machine*> Cluster::running_managers() {
  std::vector<Machine*> managers;
  for (Machine& machine : machines) {
    const Snapshot* own = machine.state();
    if (own != nullptr && own->cluster().epoch == epoch) managers.push_back(&machine);
  }
  return managers;
}

Async<Result<CommandResult>> Cluster::submit(Command command) {
  const std::vector<Machine*> managers = running_managers();
  if (managers.empty()) co_return fail(ErrorKind::conflict, "no manager is running");
  auto receipt = co_await any_of(managers)->submit(std::move(command));
  co_return receipt;
}

bool Cluster::is_in_epoch(const Machine& machine) const {
  return machine.kernel.topology && machine.kernel.topology->view_version.epoch == epoch;
}

void Cluster::note_state(const Machine& manager, const Snapshot& shown) {
  const std::pair version{shown.cluster().epoch, shown.revision()};
  if (is_store_rolled_back && version.first == epoch) return;
  is_store_rolled_back = false;
  // A replica may be behind, but SQLite never is.
  if (version < std::pair{epoch, state.revision()}) {
    check(version.first < epoch || has_had_etcd, "the store went back from revision {} to {}", state.revision(),
          shown.revision());
    return;
  }
  if (version == std::pair{epoch, state.revision()} && !state.all<Node>().empty()) {
    check(has_mixed_releases || shared_difference(state, shown).empty(),
          "{} has another state than before at revision {}", manager.host.name, shown.revision());
    return;
  }
  if (std::exchange(epoch, version.first) != version.first) observer.on_recovery();
  const Diff diff = state.apply(shared_difference(state, shown), shown.revision());
  if (is_replaying()) trace_commit(state, diff);
  for (const auto& [id, node] : state.all<Node>()) has_had_etcd |= !node->peer_certificate.empty();
  observer.on_commit(state);
}

}  // namespace shoal::simulation
