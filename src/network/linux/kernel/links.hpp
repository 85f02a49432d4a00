// Network links and their addresses, over rtnetlink.
#pragma once

#include "network/linux/kernel/netlink.hpp"
#include "network/linux/router/route_plan.hpp"

namespace shoal::network {

struct Link {
  LinkIndex index = 0;
  std::string name;
  Mac mac;
  std::uint32_t mtu = 0;
  bool is_up = false;
  bool has_carrier = false;  // A veth has it while both of its ends are up.
  bool is_ethernet = false;
  std::uint16_t vxlan_port = 0;
  std::string kind;      // Such as "bridge" or "veth". Empty for hardware.
  LinkIndex master = 0;  // The bridge that it is a port of.
  std::string alias;     // Free text that the kernel keeps with the link.
};

struct LinkAddress {
  std::string link;
  Ipv4 address;
};

struct NewLink {
  std::string_view name;
  Mac mac;
  std::uint32_t mtu = 0;
  std::uint32_t group = 0;
};

[[nodiscard]] Result<std::vector<Link>> list_links(netlink::Socket& socket);
[[nodiscard]] Result<std::vector<LinkAddress>> list_addresses(netlink::Socket& socket);
[[nodiscard]] Result<Link> get_link(netlink::Socket& socket, std::string_view name);

// Both ends start down. The far end is created in `target_namespace`, a namespace descriptor.
[[nodiscard]] Result<> create_veth(netlink::Socket& socket, const NewLink& near_end, const NewLink& far_end,
                                   int target_namespace);
// Its UDP socket stays in the namespace of `socket`, and is opened when the link comes up.
[[nodiscard]] Result<> create_vxlan(netlink::Socket& socket, const NewLink& link, std::uint16_t port,
                                    int target_namespace);

// Creates a link of a kind that needs no settings. Its sockets also stay in the namespace of `socket`.
[[nodiscard]] Result<> create_link(netlink::Socket& socket, std::string_view name, std::string_view kind,
                                   int target_namespace);
[[nodiscard]] Result<> move_link(netlink::Socket& socket, const Link& link, int target_namespace);

// The link goes down, and so loses its routes. It can still be found by its old name.
[[nodiscard]] Result<> rename_link(netlink::Socket& socket, const Link& link, std::string_view name);

// These are idempotent.
[[nodiscard]] Result<> set_alias(netlink::Socket& socket, std::string_view name, std::string_view alias);
[[nodiscard]] Result<> bring_up(netlink::Socket& socket, const Link& link, std::uint32_t mtu);
[[nodiscard]] Result<> add_address(netlink::Socket& socket, LinkIndex link, Ipv4 address);
[[nodiscard]] Result<> remove_address(netlink::Socket& socket, LinkIndex link, Ipv4 address);
[[nodiscard]] Result<> delete_link(netlink::Socket& socket, std::string_view name);

}  // namespace shoal::network
