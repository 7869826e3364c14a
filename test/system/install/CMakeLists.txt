add_executable(confine confine.cpp)

# A test builds this against an installed tree. The target is for linters and editors.
add_library(released_sources OBJECT EXCLUDE_FROM_ALL released/cluster.cpp)
target_include_directories(released_sources PRIVATE ${PROJECT_BINARY_DIR}/former_headers)
target_compile_options(released_sources PRIVATE -w)
target_link_libraries(released_sources PRIVATE hcasim_model)

# Each script takes the build directory.
function(hcasim_install_test name script)
  add_test(NAME Install.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(Install.${name} PROPERTIES TIMEOUT 240 SKIP_RETURN_CODE 77)
endfunction()

hcasim_install_test(AMovedTreeRunsWithoutPrivileges moved_tree)
hcasim_install_test(TheDebianPackageIsCompleteAndRuns debian_package)
hcasim_install_test(ThePackagedLabsFailOnTheStarterAndPassOnTheSolution packaged_labs)
hcasim_install_test(OtherProjectsFindThePackage cmake_package)
hcasim_install_test(ReleasedHeadersStillServe released_headers)
hcasim_install_test(AnUnknownRdmaCoreFallsBackOrIsExplained unknown_rdma_core)
# 63.1 shares its ABI number with an older layout, and 65.0 is the newest.
hcasim_install_test(RdmaCore63Works other_rdma_core 63.1)
hcasim_install_test(RdmaCore65Works other_rdma_core 65.0)
# They share the package cache.
set_tests_properties(Install.RdmaCore63Works Install.RdmaCore65Works PROPERTIES RESOURCE_LOCK micromamba)
