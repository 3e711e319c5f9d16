rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 100000000000
  duration:
    nanoseconds: 500000000
  message_count: 53
  topics_with_message_count:
  - topic_metadata:
      name: /action
      type: std_msgs/msg/Float32MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 5
  - topic_metadata:
      name: /camera/thumbnail/compressed
      type: sensor_msgs/msg/CompressedImage
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /cmd_vel
      type: geometry_msgs/msg/TwistStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /cmd_vel_policy
      type: geometry_msgs/msg/TwistStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /cmd_vel_teleop
      type: geometry_msgs/msg/TwistStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /contact
      type: std_msgs/msg/Bool
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /estop
      type: std_msgs/msg/Bool
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /mark
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /observation
      type: std_msgs/msg/Float32MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /odom
      type: nav_msgs/msg/Odometry
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /pose
      type: geometry_msgs/msg/PoseWithCovarianceStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /scan
      type: sensor_msgs/msg/LaserScan
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /status
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /success
      type: std_msgs/msg/Bool
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - part_0.mcap
  - part_1.mcap
  files:
  - path: part_0.mcap
    starting_time:
      nanoseconds_since_epoch: 100000000000
    duration:
      nanoseconds: 200000000
    message_count: 25
  - path: part_1.mcap
    starting_time:
      nanoseconds_since_epoch: 100300000000
    duration:
      nanoseconds: 200000000
    message_count: 28
