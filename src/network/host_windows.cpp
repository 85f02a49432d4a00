#include "io/os/windows.hpp"

#include <ws2tcpip.h>

#include <iphlpapi.h>
#undef interface  // COM's word for `struct`.

#include <functional>
#include <span>

#include "base/text.hpp"
#include "io/os/process.hpp"
#include "network/data_plane.hpp"
#include "network/dns/message.hpp"
#include "network/host.hpp"

namespace shoal::network {
namespace {

constexpr Duration netsh_limit = 30s;

Ipv4 address_of(const SOCKET_ADDRESS& address) {
  return {ntohl(reinterpret_cast<const sockaddr_in*>(address.lpSockaddr)->sin_addr.s_addr)};
}

void for_each_adapter(const std::function<void(const IP_ADAPTER_ADDRESSES&)>& visit) {
  std::vector<IP_ADAPTER_ADDRESSES> buffer;
  ULONG size = 1 << 15;
  ULONG code = ERROR_BUFFER_OVERFLOW;
  while (code == ERROR_BUFFER_OVERFLOW) {
    buffer.resize(size / sizeof(IP_ADAPTER_ADDRESSES) + 1);
    code =
        ::GetAdaptersAddresses(AF_INET, GAA_FLAG_SKIP_ANYCAST | GAA_FLAG_SKIP_MULTICAST, nullptr, buffer.data(), &size);
  }
  if (code != NO_ERROR) return;
  for (const IP_ADAPTER_ADDRESSES* adapter = buffer.data(); adapter != nullptr; adapter = adapter->Next)
    visit(*adapter);
}

Result<> change_alias(const char* function, DWORD harmless, std::uint32_t adapter_index, Cidr address) {
  const auto initialise = io::find_function<decltype(::InitializeUnicastIpAddressEntry)>(
      L"iphlpapi.dll", "InitializeUnicastIpAddressEntry");
  const auto change = io::find_function<decltype(::CreateUnicastIpAddressEntry)>(L"iphlpapi.dll", function);
  if (!initialise) return propagate(initialise);
  if (!change) return propagate(change);
  MIB_UNICASTIPADDRESS_ROW row;
  (*initialise)(&row);
  row.InterfaceIndex = adapter_index;
  row.Address.Ipv4.sin_family = AF_INET;
  row.Address.Ipv4.sin_addr.s_addr = htonl(address.address.bits);
  row.OnLinkPrefixLength = static_cast<UINT8>(address.prefix);
  row.SkipAsSource = TRUE;
  row.DadState = IpDadStatePreferred;  // Skips duplicate address detection: only Shoal assigns this subnet.
  const DWORD code = (*change)(&row);
  if (code == NO_ERROR || code == harmless) return {};
  return io::fail_windows(fmt::format("changing the address {}", address.address), code);
}

// `read` is GetExtendedTcpTable or GetExtendedUdpTable, with all but its first two arguments.
template <class Table>
void add_wildcard_ports(std::set<Port>& ports, Protocol protocol, const std::function<DWORD(void*, DWORD*)>& read) {
  std::vector<Table> buffer;
  DWORD size = 1 << 14;
  DWORD code = ERROR_INSUFFICIENT_BUFFER;
  while (code == ERROR_INSUFFICIENT_BUFFER) {
    buffer.resize(size / sizeof(Table) + 1);
    code = read(buffer.data(), &size);
  }
  if (code != NO_ERROR) return;
  for (const auto& row : std::span{&buffer.front().table[0], buffer.front().dwNumEntries}) {
    if (row.dwLocalAddr == INADDR_ANY) ports.insert({protocol, ntohs(static_cast<u_short>(row.dwLocalPort))});
  }
}

Result<io::Finished> netsh(std::string verb, const std::vector<std::string>& settings = {}) {
  std::vector<std::string> arguments{"netsh", "advfirewall", "firewall", std::move(verb), "rule", "name=Shoal"};
  arguments.insert(arguments.end(), settings.begin(), settings.end());
  return io::run_program(arguments, netsh_limit);
}

Failure no_router() {
  return fail(ErrorKind::unsupported, "the router needs Linux; leave out --dataplane, or give it as relay");
}

}  // namespace

std::vector<HostAddress> host_addresses() {
  std::vector<HostAddress> addresses;
  for_each_adapter([&](const IP_ADAPTER_ADDRESSES& adapter) {
    for (const auto* entry = adapter.FirstUnicastAddress; entry != nullptr; entry = entry->Next) {
      if (entry->DadState < IpDadStateDeprecated) continue;  // As on an unplugged adapter. It cannot be bound.
      addresses.push_back(
          {io::narrow(adapter.FriendlyName), adapter.IfIndex, {address_of(entry->Address), entry->OnLinkPrefixLength}});
    }
  });
  return addresses;
}

// A socket for both IPv4 and IPv6 is in the IPv4 tables too.
std::set<Port> ports_to_leave_alone() {
  std::set<Port> ports;
  add_wildcard_ports<MIB_TCPTABLE>(ports, Protocol::tcp, [](void* table, DWORD* size) {
    return ::GetExtendedTcpTable(table, size, FALSE, AF_INET, TCP_TABLE_BASIC_LISTENER, 0);
  });
  add_wildcard_ports<MIB_UDPTABLE>(ports, Protocol::udp, [](void* table, DWORD* size) {
    return ::GetExtendedUdpTable(table, size, FALSE, AF_INET, UDP_TABLE_BASIC, 0);
  });
  return ports;
}

Result<> add_alias(std::uint32_t adapter_index, Cidr address) {
  return change_alias("CreateUnicastIpAddressEntry", ERROR_OBJECT_ALREADY_EXISTS, adapter_index, address);
}

Result<> remove_alias(std::uint32_t adapter_index, Ipv4 address) {
  return change_alias("DeleteUnicastIpAddressEntry", ERROR_NOT_FOUND, adapter_index, {address});
}

dns::HostConfig host_name_servers() {
  std::string resolv_conf;
  for_each_adapter([&](const IP_ADAPTER_ADDRESSES& adapter) {
    if (adapter.OperStatus != IfOperStatusUp) return;
    for (const auto* server = adapter.FirstDnsServerAddress; server != nullptr; server = server->Next) {
      if (server->Address.lpSockaddr->sa_family == AF_INET)
        resolv_conf += fmt::format("nameserver {}\n", address_of(server->Address));
    }
  });
  return dns::parse_resolv_conf(resolv_conf);
}

// netsh's output is localized, so only the program's path is searched for in it.
bool has_firewall_opening() {
  const auto shown = netsh("show", {"verbose"});
  return shown && shown->exit_code == 0 && to_lower(shown->output).contains(to_lower(io::own_program()));
}

// One rule covers the whole program, so no rule for a port can go stale.
Result<> set_firewall_opening(bool is_open) {
  if (is_open && has_firewall_opening()) return {};
  auto changed = netsh("show");
  if (changed) changed = changed->exit_code == 0 ? netsh("delete") : io::Finished{};
  if (changed && is_open) changed = netsh("add", {"dir=in", "action=allow", "program=" + io::own_program()});
  if (!changed) return propagate(changed);
  if (changed->exit_code != 0) return fail(ErrorKind::internal, "netsh failed: {}", trim(changed->output));
  return {};
}

Result<std::unique_ptr<DataPlane>> open_data_plane(const Dirs& /*dirs*/, FastPathMode /*fast_path_mode*/) {
  return no_router();
}

Async<Result<>> run_resolver(Dirs /*dirs*/) { co_return no_router(); }

}  // namespace shoal::network
