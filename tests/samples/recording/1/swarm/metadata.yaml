rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 40000000
  duration:
    nanoseconds: 120000000
  message_count: 40
  topics_with_message_count:
  - topic_metadata:
      name: /action
      type: std_msgs/msg/Float32MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /cf0/battery_state
      type: sensor_msgs/msg/BatteryState
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /cf0/cmd_vel
      type: geometry_msgs/msg/TwistStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /cf0/odom
      type: nav_msgs/msg/Odometry
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /cf1/battery_state
      type: sensor_msgs/msg/BatteryState
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /cf1/cmd_vel
      type: geometry_msgs/msg/TwistStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /cf1/odom
      type: nav_msgs/msg/Odometry
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /observation
      type: std_msgs/msg/Float32MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /status
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /swarm/states
      type: sensor_msgs/msg/MultiDOFJointState
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - part_0.mcap
  files:
  - path: part_0.mcap
    starting_time:
      nanoseconds_since_epoch: 40000000
    duration:
      nanoseconds: 120000000
    message_count: 40
