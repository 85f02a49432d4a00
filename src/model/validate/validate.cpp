#include "model/validate/validate.hpp"

#include "model/validate/labels.hpp"
#include "model/validate/name.hpp"
#include "model/validate/network_options.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_subnets = 64;
constexpr std::size_t max_secret_bytes = std::size_t{500} * 1024;
constexpr std::size_t max_config_bytes = std::size_t{1000} * 1024;

// "This host", loopback, multicast and broadcast, and then the ranges of network/linux/router/addressing.hpp.
constexpr std::array special_ranges{Cidr{Ipv4::of(0, 0, 0, 0), 8},       Cidr{Ipv4::of(127, 0, 0, 0), 8},
                                    Cidr{Ipv4::of(224, 0, 0, 0), 4},     Cidr{Ipv4::of(255, 255, 255, 255), 32},
                                    Cidr{Ipv4::of(169, 254, 63, 0), 24}, Cidr{Ipv4::of(169, 254, 64, 0), 18},
                                    Cidr{Ipv4::of(240, 83, 0, 0), 17}};

Result<> check_range(const IpamRange& range) {
  if (!range.subnet) {
    if (range == IpamRange{}) return {};
    return fail(ErrorKind::invalid, "ipam configuration: invalid subnet; a range or gateway needs --subnet too");
  }
  const Cidr subnet = range.subnet->subnet();
  if (range.range && (range.range->prefix < subnet.prefix || !subnet.overlaps(*range.range))) {
    return fail(ErrorKind::invalid, "ipam configuration: subnet {} does not contain range {}", subnet, *range.range);
  }
  if (range.gateway && (*range.gateway <= subnet.first() || *range.gateway >= subnet.last())) {
    return fail(ErrorKind::invalid, "ipam configuration: subnet {} does not contain gateway {}", subnet,
                *range.gateway);
  }
  for (const auto& [name, address] : range.reserved) {
    if (subnet.contains(address)) continue;
    return fail(ErrorKind::invalid, "ipam configuration: subnet {} does not contain auxiliary address {}", subnet,
                address);
  }
  return validate_subnet(subnet);
}

Result<> check_overlay(const NetworkSpec& spec) {
  if (spec.enable_ipv6 || !spec.enable_ipv4) {
    return fail(ErrorKind::unsupported, "IPv6 overlay networks are not supported; create it with IPv4 only");
  }
  if (spec.ipam.driver != "default") {
    return fail(
        ErrorKind::unsupported,
        "the IPAM driver \"{}\" is not supported on overlay networks; leave it out, and choose addresses with --subnet",
        spec.ipam.driver);
  }
  if (spec.config_from && !spec.config_from->network.empty()) {
    return fail(ErrorKind::invalid, "an overlay network cannot take its configuration from another; use --subnet");
  }
  if (spec.ipam.ranges.size() > max_subnets) {
    return fail(ErrorKind::invalid, "a network can have at most {} subnets", max_subnets);
  }
  for (const IpamRange& range : spec.ipam.ranges) {
    if (auto checked = check_range(range); !checked) return checked;
  }
  return {};
}

}  // namespace

Result<> validate_subnet(Cidr subnet) {
  if (subnet.prefix < 1 || subnet.prefix > 30) {
    return fail(ErrorKind::invalid, "ipam configuration: invalid subnet {}; use a prefix length from 1 to 30", subnet);
  }
  for (const Cidr special : special_ranges) {
    if (!subnet.overlaps(special)) continue;
    return fail(ErrorKind::invalid,
                "ipam configuration: invalid subnet {}; {} is reserved, so use a private range such as 10.20.0.0/24",
                subnet, special);
  }
  return {};
}

Result<> validate(const NetworkSpec& spec) {
  if (auto named = check_dns_name(spec.name); !named) return named;
  if (auto labelled = check_labels(spec.labels, LabelSite::network); !labelled) return labelled;
  if (auto checked = check_options(spec); !checked) return checked;
  if (spec.ingress && spec.driver != overlay_driver) {
    return fail(ErrorKind::unsupported, "only overlay driver is currently supported for ingress network");
  }
  if (spec.ingress && (spec.attachable || spec.internal)) {
    return fail(ErrorKind::invalid, "ingress network cannot be {}", spec.attachable ? "attachable" : "internal");
  }
  return spec.driver == overlay_driver ? check_overlay(spec) : Result<>{};
}

Result<> validate(const BlobSpec& spec, BlobKind kind) {
  if (auto named = check_blob_name(spec.name); !named) return named;
  if (auto labelled = check_labels(spec.labels, LabelSite::blob); !labelled) return labelled;
  if (spec.driver && !spec.driver->name.empty()) {
    return fail(ErrorKind::unsupported, "secret drivers are not supported; give the {} its data instead", kind);
  }
  if (spec.templating && !spec.templating->name.empty() && spec.templating->name != "golang") {
    return fail(ErrorKind::invalid, "unrecognized template driver \"{}\"; use golang", spec.templating->name);
  }
  const std::size_t limit = kind == BlobKind::secret ? max_secret_bytes : max_config_bytes;
  if (spec.data.empty() || spec.data.data.size() >= limit) {
    return fail(ErrorKind::invalid, "{} data must be larger than 0 and less than {} bytes", kind, limit);
  }
  return {};
}

Result<> validate(const ClusterSpec& spec) {
  if (!spec.ca.external_cas.empty()) {
    return fail(ErrorKind::unsupported, "external CAs are not supported; Shoal signs node certificates itself");
  }
  if (spec.ca.signing_certificate.empty() && !spec.ca.signing_key.empty()) {
    return fail(ErrorKind::invalid, "if a signing CA key is provided, the signing CA cert must also be provided");
  }
  if (spec.ca.node_cert_expiry < 1h) return fail(ErrorKind::invalid, "minimum certificate expiry time is: 1h0m0s");
  if (spec.ca.node_cert_expiry > std::chrono::years{100}) {
    return fail(ErrorKind::invalid, "maximum certificate expiry time is 100 years");
  }
  const Duration heartbeat = spec.dispatcher.heartbeat_period;
  if (heartbeat < 0s) return fail(ErrorKind::invalid, "heartbeat time period cannot be a negative duration");
  if (heartbeat < 100ms || heartbeat > 24h) {
    return fail(ErrorKind::invalid, "heartbeat time period must be from 100ms to 24h");
  }
  return {};
}

}  // namespace shoal
