// Finds the services that have certain labels, and what those ask for, without a search of all services.
#pragma once

#include "model/state/batch.hpp"
#include "model/state/multi_index.hpp"

namespace shoal {

// Deleted services are listed for as long as they are stored.
class LabelIndex {
 public:
  void enter(const Change<Service>& change);

  const std::set<ServiceId>& in_stack(const std::string& stack) const { return by_stack_.at(stack); }
  // For shoal.after, shoal.autoscale and shoal.image.
  const std::set<ServiceId>& with_label(std::string_view key) const { return by_label_.at(key); }
  // The paths that any shoal.devices names.
  std::set<std::string> devices() const;

 private:
  void set(const Service& service, bool is_present);

  MultiIndex<std::string, ServiceId> by_stack_;
  MultiIndex<std::string_view, ServiceId> by_label_;
  MultiIndex<std::string, ServiceId> by_device_;
};

}  // namespace shoal
