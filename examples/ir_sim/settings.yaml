# What the policy of train.py observes and does, for `alight import --config`.
task: nav
control_rate: 5                    # step_time in world.yaml is 0.2 s
observation:
  - {term: ranges, sectors: 20, from: -1.571, to: 1.571, clip: [0, 3.5], scale: 0.2857}   # 1 / 3.5
  - {term: goal_distance, scale: 0.2}
  - {term: goal_cos}
  - {term: goal_sin}
  - {term: last_action}
action:
  - {term: forward, low: 0, high: 0.22}
  - {term: turn, low: -1, high: 1}
