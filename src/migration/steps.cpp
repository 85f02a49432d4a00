#include "migration/steps.hpp"

#include "base/codec.hpp"

namespace shoal::migration {

Fields<Admission> Admission::fields() {
  return {field<&Admission::credentials>("Credentials"),  field<&Admission::manager>("ManagerAddress"),
          field<&Admission::listen>("ListenAddress"),     field<&Admission::advertise>("AdvertiseAddress"),
          field<&Admission::data_address>("DataAddress"), field<&Admission::is_pinned>("Pinned")};
}

Fields<Order> Order::fields() {
  return {field<&Order::admission>("Admission"), field<&Order::topology>("Topology"), field<&Order::kept>("Containers"),
          field<&Order::way_back>("WayBack"), field<&Order::unlock_key>("UnlockKey")};
}

Fields<Reply> Reply::fields() { return {field<&Reply::warnings>("Warnings"), field<&Reply::survey>("Survey")}; }

}  // namespace shoal::migration
