shoal_library(api
  SOURCES
    attachment.cpp call.cpp container_calls.cpp edits.cpp event_calls.cpp event_log.cpp filters.cpp log_calls.cpp
    log_format.cpp network_calls.cpp networks.cpp pattern.cpp queries.cpp render.cpp request.cpp routes.cpp server.cpp
    system_calls.cpp task_selection.cpp versions.cpp
  USES model io engine)
