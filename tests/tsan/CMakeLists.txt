# Part of every program in a ThreadSanitizer build, so that all behave alike however they are started.
add_library(tsan-setup OBJECT c11_threads.c options.c)
target_compile_definitions(tsan-setup PRIVATE SUPPRESSIONS="${CMAKE_CURRENT_SOURCE_DIR}/suppressions.txt")
if(SANITIZE STREQUAL thread)
  target_link_libraries(base INTERFACE tsan-setup $<TARGET_OBJECTS:tsan-setup>)
else()
  set_target_properties(tsan-setup PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
