# What `cmake --install` copies. Nothing in it knows the prefix, so the tree can be moved afterwards.
include(CMakePackageConfigHelpers)

# hcasim looks for its libraries at ../lib/hcasim, so these places do not follow GNUInstallDirs.
set(package_directory lib/cmake/hcasim)

install(TARGETS hcasim EXPORT command DESTINATION bin)
install(DIRECTORY ${HCASIM_LIB_DIR} DESTINATION lib USE_SOURCE_PERMISSIONS)
install(EXPORT command NAMESPACE hcasim:: DESTINATION ${package_directory})

set_target_properties(hcasim_model PROPERTIES EXPORT_NAME model)
set_target_properties(hcasim_config PROPERTIES EXPORT_NAME config)
target_compile_features(hcasim_config INTERFACE cxx_std_17)
install(TARGETS hcasim_model hcasim_config EXPORT model
  DESTINATION lib/hcasim
  INCLUDES DESTINATION include/hcasim)
install(DIRECTORY include/hcasim model DESTINATION include/hcasim
  FILES_MATCHING PATTERN "*.h" PATTERN "*.def")
install(FILES include/hcasim/dv.h DESTINATION include/hcasim)
include(${CMAKE_CURRENT_LIST_DIR}/former_headers.cmake)
install(EXPORT model NAMESPACE hcasim:: DESTINATION ${package_directory})

write_basic_package_version_file(hcasim-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES scripts/cmake/hcasim-config.cmake ${PROJECT_BINARY_DIR}/hcasim-config-version.cmake
  DESTINATION ${package_directory})

# The scripts of the README's last section are not installed.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS README.md)
file(READ README.md readme)
string(FIND "${readme}" "\n## Building" building)
string(SUBSTRING "${readme}" 0 ${building} readme)
file(WRITE ${PROJECT_BINARY_DIR}/manual/README.md "${readme}")
install(FILES LICENSE ${PROJECT_BINARY_DIR}/manual/README.md DESTINATION share/doc/hcasim)
install(DIRECTORY docs DESTINATION share/doc/hcasim)
# The manual links to these pages.
install(DIRECTORY ${HCASIM_LIB_DIR}/labs DESTINATION share/doc/hcasim/scenarios PATTERN lab EXCLUDE PATTERN solution.cpp EXCLUDE)

# The page comes from hcasim's own help, which a cross-compiled hcasim cannot print here.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT hcasim.1
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/packaging/make-man-page $<TARGET_FILE:hcasim> hcasim.1
    DEPENDS hcasim scripts/packaging/make-man-page scripts/packaging/help-to-man.awk
    VERBATIM)
  add_custom_target(hcasim_man_page ALL DEPENDS hcasim.1)
  install(FILES ${PROJECT_BINARY_DIR}/hcasim.1 DESTINATION share/man/man1)
endif()
