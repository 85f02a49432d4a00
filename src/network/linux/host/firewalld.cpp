#include "network/linux/host/firewalld.hpp"

#include "base/json.hpp"
#include "io/os/file.hpp"
#include "network/linux/kernel/run_tool.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// The names are those of firewalld.dbus(5).
struct BusObject {
  std::string path;
  std::string interface;
  std::string service = "org.fedoraproject.FirewallD1";
};

constexpr const char* engine_zone = "docker";

BusObject runtime_zones() { return {"/org/fedoraproject/FirewallD1", "org.fedoraproject.FirewallD1.zone"}; }
BusObject permanent_config() { return {"/org/fedoraproject/FirewallD1/config", "org.fedoraproject.FirewallD1.config"}; }

// Calls a method that takes strings, and returns its first result. busctl needs a hundredth of firewall-cmd's time.
Result<Json> call_bus(const BusObject& object, const std::string& method, const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"busctl",         "--json=short", "--auto-start=no",
                                   "call",           object.service, object.path,
                                   object.interface, method,         std::string(arguments.size(), 's')};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const auto output = run_tool(command);
  if (!output) return propagate(output);
  const Json reply = Json::parse(*output).value_or(Json{});
  return reply["data"].items().empty() ? Json{} : reply["data"].items().front();
}

// The directory is left behind when firewalld stops. Looking for it spares other hosts the call.
bool is_firewalld_running() {
  const BusObject bus{"/org/freedesktop/DBus", "org.freedesktop.DBus", "org.freedesktop.DBus"};
  return io::exists("/run/firewalld") &&
         call_bus(bus, "NameHasOwner", {runtime_zones().service}).value_or(Json{}).boolean();
}

// Empty if the link is in none.
Result<std::string> zone_of_link(const BusObject& zones) {
  const auto zone = call_bus(zones, "getZoneOfInterface", {std::string{host_link}});
  if (!zone) return propagate(zone);
  return zone->string();
}

Result<> change_runtime_zone(const std::string& method) {
  const auto changed = call_bus(runtime_zones(), method, {engine_zone, std::string{host_link}});
  return changed ? Result<>{} : propagate(changed);
}

Result<> change_permanent_zone(const std::string& zone, const std::string& method) {
  auto reply = call_bus(permanent_config(), "getZoneByName", {zone});
  if (reply)
    reply = call_bus({reply->string(), "org.fedoraproject.FirewallD1.config.zone"}, method, {std::string{host_link}});
  return reply ? Result<>{} : propagate(reply);
}

// A reload renumbers the zones' objects, so one that falls between two calls makes the second change another zone.
Result<> join_permanent_zone() {
  if (auto added = change_permanent_zone(engine_zone, "addInterface"); !added) return added;
  const std::string zone = zone_of_link(permanent_config()).value_or(engine_zone);
  if (zone == engine_zone) return {};
  if (auto undone = change_permanent_zone(zone, "removeInterface"); !undone) return undone;
  return fail(ErrorKind::unavailable, "firewalld was reloaded while {} joined its zone", host_link);
}

}  // namespace

Result<bool> lacks_firewalld_zone() {
  if (!is_firewalld_running()) return false;
  const auto zone = zone_of_link(runtime_zones());
  if (!zone) return propagate(zone);
  return zone->empty();
}

// The runtime zone comes first. It exists only once the engine has added it to the configuration, and has reloaded
// that.
Result<> join_firewalld_zone() {
  if (!is_firewalld_running()) return {};
  const auto zone = zone_of_link(runtime_zones());
  if (!zone) return propagate(zone);
  if (!zone->empty() && *zone != engine_zone) return {};
  auto done = zone->empty() ? change_runtime_zone("addInterface") : Result<>{};
  if (done && zone_of_link(permanent_config()) == "") done = join_permanent_zone();
  return done;
}

Result<> leave_firewalld_zone() {
  if (!is_firewalld_running()) return {};
  auto done = zone_of_link(permanent_config()) == engine_zone ? change_permanent_zone(engine_zone, "removeInterface")
                                                              : Result<>{};
  if (done && zone_of_link(runtime_zones()) == engine_zone) done = change_runtime_zone("removeInterface");
  return done;
}

}  // namespace shoal::network
