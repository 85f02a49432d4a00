// Changes to the cluster's state: those to be made (a batch), and those that were (a diff).
#pragma once

#include <tuple>

#include "model/objects/address_forward.hpp"
#include "model/objects/audit_entry.hpp"
#include "model/objects/blob.hpp"
#include "model/objects/cluster.hpp"
#include "model/objects/grant.hpp"
#include "model/objects/lease.hpp"
#include "model/objects/node.hpp"
#include "model/objects/service.hpp"
#include "model/objects/stack_revision.hpp"
#include "model/objects/task.hpp"
#include "model/objects/volume_affinity.hpp"
#include "model/objects/volume_move.hpp"

namespace shoal {

// A tuple with one `Holder<T>` for each kind of object T. This is the only list of the kinds.
template <template <class> class Holder>
using PerKind =
    std::tuple<Holder<Cluster>, Holder<Node>, Holder<Network>, Holder<Blob>, Holder<Service>, Holder<TaskTemplate>,
               Holder<Task>, Holder<Lease>, Holder<AddressForward>, Holder<VolumeAffinity>, Holder<VolumeMove>,
               Holder<Grant>, Holder<AuditEntry>, Holder<StackRevision>>;

// Calls `visit.template operator()<T>()` for each kind T.
template <class Visit>
void for_each_kind(Visit visit) {
  std::apply([&]<class... T>(std::type_identity<T>...) { (visit.template operator()<T>(), ...); },
             PerKind<std::type_identity>{});
}

// Writes that are made together or not at all. A later write of an object replaces an earlier one.
class Batch {
 public:
  template <class T>
  void put(T object) {
    const Id<T> id = object.id;
    std::get<Table<T>>(writes_).insert_or_assign(id, share(std::move(object)));
  }
  // Puts an object that is shared already, without copying it.
  template <class T>
  void put_shared(const Ptr<T>& object) {
    std::get<Table<T>>(writes_).insert_or_assign(object->id, object);
  }
  template <class T>
  void erase(const Id<T>& id) {
    std::get<Table<T>>(writes_).insert_or_assign(id, nullptr);
  }
  void merge(const Batch& later);

  // A null entry is a removal.
  template <class T>
  const Table<T>& writes() const {
    return std::get<Table<T>>(writes_);
  }
  bool empty() const { return size() == 0; }
  // The number of objects that it writes or removes.
  std::size_t size() const;

 private:
  PerKind<Table> writes_;
};

// `before` is null for a new object and `after` for a removed one; never both.
template <class T>
struct Change {
  Ptr<T> before;
  Ptr<T> after;

  const T& latest() const { return after ? *after : *before; }
};

template <class T>
using Changes = std::vector<Change<T>>;

class Diff {
 public:
  template <class T>
  const Changes<T>& of() const {
    return std::get<Changes<T>>(changes_);
  }
  template <class T>
  void add(Change<T> change) {
    std::get<Changes<T>>(changes_).push_back(std::move(change));
  }

 private:
  PerKind<Changes> changes_;
};

}  // namespace shoal
