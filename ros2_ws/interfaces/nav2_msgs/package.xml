<?xml version="1.0"?>
<package format="3">
  <name>nav2_msgs</name>
  <version>0.1.0</version>
  <description>The interfaces of nav2_msgs that alight serves, as in Kilted, for the ROS wheels</description>
  <maintainer email="maintainers@alight.example">The alight maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>nav_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
