# alight train --config examples/extension/scan_net.yaml --robot jackal
task: nav
network:
  module: alight_example.scan_net:ScanNet
  options: {channels: 8}
