// Who may reach whom through the router, and where VIPs and published ports lead. Pure.
//
// The nftables rules and the fast path's maps are both made from this, so they agree on every connection.
#pragma once

#include "network/linux/router/kernel_state.hpp"

namespace shoal::network {

// Whose address a task sees when an outside client connects to it.
enum class ClientAddress { own, gateway, gateway_or_public_alias };

// The holder of an overlay address.
struct Member {
  std::uint32_t network = 0;       // A number for its group of networks, which means nothing to other nodes.
  bool is_open_to_network = true;  // See `is_closed_to_network`.
  bool is_encrypted = false;
  // Set if its published ports' traffic is encrypted: the mark that routes that to its node, or zero if it is local.
  // It may have no port now, because connections outlast the port that they came through.
  std::optional<std::uint32_t> encrypted_port_route;
  bool is_forwarder = false;
  bool is_on_relay_node = false;

  // The rest is only for local tasks.
  std::optional<std::uint32_t> service;  // A number that a service shares with those that it replaces.
  std::set<Port> published;              // Its ports that other nodes may send outside clients to.
  ClientAddress client_address = ClientAddress::own;
  bool is_in_wider_group = false;  // Its network has replaced another, or is being replaced.
};

// A VIP, or the address of a retired task, which leads to one live task for clients that have cached it.
struct VirtualAddress {
  std::uint32_t network = 0;
  std::vector<Ipv4> backends;
  // The service of the retired task. A replica that dials a retired replica wants that very peer, so the service's own
  // tasks are not redirected.
  std::optional<std::uint32_t> retired_from;
  // Without backends: where the VIP leads for tasks that are named after their services. See `is_named_after`.
  std::optional<Ipv4> starting_member;
};

struct PortBackend {
  Ipv4 address;
  std::uint16_t port = 0;
};

struct Policy {
  std::map<Ipv4, Member> members;
  std::map<Ipv4, VirtualAddress> virtual_addresses;
  std::map<Port, std::vector<PortBackend>> ports;  // By entry port. Only those that have backends.
};

Policy plan_policy(const Topology& topology, const KernelState& kernel_state);

}  // namespace shoal::network
