#include "model/labels/host_options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/json.hpp"
#include "model/labels/label_text.hpp"
#include "model/validate/name.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_devices = 64;
constexpr std::size_t max_device_text_size = 1024;
constexpr std::string_view no_new_privileges = "no-new-privileges";

bool is_device_permissions(std::string_view text) {
  return !text.empty() && text.size() <= 3 && text.find_first_not_of("rwm") == std::string_view::npos;
}

Result<Device> parse_device(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  std::string permissions = to_lower(parts.back());
  if (parts.size() > 1 && is_device_permissions(permissions)) {
    parts.pop_back();
  } else {
    permissions = "rwm";
  }
  if (!parts.front().starts_with("/dev/") || text.contains("..") || text.size() > max_device_text_size)
    return fail(ErrorKind::invalid, "\"{}\" is not a path under /dev", parts.front());
  if (parts.size() > 2 || !parts.back().starts_with('/'))
    return fail(ErrorKind::invalid, "\"{}\" is not PATH[:PATH][:PERMISSIONS]", text);
  return Device{std::string{parts.front()}, std::string{parts.back()}, std::move(permissions)};
}

Result<> set_gpu_option(GpuRequest& request, std::string_view option, std::string_view value) {
  constexpr std::array capabilities{"compat32", "compute", "display", "graphics", "utility", "video"};
  const std::string word = to_lower(value);
  const auto number = parse_integer<std::uint8_t>(word);
  if (option == "count" && (word == "all" || number.value_or(0) > 0)) {
    request.count = number;
  } else if (option == "device" && (number || (is_gpu({"", std::string{value}}) && consists_of(value, "-/")))) {
    request.devices.emplace_back(value);
  } else if (option == "capabilities" && std::ranges::count(capabilities, word) > 0) {
    request.capabilities.push_back(word);
  } else if (!(option == "capabilities" && word == "gpu") && !(option == "driver" && word == "nvidia")) {
    return fail(ErrorKind::invalid, "{}={} is not supported", option, value);
  }
  return {};
}

// The engine also takes the older form "NAME:VALUE".
Cut cut_security_option(std::string_view text) {
  const std::size_t separator = text.find_first_of("=:");
  if (separator == std::string_view::npos) return {trim(text), std::nullopt};
  return {trim(text.substr(0, separator)), trim(text.substr(separator + 1))};
}

bool starts_security_option(std::string_view text) {
  constexpr std::array options{"apparmor", "label", "no-new-privileges", "seccomp", "systempaths", "writable-cgroups"};
  return std::ranges::count(options, to_lower(cut_security_option(text).before)) > 0;
}

Result<std::string> parse_security_option(std::string_view text) {
  const auto [given_name, given_value] = cut_security_option(text);
  const std::string name = to_lower(given_name);
  const bool is_flag = name == no_new_privileges || name == "writable-cgroups";
  const std::string_view value = given_value.value_or(is_flag ? "true" : "");
  const std::string word = to_lower(value);
  if (is_flag ? word == "true" || word == "false"
              : word == "unconfined" && name != "label" && starts_security_option(text))
    return fmt::format("{}={}", name, word);
  const bool is_profile = name == "seccomp" && (value == "builtin" || (value.starts_with('{') && Json::parse(value)));
  if (is_profile || ((name == "apparmor" || name == "label") && !value.empty()))
    return fmt::format("{}={}", name, value);
  if (name == "seccomp")
    return fail(ErrorKind::invalid,
                "seccomp takes unconfined, builtin or a profile's valid JSON, and not a file's name");
  return fail(ErrorKind::invalid, "\"{}\" is not a security option", trim(text));
}

}  // namespace

Result<std::vector<Device>> parse_devices(std::string_view text) {
  const auto items = list_items(text);
  if (items.empty() || items.size() > max_devices)
    return fail(ErrorKind::invalid, "it takes from 1 to {} devices", max_devices);
  std::vector<Device> devices;
  for (const std::string_view item : items) {
    auto device = parse_device(item);
    if (!device) return propagate(device);
    devices.push_back(std::move(*device));
  }
  return devices;
}

// `docker run` needs quotes around a list of values. Here an item without a name belongs to the option before it.
Result<GpuRequest> parse_gpu_request(std::string_view text) {
  std::string unquoted{text};
  std::erase(unquoted, '"');
  const auto items = list_items(unquoted);
  if (items.empty() || items.size() > max_devices) return fail(ErrorKind::invalid, "it names no GPU, or too many");
  GpuRequest request;
  std::string option = "count";
  for (const std::string_view item : items) {
    const auto [name, value] = cut(item, '=');
    if (value) option = to_lower(name);
    if (const auto set = set_gpu_option(request, option, value.value_or(item)); !set) return propagate(set);
    if (option == "count") option = "";
  }
  if (request.count && !request.devices.empty()) return fail(ErrorKind::invalid, "it has both a count and devices");
  return request;
}

// A value may have commas too, as a seccomp profile does. So only a comma before an option's name ends an option.
Result<std::vector<std::string>> parse_security_options(std::string_view text) {
  std::vector<std::string> options;
  for (const std::string_view piece : split(text, ',')) {
    if (options.empty() || starts_security_option(piece)) {
      options.emplace_back(piece);
    } else {
      options.back().append(",").append(piece);
    }
  }
  for (std::string& option : options) {
    auto parsed = parse_security_option(option);
    if (!parsed) return propagate(parsed);
    option = std::move(*parsed);
  }
  return options;
}

Result<std::int64_t> parse_byte_size(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  double number = 0;
  const auto [rest, error] = std::from_chars(lower.data(), lower.data() + lower.size(), number);
  std::string_view unit = trim(rest);
  const std::size_t position = unit.empty() ? std::string_view::npos : std::string_view{"kmgt"}.find(unit.front());
  if (position != std::string_view::npos) {
    number = std::ldexp(number, 10 * (static_cast<int>(position) + 1));
    unit.remove_prefix(unit.ends_with("ib") ? 2 : 1);
  }
  constexpr double max_size = 0x1p60;
  if (error == std::errc{} && (unit.empty() || unit == "b") && number >= 1 && number <= max_size)
    return static_cast<std::int64_t>(number);
  return fail(ErrorKind::invalid, "\"{}\" is not a size", text);
}

HostOptions host_options_of(const Labels& service_labels) {
  HostOptions options{.is_privileged = label_value(service_labels, privileged_label) == "true"};
  const auto read = [&](std::string_view key, auto parse, auto& option) {
    const std::string_view text = label_text(service_labels, key);
    if (text.empty()) return;
    if (auto parsed = parse(text)) option = std::move(*parsed);
  };
  read(devices_label, parse_devices, options.devices);
  read(gpus_label, parse_gpu_request, options.gpus);
  read(shm_size_label, parse_byte_size, options.shm_size);
  read(security_options_label, parse_security_options, options.security_options);
  return options;
}

// Any device counts, because a path does not show whether it is a disk.
std::string_view root_equivalent_label(const Labels& service_labels) {
  const HostOptions options = host_options_of(service_labels);
  if (options.is_privileged) return privileged_label;
  if (!options.devices.empty()) return devices_label;
  const auto is_harmless = [](const std::string& option) { return option.starts_with(no_new_privileges); };
  return std::ranges::all_of(options.security_options, is_harmless) ? "" : security_options_label;
}

}  // namespace shoal
