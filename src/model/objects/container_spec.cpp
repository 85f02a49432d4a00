#include "model/objects/container_spec.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/text.hpp"

namespace shoal {

std::vector<const BlobReference*> blob_references(const ContainerSpec& container) {
  std::vector<const BlobReference*> references;
  references.reserve(container.secrets.size() + container.configs.size());
  for (const auto& secret : container.secrets) references.push_back(&secret);
  for (const auto& config : container.configs) references.push_back(&config);
  return references;
}

bool grants_net_admin(const std::vector<std::string>& added, const std::vector<std::string>& dropped) {
  const auto is_net_admin = [](const std::string& name) {
    return equal_ignoring_case(name, "NET_ADMIN") || equal_ignoring_case(name, "CAP_NET_ADMIN");
  };
  const auto is_all = [](const std::string& name) { return equal_ignoring_case(name, "ALL"); };
  if (std::ranges::any_of(added, is_all)) return std::ranges::none_of(dropped, is_net_admin);
  return std::ranges::any_of(added, is_net_admin);
}

Fields<CredentialSpec> CredentialSpec::fields() {
  return {
      field<&CredentialSpec::config>("Config", always),
      field<&CredentialSpec::file>("File", always),
      field<&CredentialSpec::registry>("Registry", always),
  };
}

Fields<SelinuxContext> SelinuxContext::fields() {
  return {
      field<&SelinuxContext::disable>("Disable", always), field<&SelinuxContext::user>("User", always),
      field<&SelinuxContext::role>("Role", always),       field<&SelinuxContext::type>("Type", always),
      field<&SelinuxContext::level>("Level", always),
  };
}

Fields<Seccomp> Seccomp::fields() { return {field<&Seccomp::mode>("Mode"), field<&Seccomp::profile>("Profile")}; }

Fields<AppArmor> AppArmor::fields() { return {field<&AppArmor::mode>("Mode")}; }

Fields<Privileges> Privileges::fields() {
  return {
      field<&Privileges::credential_spec>("CredentialSpec", always),
      field<&Privileges::selinux>("SELinuxContext", always),
      field<&Privileges::seccomp>("Seccomp"),
      field<&Privileges::apparmor>("AppArmor"),
      field<&Privileges::no_new_privileges>("NoNewPrivileges", always),
  };
}

Fields<Healthcheck> Healthcheck::fields() {
  return {
      field<&Healthcheck::test>("Test"),
      field<&Healthcheck::interval>("Interval"),
      field<&Healthcheck::timeout>("Timeout"),
      field<&Healthcheck::start_period>("StartPeriod"),
      field<&Healthcheck::start_interval>("StartInterval"),
      field<&Healthcheck::retries>("Retries"),
  };
}

Fields<DnsConfig> DnsConfig::fields() {
  return {
      field<&DnsConfig::nameservers>("Nameservers"),
      field<&DnsConfig::search>("Search"),
      field<&DnsConfig::options>("Options"),
  };
}

Fields<FileTarget> FileTarget::fields() {
  return {
      field<&FileTarget::name>("Name", always),
      field<&FileTarget::uid>("UID", always),
      field<&FileTarget::gid>("GID", always),
      field<&FileTarget::mode>("Mode", always),
  };
}

Fields<SecretReference> SecretReference::fields() {
  return {
      field<&SecretReference::file>("File"),
      field<&SecretReference::id>("SecretID", always),
      field<&SecretReference::name>("SecretName", always),
  };
}

Fields<ConfigReference> ConfigReference::fields() {
  return {
      field<&ConfigReference::file>("File"),
      field<&ConfigReference::runtime>("Runtime"),
      field<&ConfigReference::id>("ConfigID", always),
      field<&ConfigReference::name>("ConfigName", always),
  };
}

Fields<Ulimit> Ulimit::fields() {
  return {
      field<&Ulimit::name>("Name", always),
      field<&Ulimit::hard>("Hard", always),
      field<&Ulimit::soft>("Soft", always),
  };
}

Fields<ContainerSpec> ContainerSpec::fields() {
  return {
      field<&ContainerSpec::image>("Image"),
      field<&ContainerSpec::labels>("Labels"),
      field<&ContainerSpec::command>("Command"),
      field<&ContainerSpec::args>("Args"),
      field<&ContainerSpec::hostname>("Hostname"),
      field<&ContainerSpec::env>("Env"),
      field<&ContainerSpec::dir>("Dir"),
      field<&ContainerSpec::user>("User"),
      field<&ContainerSpec::groups>("Groups"),
      field<&ContainerSpec::privileges>("Privileges"),
      field<&ContainerSpec::init>("Init"),
      field<&ContainerSpec::stop_signal>("StopSignal"),
      field<&ContainerSpec::tty>("TTY"),
      field<&ContainerSpec::open_stdin>("OpenStdin"),
      field<&ContainerSpec::read_only>("ReadOnly"),
      field<&ContainerSpec::mounts>("Mounts"),
      field<&ContainerSpec::stop_grace_period>("StopGracePeriod"),
      field<&ContainerSpec::healthcheck>("Healthcheck"),
      field<&ContainerSpec::hosts>("Hosts"),
      field<&ContainerSpec::dns>("DNSConfig"),
      field<&ContainerSpec::secrets>("Secrets"),
      field<&ContainerSpec::configs>("Configs"),
      field<&ContainerSpec::isolation>("Isolation"),
      field<&ContainerSpec::sysctls>("Sysctls"),
      field<&ContainerSpec::capability_add>("CapabilityAdd"),
      field<&ContainerSpec::capability_drop>("CapabilityDrop"),
      field<&ContainerSpec::ulimits>("Ulimits"),
      field<&ContainerSpec::oom_score_adj>("OomScoreAdj"),
  };
}

}  // namespace shoal
