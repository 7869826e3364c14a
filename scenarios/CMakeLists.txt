# Plain libibverbs programs. They also build alone, for a machine with a real card:
#     cmake -S scenarios -B build-scenarios && cmake --build build-scenarios
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.16)
  project(hcasim_scenarios LANGUAGES C CXX)
  set(CMAKE_CXX_STANDARD 17)
  add_compile_options(-O2 -Wall -Wextra)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(Verbs REQUIRED IMPORTED_TARGET libibverbs)
  pkg_check_modules(RapidJson REQUIRED IMPORTED_TARGET RapidJSON)
endif()

add_library(scenario_connection STATIC common/connection.cpp)
target_include_directories(scenario_connection PUBLIC common)
target_link_libraries(scenario_connection PUBLIC PkgConfig::Verbs)

find_package(Threads REQUIRED)
add_library(scenario_frame STATIC
  common/command_line.cpp common/meter.cpp common/report.cpp common/session.cpp common/timing.cpp
  flows/crew.cpp flows/flow.cpp flows/worker.cpp)
target_include_directories(scenario_frame PUBLIC ../include flows)
target_link_libraries(scenario_frame PUBLIC scenario_connection Threads::Threads ${CMAKE_DL_LIBS} PRIVATE PkgConfig::RapidJson)
set_target_properties(scenario_frame PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_custom_target(all_scenarios)
foreach(program inline_vs_gather kernel_vs_user numa_placement interrupt_moderation send_completions
        read_registration qp_scaling noisy_neighbour load)
  string(REPLACE _ - name ${program})
  add_executable(${name} ${program}.cpp)
  target_link_libraries(${name} PRIVATE scenario_frame)
  if(TARGET hcasim)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HCASIM_LIB_DIR}/scenarios)
    add_dependencies(all_scenarios ${name})
  endif()
endforeach()

# `hcasim validate` runs it.
if(TARGET hcasim)
  add_dependencies(hcasim load)
endif()

add_subdirectory(labs)
