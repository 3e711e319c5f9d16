family: reacher
links: [0.3, 0.25]
