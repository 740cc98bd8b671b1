# libpostern-amqp. It also builds by itself: cmake -S amqp -B build/library
cmake_minimum_required(VERSION 3.22)
project(postern-amqp VERSION 0.1.0 LANGUAGES C)
include(GNUInstallDirs)

set(root ${PROJECT_SOURCE_DIR}/..)
if(PROJECT_IS_TOP_LEVEL)
  include(${root}/cmake/compiler.cmake)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(AMQP_NEEDS REQUIRED IMPORTED_TARGET
                  librabbitmq>=0.15 libevent_core>=2.1 libssl>=3.0 libcrypto>=3.0)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
set(borrowed base/arena base/buf base/clock base/core base/encoding base/loop base/map base/memory
             base/str base/thread net/lookup net/tls_trust)
list(TRANSFORM borrowed REPLACE ".+" "${root}/src/\\0.c")
add_library(postern-amqp-objects OBJECT ${sources} ${borrowed})
set_target_properties(postern-amqp-objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(postern-amqp-objects PRIVATE include ${root}/src)
target_link_libraries(postern-amqp-objects PUBLIC PkgConfig::AMQP_NEEDS Threads::Threads)

add_library(postern-amqp SHARED)
target_include_directories(postern-amqp INTERFACE include)
target_link_libraries(postern-amqp PRIVATE postern-amqp-objects)
set_target_properties(postern-amqp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# It is never unloaded, because an abandoned name lookup may still be running its code.
target_link_options(postern-amqp PRIVATE -Wl,--exclude-libs,ALL -Wl,-z,nodelete)

# For the postern program: one object, with its inner names made local so that none can clash.
add_custom_command(
  OUTPUT postern-amqp.o
  COMMAND ${CMAKE_LINKER} -r -o postern-amqp.o $<TARGET_OBJECTS:postern-amqp-objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden postern-amqp.o
  DEPENDS postern-amqp-objects $<TARGET_OBJECTS:postern-amqp-objects>
  COMMAND_EXPAND_LISTS)
add_library(postern-amqp-static STATIC postern-amqp.o)
set_target_properties(postern-amqp-static PROPERTIES LINKER_LANGUAGE C)
target_include_directories(postern-amqp-static INTERFACE include)
target_link_libraries(postern-amqp-static INTERFACE PkgConfig::AMQP_NEEDS Threads::Threads)

add_executable(postern-amqp-example example/reminder.c)
target_link_libraries(postern-amqp-example postern-amqp)

file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(postern-amqp.pc.in postern-amqp.pc @ONLY)
install(TARGETS postern-amqp)
install(DIRECTORY include/postern TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/postern-amqp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
