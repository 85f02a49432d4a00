#include "model/validate/network_options.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// The name of the option that the user must have meant, or else the name as it is.
std::string intended_option(const std::string& name) {
  const std::string clean = to_lower(trim(name));
  const bool is_dockers = clean.starts_with("com.docker.");
  if (is_one_of(trim(cut(clean, '=').before), {"encrypted", "encrypt", "encryption"}) ||
      (is_dockers && clean.ends_with(".encrypted")))
    return std::string{encrypted_option};
  if (clean == "mtu" || (is_dockers && clean.ends_with(".mtu"))) return std::string{mtu_option};
  return is_dockers || is_one_of(clean, {"parent", "macvlan_mode", "ipvlan_mode", "ipvlan_flag"}) ? clean : name;
}

// Every value except exactly "false" turns encryption on, so values such as "no" or "0" must be refused.
Result<> check_encrypted_option(const std::string& value, const std::string& driver) {
  if (value == "false") return {};
  if (!is_one_of(to_lower(trim(value)), {"", "true", "yes", "on", "1"})) {
    return fail(ErrorKind::invalid, "the network option encrypted has the value \"{}\"; write true or false", value);
  }
  if (driver == overlay_driver) return {};
  return fail(ErrorKind::invalid, "a {} network cannot be encrypted; use the overlay driver, or leave the option out",
              driver);
}

Result<> check_mtu_option(const std::string& value) {
  const auto mtu = parse_integer<std::uint16_t>(value);
  if (mtu && (*mtu == 0 || *mtu >= min_network_mtu)) return {};
  return fail(ErrorKind::invalid,
              "the network option {} has the value \"{}\"; write a number from {} to 65535, without spaces", mtu_option,
              value, min_network_mtu);
}

}  // namespace

Result<> check_options(const NetworkSpec& spec) {
  if (!is_one_of(spec.driver, {overlay_driver, "bridge", "macvlan", "ipvlan"})) return {};
  for (const auto& [name, value] : spec.options) {
    if (const std::string intended = intended_option(name); intended != name)
      return fail(ErrorKind::invalid, "the network option \"{}\" has no effect; write \"{}\"", name, intended);
    Result<> checked;
    if (name == encrypted_option) checked = check_encrypted_option(value, spec.driver);
    if (name == mtu_option) checked = check_mtu_option(value);
    if (!checked) return checked;
  }
  return {};
}

}  // namespace shoal
