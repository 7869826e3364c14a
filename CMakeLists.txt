cmake_minimum_required(VERSION 3.22)
project(hcasim VERSION 0.1.0 LANGUAGES C CXX ASM)

# Debian's SystemC links only with C++17.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "Flags of an optimised build" FORCE)

option(HCASIM_TESTS "Build the tests" ON)

# A warning that only another compiler gives must not stop its user.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  set(is_ci_compiler ON)
endif()
option(HCASIM_WERROR "Treat warnings as errors" ${is_ci_compiler})

# The build tree has the layout of an installation, so hcasim finds its libraries the same way in both.
set(HCASIM_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(HCASIM_LIB_DIR ${PROJECT_BINARY_DIR}/lib/hcasim)

# Fused multiplications would round differently, and so move times, on processors that have them.
add_compile_options(-ffp-contract=off)
add_compile_options(-Wall -Wextra $<$<BOOL:${HCASIM_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
pkg_check_modules(Elfutils REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(RapidJson REQUIRED IMPORTED_TARGET RapidJSON)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(Verbs REQUIRED IMPORTED_TARGET libibverbs)

# Sets `variable` to the C++ sources in the current directory, and in the directories that follow.
function(hcasim_sources variable)
  set(patterns ${ARGN})
  list(TRANSFORM patterns APPEND /*.cpp)
  file(GLOB found CONFIGURE_DEPENDS *.cpp ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Writes a text file as a string literal, so that hcasim needs no data files. `target` can include `output`.
function(hcasim_embed target input output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${input})
  file(READ ${input} text)
  file(CONFIGURE OUTPUT ${output} CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_subdirectory(model)
add_subdirectory(provider)
add_subdirectory(host)
add_subdirectory(tools)
add_subdirectory(scenarios)

include(scripts/cmake/install.cmake)

if(HCASIM_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
