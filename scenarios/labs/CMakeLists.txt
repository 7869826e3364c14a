# The script `lab` builds the labs, as a student's file may be anywhere. This target is for linters and editors.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(lab_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(lab_sources PRIVATE common)
target_link_libraries(lab_sources PRIVATE scenario_connection)
set_target_properties(lab_sources PROPERTIES UNITY_BUILD OFF)
