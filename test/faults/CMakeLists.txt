# Programs that are meant to meet faults: `hardy CASE [SERVER]`.
file(GLOB cases CONFIGURE_DEPENDS guest/*.cpp)
add_executable(hardy ${cases})
target_link_libraries(hardy PRIVATE hcasim_guest_kit)

add_subdirectory(checks)
