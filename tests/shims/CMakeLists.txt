# Libraries that tests preload into the server. They run beneath a sanitizer, and so without one.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
foreach(name disk resolver)
  add_library(${name}-shim MODULE EXCLUDE_FROM_ALL ${name}.c)
  set_target_properties(${name}-shim PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_compile_options(${name}-shim PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
  add_dependencies(unit-tests ${name}-shim)
endforeach()
