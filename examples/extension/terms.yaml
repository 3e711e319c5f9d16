# alight train --config examples/extension/terms.yaml --robot jackal
task: nav
observation:
  - nearness
  - route
  - {term: velocity, history: 2}
  - {term: seconds_to_impact, clip: [0, 4], scale: 0.5, offset: -1}
reward: {swerving: -0.05}
