shoal_library(api
  SOURCES
    attachment.cpp call.cpp container_calls.cpp disguise.cpp edits.cpp event_calls.cpp event_log.cpp filters.cpp
    log_calls.cpp log_format.cpp metrics.cpp network_calls.cpp network_filters.cpp pattern.cpp queries.cpp
    render.cpp render_network.cpp request.cpp routes.cpp server.cpp showing.cpp system_calls.cpp task_selection.cpp
    versions.cpp
  USES model io engine
  TESTS objects_test.cpp request_test.cpp streams_test.cpp)
