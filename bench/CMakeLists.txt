# The two ends of the benchmark. They share no code with the server, and `make bench` builds them.
add_library(bench-common STATIC EXCLUDE_FROM_ALL clock.c histogram.c http.c options.c stamp.c)

add_executable(bench-load EXCLUDE_FROM_ALL load.c request.c)
add_executable(bench-sink EXCLUDE_FROM_ALL sink.c tally.c tls.c)
pkg_check_modules(BENCH_TLS REQUIRED IMPORTED_TARGET openssl)
target_link_libraries(bench-sink PRIVATE PkgConfig::BENCH_TLS)

foreach(tool bench-load bench-sink)
  target_link_libraries(${tool} PRIVATE bench-common)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
endforeach()

# The bare RabbitMQ clients.
add_executable(bench-amqp EXCLUDE_FROM_ALL amqp.c)
add_executable(bench-queue EXCLUDE_FROM_ALL queue.c request.c)

foreach(tool bench-amqp bench-queue)
  target_link_libraries(${tool} PRIVATE bench-common postern-amqp PkgConfig::EVENT)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
endforeach()

# The bare Kafka client.
add_executable(bench-kafka EXCLUDE_FROM_ALL kafka.c)
target_link_libraries(bench-kafka PRIVATE bench-common PkgConfig::RDKAFKA)
set_target_properties(bench-kafka PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

add_custom_target(bench-tools)
add_dependencies(bench-tools bench-amqp bench-kafka bench-load bench-queue bench-sink)
