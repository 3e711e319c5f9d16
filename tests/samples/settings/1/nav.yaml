format: 1
task: nav
control_rate: 20
network: {hidden: [32, 16], critic_hidden: [8], activation: tanh}
ppo: {n_envs: 64, learning_rate: 0.0003, gae_lambda: 0.95}
