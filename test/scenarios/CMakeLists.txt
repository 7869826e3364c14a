add_subdirectory(guest)
add_subdirectory(checks)
