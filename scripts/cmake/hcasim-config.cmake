# find_package(hcasim) gives the command hcasim::hcasim and the function hcasim_add_test.
# find_package(hcasim COMPONENTS model) also gives the library hcasim::model, with what it needs.
include(${CMAKE_CURRENT_LIST_DIR}/command.cmake)

if("model" IN_LIST hcasim_FIND_COMPONENTS)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(SystemC QUIET IMPORTED_TARGET systemc)
    pkg_check_modules(Toml QUIET IMPORTED_TARGET tomlplusplus)
  endif()
  find_package(Boost QUIET CONFIG)
  if(TARGET PkgConfig::SystemC AND TARGET PkgConfig::Toml AND TARGET Boost::headers)
    include(${CMAKE_CURRENT_LIST_DIR}/model.cmake)
    # SystemC links only with the standard that it was built for, whichever the caller uses.
    set_property(TARGET hcasim::model APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=201703L)
    set(hcasim_model_FOUND TRUE)
  endif()
endif()

foreach(hcasim_component IN LISTS hcasim_FIND_COMPONENTS)
  if(hcasim_FIND_REQUIRED_${hcasim_component} AND NOT hcasim_${hcasim_component}_FOUND)
    set(hcasim_FOUND FALSE)
    set(hcasim_NOT_FOUND_MESSAGE "Component '${hcasim_component}' is missing. The only one is 'model', \
which needs pkg-config, SystemC, toml++ and Boost's headers \
(on Debian: pkg-config libsystemc-dev libtomlplusplus-dev libboost-dev).")
  endif()
endforeach()

# hcasim_add_test(NAME name [PAIR] [OPTIONS option...] COMMAND program [argument...])
# Adds a test that runs the program under `hcasim run`, or with PAIR under `hcasim pair`.
function(hcasim_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 given PAIR NAME "OPTIONS;COMMAND")
  if(NOT DEFINED given_NAME OR NOT DEFINED given_COMMAND OR DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: hcasim_add_test(NAME name [PAIR] [OPTIONS option...] COMMAND program [argument...])")
  endif()
  # List commands would split an argument that has a semicolon in it.
  list(GET given_COMMAND 0 program)
  if(TARGET "${program}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${given_COMMAND}" ${length} -1 arguments)
    set(given_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()
  add_test(NAME ${given_NAME}
    COMMAND hcasim::hcasim $<IF:$<BOOL:${given_PAIR}>,pair,run> ${given_OPTIONS} -- ${given_COMMAND})
endfunction()
