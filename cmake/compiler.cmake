# How everything is compiled, and where the libraries that we build ourselves are found.
set(SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(FUZZ "Build tests/fuzz for libFuzzer, which needs clang and SANITIZE")
set(POSTERN_DEPS "${CMAKE_CURRENT_LIST_DIR}/../build/deps" CACHE PATH "Where scripts/install-deps builds")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g") # Assertions stay on: a broken invariant must abort.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported() # Or programs are linked as PIE only where that is the compiler's default.
add_compile_definitions(_GNU_SOURCE POSTERN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Werror -fno-semantic-interposition
                    -fno-plt -fstack-protector-strong -fstack-clash-protection)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack,-z,separate-code -Wl,--as-needed)
if(SANITIZE)
  add_compile_options(-O1 -fsanitize=${SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SANITIZE})
else()
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2) # Some compilers define their own.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-fcf-protection)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    add_compile_options(-mbranch-protection=standard)
  endif()
  # Inlining across files is worth 5%. Tests link the ordinary code beside it, which is quicker.
  set(ACROSS_FILES -flto=auto -ffat-lto-objects)
endif()
if(FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(FUZZING)
endif()

list(APPEND CMAKE_PREFIX_PATH "${POSTERN_DEPS}")
