# The observation of most published policies for lidar navigation: no map, and no route.
task: nav
control_rate: 10
observation:
  - {term: ranges, sectors: 20, from: -1.571, to: 1.571, clip: [0, 10]}
  - {term: goal_distance}
  - {term: goal_bearing}
  - {term: last_command}
action:
  - {term: forward, low: 0, high: 0.22}
  - {term: turn, low: -1, high: 1}
reward: {collision: -8}
network: {hidden: [64, 64]}
ppo: {gae_lambda: 0.95}
