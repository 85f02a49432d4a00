shoal_library(network
  SOURCES
    held_ports.cpp publishing.cpp saved_topology.cpp
    dns/directory.cpp dns/forward.cpp dns/host_config.cpp dns/message.cpp dns/server.cpp
    relay/atlas.cpp relay/data_plane.cpp relay/datagrams.cpp relay/doors.cpp relay/identity.cpp relay/nat_network.cpp
    relay/places.cpp relay/switchboard.cpp relay/trunks.cpp
  LINUX
    linux/conntrack.cpp linux/data_plane.cpp linux/excerpt.cpp linux/flows.cpp linux/host.cpp
    linux/host_firewall.cpp linux/host_rules.cpp
    linux/layout.cpp linux/links.cpp linux/namespace.cpp linux/netlink.cpp linux/nftables.cpp linux/plugin.cpp
    linux/prober.cpp linux/resolver.cpp linux/router.cpp linux/router_rules.cpp linux/routes.cpp linux/routing.cpp
    linux/ruleset.cpp linux/saved_state.cpp linux/scout.cpp linux/sealing.cpp linux/stand_in.cpp linux/surveyor.cpp
    linux/wireguard.cpp linux/wiring.cpp
    paths/course.cpp paths/gauge.cpp paths/keys.cpp paths/pathfinder.cpp paths/probe.cpp paths/report.cpp
    paths/trial.cpp
  WINDOWS host_windows.cpp
  USES engine pki
  PRIVATE OpenSSL::Crypto
  TESTS dns_test.cpp kernel_plan_test.cpp paths_test.cpp plugin_test.cpp relay_test.cpp)

if(NOT WIN32)
  pkg_check_modules(kernel_networking REQUIRED IMPORTED_TARGET libnl-3.0 libnftables libnetfilter_conntrack)
  target_link_libraries(shoal_network PRIVATE PkgConfig::kernel_networking)
endif()
