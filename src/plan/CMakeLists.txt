shoal_library(plan
  SOURCES
    addresses.cpp adopt_spec.cpp balancers.cpp blob_commands.cpp cluster_commands.cpp derive_view.cpp diagnose.cpp
    evacuate.cpp execute.cpp filters.cpp forwards.cpp holdings.cpp homes.cpp leases.cpp leftovers.cpp managers.cpp
    network_commands.cpp news.cpp node_commands.cpp orchestrate.cpp
    planner.cpp ports.cpp refusal.cpp reports.cpp roll_out.cpp roster.cpp rotation.cpp scale.cpp schedule.cpp
    service_commands.cpp start.cpp subnets.cpp succession.cpp supervise.cpp view_tracker.cpp writes.cpp
  USES model
  TESTS
    commands_test.cpp managers_test.cpp orchestration_test.cpp placement_test.cpp property_test.cpp
    resilience_test.cpp succession_test.cpp world.cpp)
