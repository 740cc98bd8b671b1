# What `make install` puts in place beside libpostern-amqp. It is all that the .deb holds.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME server)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(share ${CMAKE_INSTALL_DATADIR})

install(TARGETS postern)

# Installs what the program prints when it is given the further arguments.
function(install_output name folder)
  add_custom_command(OUTPUT ${generated}/${name} DEPENDS postern
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
                     COMMAND postern ${ARGN} > ${generated}/${name})
  target_sources(manuals PRIVATE ${generated}/${name})
  install(FILES ${generated}/${name} DESTINATION ${folder})
endfunction()

add_custom_target(manuals ALL)
install_output(postern.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
install_output(postern ${share}/bash-completion/completions completion bash)
install_output(_postern ${share}/zsh/site-functions completion zsh)
install_output(postern.fish ${share}/fish/vendor_completions.d completion fish)

# The unit names the program, and the prefix is known only when installing.
install(CODE "set(program \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/postern\")
              configure_file(\"${PROJECT_SOURCE_DIR}/deploy/systemd/postern.service.in\"
                             \"${generated}/postern.service\" @ONLY)")
install(FILES ${generated}/postern.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME postern.conf)

install(FILES deploy/postern.env DESTINATION ${share}/postern)
install(DIRECTORY deploy/monitoring DESTINATION ${share}/postern PATTERN *_test.yml EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The notices of what is built into the program: static libraries, and the portal's bundles.
install(DIRECTORY ${POSTERN_DEPS}/share/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses OPTIONAL)
foreach(package preact uplot)
  install(FILES ${POSTERN_NODE_MODULES}/${package}/LICENSE
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME ${package})
endforeach()
