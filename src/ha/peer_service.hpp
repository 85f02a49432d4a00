// Serves the calls that other managers make to this one. protocol/messages.hpp lists them.
#pragma once

#include "ha/store_migration.hpp"

namespace shoal::ha {

class PeerService {
 public:
  PeerService(ManagerState& state, StoreMigration& migration, StoreKeyRotation& key_rotation)
      : state_(state), migration_(migration), key_rotation_(key_rotation) {}

  // Answers the first message of a connection. If the reply has a stream, it then copies that until either side ends.
  Async<> serve(protocol::Channel channel, protocol::Message call);

 private:
  Async<protocol::Message> answer(protocol::Message call);
  Async<protocol::Message> submit(protocol::Submit request);
  Async<protocol::Health> check_health();

  ManagerState& state_;
  StoreMigration& migration_;
  StoreKeyRotation& key_rotation_;
};

}  // namespace shoal::ha
