// Carries out the engine's plugin calls: makes each container's link into the router, has the resolver serve the
// container, and names the link and its address inside it.
#pragma once

#include "io/async/worker.hpp"
#include "network/linux/hosts_files.hpp"
#include "network/linux/interface_name.hpp"
#include "network/linux/plugin.hpp"
#include "network/linux/resolver.hpp"
#include "network/linux/router/router.hpp"

namespace shoal::network {

class ContainerLinks final : public Attachments {
 public:
  // What this needs of the data plane.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual Ptr<Topology> topology() const = 0;
    [[nodiscard]] virtual Result<> check_usable(const Interface& interface) const = 0;
    // Fails if one of the endpoint's host-mode ports cannot be published.
    virtual Async<Result<>> check_host_ports(Endpoint endpoint) = 0;
    virtual void note_linked(Ipv4 address) = 0;
  };

  // Only calls on `worker` use `router`.
  ContainerLinks(Owner& owner, Resolver& resolver, io::Worker& worker, std::optional<Router>& router)
      : owner_(owner), resolver_(resolver), worker_(worker), router_(router) {}

  void use_engine(engine::Client& engine) { hosts_files_.use_engine(engine); }

  Async<Result<>> create(std::string id, Ipv4 address, std::string interface_name) override;
  Async<Result<Attachment>> join(std::string id, std::string sandbox) override;
  Async<> note_queried(std::string id) override;
  Async<> destroy(std::string id) override;

  // Gives the containers that have left their last overlay back to the engine's resolver. Call it now and then. It is
  // not part of `destroy`, which mostly follows a container's end, when there is nothing to give back.
  Async<> release_disconnected();

 private:
  template <class Call, class Outcome = std::invoke_result_t<Call, Router&, const TaskLinkNames&>>
  Async<Outcome> with_links(const std::string& id, Call call);
  Result<> choose_name_prefix(const std::string& id, const std::string& sandbox, Attachment& attachment);

  Owner& owner_;
  Resolver& resolver_;
  io::Worker& worker_;
  std::optional<Router>& router_;
  HostsFiles hosts_files_{worker_};
  bool has_destroyed_links_ = false;
  std::map<std::string, InterfaceName> pending_names_;  // By the engine's ID of the endpoint.
};

}  // namespace shoal::network
