// The labels that stand for the flags of `docker run` which Swarm lacks: devices, GPUs, privileges and the size of
// /dev/shm.
#pragma once

#include "base/error.hpp"
#include "model/objects/resources.hpp"

namespace shoal {

inline constexpr std::string_view devices_label = "shoal.devices";
inline constexpr std::string_view gpus_label = "shoal.gpus";
inline constexpr std::string_view privileged_label = "shoal.privileged";
inline constexpr std::string_view security_options_label = "shoal.security-opt";
inline constexpr std::string_view shm_size_label = "shoal.shm-size";

struct Device {
  std::string host_path;
  std::string container_path;
  std::string permissions;

  bool operator==(const Device&) const = default;
};

struct GpuRequest {
  std::optional<std::size_t> count;       // Without this and `devices`, it asks for all GPUs of the node.
  std::vector<std::string> devices;       // UUIDs, or positions among the node's GPUs.
  std::vector<std::string> capabilities;  // Besides "gpu".

  bool operator==(const GpuRequest&) const = default;
};

struct HostOptions {
  std::vector<Device> devices;
  std::optional<GpuRequest> gpus;
  bool is_privileged = false;
  std::int64_t shm_size = 0;
  std::vector<std::string> security_options;  // Each as "NAME=VALUE".

  bool operator==(const HostOptions&) const = default;
};

[[nodiscard]] Result<std::vector<Device>> parse_devices(std::string_view text);
[[nodiscard]] Result<GpuRequest> parse_gpu_request(std::string_view text);
[[nodiscard]] Result<std::vector<std::string>> parse_security_options(std::string_view text);
// Such as "64m" or "1.5GiB". All units are powers of 1024, as in Docker.
[[nodiscard]] Result<std::int64_t> parse_byte_size(std::string_view text);

HostOptions host_options_of(const Labels& service_labels);

// The first label that would let the service's tasks act as root on their node, or "".
std::string_view root_equivalent_label(const Labels& service_labels);

// GPUs are generic resources that are named by NVIDIA's UUIDs. So a task that reserves one in Swarm's way, and a task
// with shoal.gpus, never get the same one.
inline bool is_gpu(const NamedResource& unit) {
  return unit.value.starts_with("GPU-") || unit.value.starts_with("MIG-");
}

}  // namespace shoal
