# Plain libibverbs programs. They also build alone, for a machine with a real card:
#     cmake -S scenarios -B build-scenarios && cmake --build build-scenarios
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.16)
  project(hcasim_scenarios LANGUAGES C CXX)
  set(CMAKE_CXX_STANDARD 17)
  add_compile_options(-O2 -Wall -Wextra)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(Verbs REQUIRED IMPORTED_TARGET libibverbs)
endif()

add_library(scenario_connection STATIC common/connection.cpp)
target_include_directories(scenario_connection PUBLIC common)
target_link_libraries(scenario_connection PUBLIC PkgConfig::Verbs)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/labs/CMakeLists.txt)
  add_subdirectory(labs)
endif()
