#include "model/home.hpp"

#include "base/codec.hpp"

namespace shoal {

HomeId home_id(std::string_view service, std::uint64_t slot) { return {fmt::format("{}.{}", service, slot)}; }

std::string_view service_name_of(const Home& home) {
  const std::string_view id = home.id.text.view();
  return id.substr(0, id.rfind('.'));
}

Fields<Home> Home::fields() {
  return {
      field<&Home::id>("ID"),
      field<&Home::node>("NodeID"),
      field<&Home::volumes>("Volumes"),
      field<&Home::since>("Since"),
      field<&Home::born>("Born"),
      field<&Home::hostname>("Hostname"),
      field<&Home::volume_names>("VolumeNames"),
      field<&Home::bind_sources>("BindSources"),
      field<&Home::former_hosts>("FormerHosts"),
      field<&Home::is_released>("Released"),
  };
}

}  // namespace shoal
