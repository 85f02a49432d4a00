#include "model/objects/node.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<NodeSpec> NodeSpec::fields() {
  return {
      field<&NodeSpec::name>("Name"),
      field<&NodeSpec::labels>("Labels", always),
      field<&NodeSpec::role>("Role"),
      field<&NodeSpec::availability>("Availability"),
  };
}

Fields<EnginePlugin> EnginePlugin::fields() {
  return {field<&EnginePlugin::type>("Type"), field<&EnginePlugin::name>("Name")};
}

Fields<EngineDescription> EngineDescription::fields() {
  return {
      field<&EngineDescription::version>("EngineVersion"),
      field<&EngineDescription::labels>("Labels"),
      field<&EngineDescription::plugins>("Plugins"),
  };
}

Fields<TlsInfo> TlsInfo::fields() {
  return {
      field<&TlsInfo::trust_root>("TrustRoot"),
      field<&TlsInfo::issuer_subject>("CertIssuerSubject"),
      field<&TlsInfo::issuer_public_key>("CertIssuerPublicKey"),
  };
}

Fields<NodeDescription> NodeDescription::fields() {
  return {
      field<&NodeDescription::hostname>("Hostname"),   field<&NodeDescription::platform>("Platform"),
      field<&NodeDescription::resources>("Resources"), field<&NodeDescription::engine>("Engine"),
      field<&NodeDescription::tls>("TLSInfo"),
  };
}

Fields<NodeStatus> NodeStatus::fields() {
  return {
      field<&NodeStatus::state>("State"),
      field<&NodeStatus::message>("Message"),
      field<&NodeStatus::address>("Addr"),
  };
}

Fields<Node> Node::fields() {
  return {
      field<&Node::id>("ID"),
      field<&Node::meta>("Meta"),
      field<&Node::spec>("Spec"),
      field<&Node::description>("Description"),
      field<&Node::status>("Status"),
      field<&Node::state_since>("StateSince"),
      field<&Node::number>("Number"),
      field<&Node::data_address>("DataAddress"),
      field<&Node::is_pinned>("Pinned"),
      field<&Node::network_info>("Reach"),
      field<&Node::leader_address>("Dials"),
      field<&Node::manager_address>("ManagerAddress"),
      field<&Node::keys>("Keys"),
      field<&Node::answers_probes>("AnswersProbes"),
      field<&Node::fenced>("Fenced"),
      field<&Node::volumes>("Volumes"),
      field<&Node::devices>("Devices"),
      field<&Node::release>("Release"),
      field<&Node::observed_addresses>("Sightings"),
      field<&Node::peer_certificate>("PeerCertificate"),
      field<&Node::is_enrolled>("Enrolled"),
      field<&Node::is_reachable>("Reachable"),
      field<&Node::leads>("Leads"),
      field<&Node::resync_since>("UnheardSince"),
      field<&Node::strays>("Strays"),
  };
}

}  // namespace shoal
