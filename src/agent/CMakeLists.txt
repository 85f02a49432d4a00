shoal_library(agent MOSTLY_WAITS
  SOURCES
    agent.cpp archive.cpp backing_networks.cpp container_body.cpp engine_health.cpp engine_watch.cpp examine.cpp
    guest_list.cpp guests.cpp images.cpp links.cpp manager_link.cpp next_step.cpp outbox.cpp peer_watch.cpp
    resolv_conf.cpp set_up.cpp socket_mounts.cpp strays.cpp task_files.cpp task_runner.cpp workshop.cpp
  USES protocol engine network
  TESTS container_body_test.cpp guest_list_test.cpp next_step_test.cpp)
