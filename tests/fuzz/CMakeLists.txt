# Each file in targets/ is a program: a property test or, with -DFUZZ=ON, a libFuzzer target.

# The parsers of the upper layers, by themselves, so that most targets need not build the server.
file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/destinations/jmespath/*.c
     ${PROJECT_SOURCE_DIR}/src/destinations/template/*.c)
list(FILTER parsers EXCLUDE REGEX "_test\\.c$")
foreach(name api/cursor api/target api/token brokers/aws/endpoint brokers/aws/failure
             brokers/azure/frames brokers/azure/message brokers/azure/value
             brokers/kafka/inspector brokers/kafka/metadata brokers/kafka/scram brokers/kafka/target
             brokers/kafka/wire publish/submission)
  list(APPEND parsers ${PROJECT_SOURCE_DIR}/src/${name}.c)
endforeach()
add_library(parsers STATIC EXCLUDE_FROM_ALL ${parsers})
set_target_properties(parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(parsers PUBLIC config model net redis telemetry ${PROTON} -fno-lto)

foreach(driver libfuzzer mutator)
  add_library(${driver} STATIC EXCLUDE_FROM_ALL ${driver}.c target.c)
  target_include_directories(${driver} PUBLIC .)
  target_link_libraries(${driver} PUBLIC base)
endforeach()
target_link_options(libfuzzer INTERFACE -fsanitize=fuzzer -Wl,--undefined=LLVMFuzzerTestOneInput)

add_custom_target(fuzz-targets)
add_dependencies(unit-tests fuzz-targets)
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz-${name} $<IF:$<BOOL:${FUZZ}>,libfuzzer,mutator> parsers)
  add_test(NAME fuzz/${name} COMMAND fuzz-${name})
  add_dependencies(fuzz-targets fuzz-${name})
endforeach()

# This one reaches inside the RabbitMQ library.
target_include_directories(fuzz-rabbitmq_frames PRIVATE ${PROJECT_SOURCE_DIR}/amqp/include
                           ${PROJECT_SOURCE_DIR}/amqp/src)
target_link_libraries(fuzz-rabbitmq_frames postern-amqp-objects)

# These run whole clients, whose HTTP calls are answered by scripted_http.c and never sent.
add_library(scripted-http OBJECT EXCLUDE_FROM_ALL scripted_http.c)
target_link_libraries(scripted-http PUBLIC sources)
target_link_options(scripted-http INTERFACE -Wl,--wrap=http_client_new,--wrap=http_client_send)
foreach(name aws_keys sender source)
  target_link_libraries(fuzz-scripted_${name} scripted-http)
endforeach()

target_link_libraries(fuzz-otlp_answer otlp)
