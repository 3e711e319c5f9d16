# What an ordinary interface package needs in order to build on the ROS wheels. CMake reads this
# file just after the package's project().

set(BUILD_SHARED_LIBS ON)
set(BUILD_TESTING OFF CACHE BOOL "")
# The prefix is a virtual environment, whose top is no place for setup.bash and its kin.
set(AMENT_CMAKE_ENVIRONMENT_GENERATION OFF CACHE BOOL "")

# rclpy needs no C++ bindings, and they would take most of the build's time.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")

# The wheels' targets name the Python and NumPy headers of the machine that built them.
function(forget_missing_headers)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  set_property(TARGET ${targets} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endfunction()
cmake_language(DEFER CALL forget_missing_headers)
