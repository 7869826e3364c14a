find_package(Threads REQUIRED)
pkg_check_modules(Minpack REQUIRED IMPORTED_TARGET cminpack)

# The published points are compiled in, so that `hcasim validate` needs no data files.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS published.csv)
file(READ published.csv points)
file(CONFIGURE OUTPUT published_points.inc CONTENT "R\"points(@points@)points\"\n" @ONLY)

hcasim_sources(sources)
add_library(hcasim_accuracy STATIC ${sources})
target_include_directories(hcasim_accuracy PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hcasim_accuracy PUBLIC hcasim_config PRIVATE hcasim_trace fmt::fmt PkgConfig::Minpack Threads::Threads)
