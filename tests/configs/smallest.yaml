# The least that is still a campaign: one round, and no resolution check. The numbers mean nothing.
name: smallest
device: cpu
systems: [XeXe5440]
model: {dx: 0.5}
design: {points: 16}
events: {per_point: 6, per_job: 400, check: 40, paired: 0}
surrogate: {blocks: [1], growth: 4, width: 16, head_epochs: 30, epochs: 1, batch: 16}
observables: {points: 40, held_out: 5, events: 200}
emulator: {variance: 0.95, iterations: 10}
posterior: {sigma_th: 0.3, chains: 2, warmup: 200, draws: 400}
