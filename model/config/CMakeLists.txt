pkg_check_modules(Toml REQUIRED IMPORTED_TARGET tomlplusplus)

# The built-in profiles are compiled in, so that hcasim needs no data files.
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
set(entries "")
foreach(profile ${profiles})
  get_filename_component(name ${profile} NAME_WLE)
  file(READ ${profile} text)
  string(APPEND entries "{\"${name}\", R\"profile(${text})profile\"},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_profiles.inc CONTENT "@entries@" @ONLY)

hcasim_sources(sources)
add_library(hcasim_config STATIC ${sources})
target_include_directories(hcasim_config PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hcasim_config PRIVATE PkgConfig::Toml $<BUILD_INTERFACE:PkgConfig::RapidJson>)
