hcasim_guest(digest_guest PkgConfig::RdmaCm)
if(TARGET hcasim_decoder)
  target_sources(digest_guest PRIVATE guest/counted.S)
endif()

add_library(hcasim_digests STATIC digest.cpp workloads.cpp)
target_link_libraries(hcasim_digests PUBLIC hcasim_test_support PRIVATE fmt::fmt)
target_compile_definitions(hcasim_digests PRIVATE
  DIGEST_GUEST="$<TARGET_FILE:digest_guest>"
  DIGEST_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/expected")
add_dependencies(hcasim_digests digest_guest)

add_executable(rewrite_digests rewrite.cpp)
target_link_libraries(rewrite_digests PRIVATE hcasim_digests)

hcasim_test_program(digest_tests SOURCES digests_test.cpp LIBRARIES hcasim_config hcasim_digests)
