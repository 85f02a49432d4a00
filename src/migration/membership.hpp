// How an import makes this node a member of a Shoal cluster, and takes it out again. app/node implements it.
#pragma once

#include "io/async/async.hpp"
#include "migration/steps.hpp"
#include "model/membership.hpp"

namespace shoal::migration {

class Membership {
 public:
  virtual ~Membership() = default;

  virtual LocalStatus status() const = 0;
  // Null on any node but a running manager. The pointer is valid until the caller next suspends.
  virtual const Snapshot* snapshot() const = 0;

  // Saves an identity that takes effect only with `join`. Given the cluster's state, it is that of the first manager.
  virtual Async<Result<>> stage(Admission admission, Ptr<Snapshot> state) = 0;
  virtual Async<Result<>> join() = 0;
  // Erases the identity and the store, staged or not, and tells no manager. Returns once the node is clear of all that
  // Shoal has made on it.
  virtual Async<Result<>> leave() = 0;
};

}  // namespace shoal::migration
