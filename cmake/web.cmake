# Bundles web/ into WEB_ASSETS, a C file that defines what src/api/assets.h declares.
set(POSTERN_NODE_MODULES "${PROJECT_SOURCE_DIR}/build/node/web/node_modules"
    CACHE PATH "Where scripts/install-deps puts the packages of web/package.json")
if(NOT EXISTS "${POSTERN_NODE_MODULES}/esbuild")
  message(FATAL_ERROR "The packages of web/package.json are missing. Run `make deps`.")
endif()

set(web_folder ${PROJECT_BINARY_DIR}/web)
set(web_bundles portal.js portal.css console.js console.css)
set(WEB_ASSETS ${web_folder}/assets.c)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/*.ts web/*.tsx web/*.css web/*.svg web/*.json)

# Their licences ask to go wherever the code does.
foreach(package preact uplot)
  file(READ ${POSTERN_NODE_MODULES}/${package}/LICENSE licence)
  string(REGEX REPLACE "[ \r\n]+" " " licence "${licence}")
  string(APPEND web_licences "/*! ${package}: ${licence}*/")
endforeach()

add_custom_command(
  OUTPUT ${WEB_ASSETS}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${POSTERN_NODE_MODULES}
          ${POSTERN_NODE_MODULES}/.bin/esbuild portal=portal/main.tsx console=console/main.tsx
          --bundle --minify --format=esm --target=chrome111,firefox121,safari16.4
          "--banner:js=${web_licences}" --loader:.svg=dataurl --log-level=warning
          --outdir=${web_folder}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${web_folder} "-DNAMES=${web_bundles}" -DOUTPUT=${WEB_ASSETS}
          -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${web_sources} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web
  COMMENT "Bundling web/"
  VERBATIM)
