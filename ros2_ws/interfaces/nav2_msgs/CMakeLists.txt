cmake_minimum_required(VERSION 3.21)
project(nav2_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(nav_msgs REQUIRED)

file(GLOB definitions RELATIVE ${PROJECT_SOURCE_DIR} action/* msg/* srv/*)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES nav_msgs)
ament_package()
