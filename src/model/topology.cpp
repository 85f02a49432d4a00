#include "model/topology.hpp"

#include "base/codec.hpp"
#include "base/versioned.hpp"

namespace shoal {
namespace {
constexpr int topology_format = 1;
}  // namespace

std::string save_topology(const Topology& topology) { return encode_versioned(topology, topology_format); }

Result<Topology> load_topology(std::string_view saved) { return decode_versioned<Topology>(saved, topology_format); }

Fields<Stamp> Stamp::fields() {
  return {
      field<&Stamp::cluster>("ClusterID"),
      field<&Stamp::epoch>("Epoch"),
      field<&Stamp::revision>("Revision"),
  };
}

Fields<Peer> Peer::fields() {
  return {
      field<&Peer::id>("ID"),
      field<&Peer::number>("Number"),
      field<&Peer::hostname>("Hostname"),
      field<&Peer::address>("Address"),
      field<&Peer::answers_probes>("AnswersProbes"),
      field<&Peer::fenced>("Fenced"),
  };
}

Fields<Endpoint> Endpoint::fields() {
  return {
      field<&Endpoint::id>("ID"),
      field<&Endpoint::service>("ServiceID"),
      field<&Endpoint::node>("NodeID"),
      field<&Endpoint::names>("Names"),
      field<&Endpoint::interfaces>("Interfaces"),
      field<&Endpoint::serving>("Serving"),
      field<&Endpoint::may_leave>("MayLeave"),
      field<&Endpoint::host_ports>("HostPorts"),
      field<&Endpoint::nameservers>("Nameservers"),
      field<&Endpoint::guest>("Guest"),
  };
}

Fields<Frontend> Frontend::fields() {
  return {
      field<&Frontend::network>("NetworkID"),
      field<&Frontend::vip>("VIP"),
      field<&Frontend::aliases>("Aliases"),
      field<&Frontend::forwards>("Forwards"),
  };
}

Fields<Balancer> Balancer::fields() {
  return {
      field<&Balancer::id>("ID"),
      field<&Balancer::name>("Name"),
      field<&Balancer::frontends>("Frontends"),
      field<&Balancer::ports>("Ports"),
      field<&Balancer::source_nat>("SourceNAT"),
  };
}

Fields<Settings> Settings::fields() {
  return {
      field<&Settings::self>("Self"),
      field<&Settings::data_path_port>("DataPathPort"),
      field<&Settings::default_log_driver>("DefaultLogDriver"),
      field<&Settings::trusted>("Trusted"),
  };
}

Fields<Topology> Topology::fields() {
  return {
      field<&Topology::stamp>("Stamp"),         field<&Topology::settings>("Settings"),
      field<&Topology::peers>("Peers"),         field<&Topology::networks>("Networks"),
      field<&Topology::endpoints>("Endpoints"), field<&Topology::balancers>("Balancers"),
      field<&Topology::silent>("Silent"),
  };
}

}  // namespace shoal
